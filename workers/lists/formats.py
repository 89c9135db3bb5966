"""From a file's bytes to rows of text, one library for each format."""

import codecs
import csv
import json
import pickle
import re
import subprocess
import sys
from collections.abc import Iterator
from datetime import date, datetime, time, timedelta
from typing import NamedTuple

lazy import chardet

from enrich.errors import EnrichError
from enrich.rules.json_limits import check_json_size
from workers.lists.cells import TypedCell, format_cell, unescape_formula
from workers.lists.listing import BadList
from workers.lists.workbooks import workbook_reader
from workers.lists.workbooks.number_formats import format_number

DELIMITERS = (",", ";", "\t", "|")
ONE_COLUMN = "\0"
"""A delimiter that no text holds, so that `Moss, Hale & Co` stays whole with or without quotes."""

_WORKBOOK_STARTS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_LONGEST_CELL = 2**24
_JSON_SEPARATOR = re.compile(r"(?:(?<=\[)|(?<=\})\s*,)\s*(?=\{)")
_JSON_ARRAY_END = re.compile(r"\s*\]\s*\Z")
_EXCEL_EPOCH = datetime(1899, 12, 30)  # noqa: DTZ001


class Row(NamedTuple):
    line: int
    cells: list[str]


def is_workbook(data: bytes) -> bool:
    return data.startswith(_WORKBOOK_STARTS)


def has_bom(data: bytes) -> bool:
    return data.startswith((codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))


def detect_encoding(data: bytes) -> str:
    """Return the name of the codec. Data that is not text gets UTF-8, for `decode` to report."""
    era = chardet.EncodingEra.MODERN_WEB
    detected = chardet.detect(data, encoding_era=era, max_bytes=len(data) + 1, compat_names=False)
    return detected["encoding"] or "utf-8"


def decode(data: bytes, encoding: str) -> str:
    advice = "Save it as UTF-8, or name its encoding, as in --encoding cp1252 or --encoding utf-16."
    try:
        text = data.decode(encoding).removeprefix("\ufeff")
    except LookupError:
        raise BadList(f"--encoding: there is no text encoding named {encoding!r}.") from None
    except UnicodeError as error:
        line = data.count(b"\n", 0, getattr(error, "start", 0)) + 1
        raise BadList(f"line {line} is not {encoding} text. {advice}") from None
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise BadList(f"line {line} holds a NUL, so it is not {encoding} text. {advice}")
    return text


def read_delimited_rows(text: str, delimiter: str, *, padded: bool = False) -> Iterator[Row]:
    """Yield the non-blank rows. `padded` is True if a space follows each delimiter."""
    csv.field_size_limit(_LONGEST_CELL)
    reader = csv.reader(_iterate_lines(text), delimiter=delimiter, skipinitialspace=padded, strict=True)
    line = 1
    try:
        for cells in reader:
            if any(map(str.strip, cells)):
                yield Row(line, list(map(unescape_formula, cells)))
            line = reader.line_num + 1
    except csv.Error as error:
        raise BadList(
            f'line {line} has a quote (") that is not closed, or text after its closing quote ({error}). '
            "A quote inside a quoted cell is written twice."
        ) from None


def read_json_records(text: str) -> Iterator[dict[str, object]]:
    """Yield the objects of a JSON array or of JSON Lines."""
    return _read_json_array(text) if text.lstrip().startswith("[") else _read_json_lines(text)


def _read_json_array(text: str) -> Iterator[dict[str, object]]:
    """Decode one element at a time, so that a caller can stop at its row limit."""
    decoder, end = json.JSONDecoder(), text.index("[") + 1
    try:
        while not _JSON_ARRAY_END.match(text, end):
            start = _JSON_SEPARATOR.match(text, end)
            if start is None:
                raise json.JSONDecodeError("Expecting an object", text, end)
            record, end = decoder.raw_decode(text, start.end())
            yield record
    except (ValueError, RecursionError) as error:
        raise BadList(f"it is not a JSON array of objects ({error}).") from None


def _read_json_lines(text: str) -> Iterator[dict[str, object]]:
    for number, line in enumerate(_iterate_lines(text), 1):
        if not line.strip():
            continue
        try:
            check_json_size(line)
            record = json.loads(line)
        except EnrichError as error:
            raise BadList(f"line {number} is too large. {error.detail}") from None
        except (ValueError, RecursionError) as error:
            cause = f"{error.msg}: column {error.colno}" if isinstance(error, json.JSONDecodeError) else error
            raise BadList(f"line {number} is not JSON ({cause}). JSON Lines has one object a line.") from None
        if not isinstance(record, dict):
            raise BadList(f"line {number} is not a JSON object. JSON Lines has one object a line.")
        yield record


def read_workbook(data: bytes, sheet_name: str | None) -> dict[str, list[Row]]:
    """Return the non-blank rows of the sheet `sheet_name`, or of every visible sheet that has cells."""
    command = [sys.executable, "-P", workbook_reader.__file__, *filter(None, [sheet_name])]
    process = subprocess.run(command, input=data, capture_output=True, check=False)
    if process.returncode < 0:
        raise BadList(workbook_reader.TOO_LARGE_MESSAGE)
    if process.returncode:
        cause = process.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        raise BadList(f"it is not a workbook that can be read ({cause}). Save it as xlsx or CSV.")
    sheets: workbook_reader.Sheets | str = pickle.loads(process.stdout)
    if isinstance(sheets, str):
        raise BadList(sheets)
    return {name: list(_build_rows(rows)) for name, rows in sheets.items()}


def _build_rows(rows: list[workbook_reader.SheetRow]) -> Iterator[Row]:
    for line, values, number_formats, links in rows:
        cells = [
            value
            if isinstance(value, str) and index not in links
            else _build_cell(value, number_formats.get(index), links.get(index))
            for index, value in enumerate(values)
        ]
        if any(map(str.strip, cells)):
            yield Row(line, cells)


def _build_cell(value: object, number_format: str | None, link: str | None) -> TypedCell:
    """A date or a time gets ISO text, and its value is Excel's count of days."""
    text = format_cell(value)
    match value:
        case _ if link:
            return TypedCell(text or link, text or link, link=link)
        case int() | float() if number_format and not isinstance(value, bool):
            return TypedCell(format_number(value, number_format), value, number_format)
        case datetime():
            duration, default_format = value - _EXCEL_EPOCH, "yyyy-mm-dd hh:mm:ss"
        case date():
            duration, default_format = value - _EXCEL_EPOCH.date(), "yyyy-mm-dd"
        case time():
            duration, default_format = datetime.combine(_EXCEL_EPOCH, value) - _EXCEL_EPOCH, "hh:mm:ss"
        case timedelta():
            duration, default_format = value, "[h]:mm:ss"
        case _:
            return TypedCell(text, int(value) if isinstance(value, float) and value.is_integer() else value)
    return TypedCell(text, duration / timedelta(days=1), number_format or default_format)


def _iterate_lines(text: str) -> Iterator[str]:
    """One at a time, and ended by CR or LF only: `splitlines` would also break inside a cell."""
    return (line[0] for line in re.finditer(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+", text))
