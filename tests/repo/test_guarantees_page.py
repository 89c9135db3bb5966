import re
from pathlib import Path

from benchmarks.faults.checks import CHECKS, get_check_name

ROOT = Path(__file__).parents[2]
PAGE = (ROOT / "docs" / "guarantees.md").read_text()


def test_every_test_that_the_page_names_exists():
    links = re.findall(r"\[`(test_\w+)`\]\(\.\./(tests/[\w/]+\.py)\)", PAGE)
    assert len(links) == len(re.findall(r"`test_\w+`", PAGE)) > 20
    assert [name for name, path in links if f"def {name}(" not in (ROOT / path).read_text()] == []


def test_the_page_explains_every_check_of_the_harness():
    assert [name for name in map(get_check_name, CHECKS) if name.replace("_", " ") not in PAGE] == []
