"""Precision and recall of the company name check.

Usage: python benchmarks/name_check.py PAIRS.jsonl

Each line holds two names, `a` and `b`, and a `label` of `same` or `different`.
"""

import argparse
import json
from collections import Counter
from pathlib import Path

from enrich.rules.normalization.company_names import is_same_company_name


def format_ratio(part: int, total: int) -> str:
    return f"{part / total:.3f} ({part} of {total})" if total else "undefined (no such pairs)"


def main() -> None:
    parser = argparse.ArgumentParser(description="Precision and recall of the company name check.")
    parser.add_argument("pairs", type=Path, help="JSON Lines with the keys a, b and label")
    parser.add_argument("--errors", action="store_true", help="also list the pairs that it gets wrong")
    options = parser.parse_args()

    counts: Counter[tuple[bool, bool]] = Counter()
    for line in options.pairs.read_bytes().splitlines():
        if not line.strip():
            continue
        pair = json.loads(line)
        labelled, predicted = pair["label"] == "same", is_same_company_name(pair["a"], pair["b"])
        counts[labelled, predicted] += 1
        if options.errors and labelled != predicted:
            print(f"{'missed' if labelled else 'false same'}: {pair['a']} | {pair['b']}")

    found = counts[True, True]
    print(f"pairs      {counts.total()}")
    print(f"precision  {format_ratio(found, found + counts[False, True])}")
    print(f"recall     {format_ratio(found, found + counts[True, False])}")


if __name__ == "__main__":
    main()
