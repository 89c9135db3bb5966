"""Cells are strings. One that came from a workbook or from JSON also keeps its original value."""

import json
import re
from typing import Any, Self

_CURRENCY = r"[$¢-¥\u20a0-\u20c0]"
_DIGITS = rf"(?:{_CURRENCY} ?)?[ \xa0(.]{{0,3}}\d[\d \xa0\u202f().,/'’-]*+"
_UNIT = rf"(?:[eE][+-]?\d+|(?i:x|ext\.?|#) ?\d+|%|{_CURRENCY}|[kKmMB]|[A-Z]{{3}})?"
_SIGNED_NUMBERS = re.compile(rf"-+|[+-]{_DIGITS}{_UNIT}(?:(?:;| :::|(?<=[,/] )|(?<=[,/])) ?\+?{_DIGITS})*+")
"""Phones, amounts and percentages. They start like a formula, but have no function, name or link to run."""
_FORMULA_START = re.compile(r"[\t\r\n]|[\s\ufeff\x00-\x1f]*[=+\-@＝＋－＠]")
# A spreadsheet that splits at semicolons or tabs starts new cells inside ours.
_FORMULA_WITHIN = re.compile(r'(?<=[;\t\r\n])(?=[ "]{0,9}(?:=|[+\-@][^\s;]{0,200}[(|!]))')
_APOSTROPHES = re.compile(r"(?:^|(?<=[;\t\r\n]))'")
_TERMINAL_CONTROLS = re.compile(r"[\x00\x1b\x9b]")
_ANY_TRIGGER = re.compile(r"^[\s\ufeff+\-@＝＋－＠]|[=;\x00-\x1f\x9b]")


class TypedCell(str):
    """The text of a cell, with what a workbook or JSON needs to write the same cell again."""

    __slots__ = ("link", "number_format", "value")
    value: object
    """A JSON value. A date is its count of days, as in a workbook."""
    number_format: str | None
    link: str | None

    def __new__(
        cls, text: str, value: object = None, number_format: str | None = None, link: str | None = None
    ) -> Self:
        cell = super().__new__(cls, text)
        cell.value, cell.number_format, cell.link = value, number_format, link
        return cell


def dump_cell(cell: str) -> str | list[object]:
    """Return `cell` as a JSON value for `load_cell`."""
    return [str(cell), cell.value, cell.number_format, cell.link] if isinstance(cell, TypedCell) else cell


def load_cell(stored: str | list[Any]) -> str:
    return stored if isinstance(stored, str) else TypedCell(*stored)


def format_cell(value: object) -> str:
    """Return `value` as the text of a cell. A workbook stores the id 17 as 17.0."""
    match value:
        case str():
            return value
        case None:
            return ""
        case float() if value.is_integer():
            return str(int(value))
        case bool() | list() | dict():
            return json.dumps(value, ensure_ascii=False)
        case _:
            return str(value)


def escape_formula(text: str) -> str:
    """Return `text` as a CSV cell that no spreadsheet runs: a leading apostrophe marks a cell as text."""
    if not _ANY_TRIGGER.search(text) or _SIGNED_NUMBERS.fullmatch(text.strip(" ")):
        return text
    text = _FORMULA_WITHIN.sub("'", _TERMINAL_CONTROLS.sub("\ufffd", text))
    return f"'{text}" if _FORMULA_START.match(text) else text


def unescape_formula(text: str) -> str:
    """Invert `escape_formula`. An apostrophe that it would not have added is kept."""
    if "'" not in text:
        return text
    original = _APOSTROPHES.sub("", text)
    return original if escape_formula(original) == text else text
