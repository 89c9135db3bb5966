"""The text of a workbook's number under its format, such as `02138` for 2138 under `00000`."""

import re
from decimal import Decimal
from functools import lru_cache

from workers.lists.cells import format_cell

_TOKEN = re.compile(r'"([^"]*)"|\\(.)|\[\$([^\]-]*)[^\]]*\]|\[[^\]]*\]|[_*].|([0#?.,]+)|(.)')
_UNSUPPORTED = re.compile(r"general|e[+-]|\?/|@|\[[<>=]", re.IGNORECASE)


def format_number(number: float, number_format: str) -> str:
    """Unlike a spreadsheet, never round: the text may be all that is kept of the number."""
    parts = _parse_format(number_format)
    masks = [text for text, is_mask in parts if is_mask]
    if not masks or masks[-1].endswith(","):  # A trailing comma divides by a thousand.
        return format_cell(number)
    magnitude = abs(Decimal(int(number) if number % 1 == 0 else f"{number:.15g}"))
    whole, _, fraction = f"{(magnitude * (100 if ('%', False) in parts else 1)).normalize():f}".partition(".")
    if len(masks) == 1:
        whole_mask, _, fraction_mask = masks[0].partition(".")
        whole = f"{int(whole):,}" if "," in whole_mask else whole.zfill(whole_mask.count("0"))
        groups = [f"{whole}.{fraction.ljust(fraction_mask.count('0'), '0')}".removesuffix(".")]
    elif fraction:
        return format_cell(number)
    else:
        groups = _split_digits(whole, masks)
    text = "".join(groups.pop(0) if is_mask else literal for literal, is_mask in parts).strip()
    return f"-{text.removeprefix('+')}" if number < 0 else text


@lru_cache(maxsize=256)
def _parse_format(number_format: str) -> tuple[tuple[str, bool], ...]:
    """Return the literals and digit masks of the section for positive numbers, each with `is_mask`."""
    sections = number_format.split(";")
    # Excel's phone format has a section for local numbers first.
    section = sections[-1] if number_format.startswith("[<=9999999]") else sections[0]
    if _UNSUPPORTED.search(section):
        return ()
    tokens = (found for found in _TOKEN.finditer(section) if found.lastindex)
    return tuple((found[found.lastindex or 0], bool(found[4] and found[4].strip(".,"))) for found in tokens)


def _split_digits(digits: str, masks: list[str]) -> list[str]:
    """Distribute `digits` from the right over the masks of a format such as `000-000-0000`."""
    groups = []
    for mask in reversed(masks[1:]):
        groups.append(digits[-len(mask) :].zfill(mask.count("0")))
        digits = digits[: -len(mask)]
    return [digits.zfill(masks[0].count("0")), *reversed(groups)]
