"""A user's cells survive reading and writing, and none runs as a formula."""

import codecs
import io
import json
import zipfile
from datetime import date
from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st
from python_calamine import CalamineWorkbook
from xlsxwriter import Workbook

from enrich.subjects import COMPANY
from workers.cli.output.destination import validate_destination
from workers.lists.cells import TypedCell, dump_cell, escape_formula, load_cell, unescape_formula
from workers.lists.listing import BadList
from workers.lists.reader import FileOptions, read_list
from workers.lists.workbooks import workbook_writer
from workers.lists.workbooks.number_formats import format_number
from workers.lists.writer import encode_table

UNCHANGED_CELLS = [
    "+44 20 7946 0000", "+1 (202) 555-0100 ext. 12", "+1(202)555-0100; +1(202)555-0101", "+49 (0)30/1234-56",
    "-12.5%", "+3,5 %", "-$1,200.50", "-1.200,50 €", "-40 EUR", "-1.5E-3", "-", "00501",
    "12345678901234567890", "'quoted'", "'+44 20", "line\x0bbreak", "a; b",
]  # fmt: skip
FORMULAS = [
    "=1+1",
    "+SUM(A1)",
    "-1+cmd|' /C calc'!A0",
    "+1-ABS(2)",
    "@A1",
    "\x01=1",
    "a;=1",
    "{=1}",
    "<r><t>x</t></r>",
]


def encode(table_format, columns, rows, **options):
    return b"".join(encode_table(table_format, columns, rows, **options))


def read_companies(data):
    return read_list(COMPANY, data, FileOptions())


def read_sheet_xml(data):
    return zipfile.ZipFile(io.BytesIO(data)).read("xl/worksheets/sheet1.xml").decode()


@pytest.mark.parametrize("cell", UNCHANGED_CELLS)
def test_phones_numbers_and_ids_get_no_apostrophe(cell):
    assert escape_formula(cell) == cell


@pytest.mark.parametrize("cell", FORMULAS[:6])
def test_a_formula_gets_an_apostrophe(cell):
    assert escape_formula(cell) == f"'{cell}"


@given(st.text("'=+-@;1a( \n"))
def test_a_csv_that_is_read_and_written_again_does_not_change(text):
    written = escape_formula(text)
    assert escape_formula(unescape_formula(written)) == written


@pytest.mark.parametrize("table_format", ["csv", "xlsx", "jsonl"])
def test_reading_the_output_gives_every_cell(table_format):
    rows = [
        ["Kiln", cell] for cell in [*UNCHANGED_CELLS, *FORMULAS, ' two\r\n"lines" ', "_x000D_", "株式会社"]
    ]
    data = encode(table_format, ["Name", "Notes"], rows)
    assert read_companies(data).rows == rows
    if table_format == "xlsx":
        assert "</f>" not in read_sheet_xml(data)


def test_a_workbook_keeps_its_links_numbers_dates_and_formats():
    with Workbook(file := io.BytesIO()) as workbook:
        sheet = workbook.add_worksheet()
        sheet.write_row("B2", ["Website", "LinkedIn", "Zip", "Share", "Since", "Staff", "Score"])
        sheet.write_url("B3", "https://kiln.example/", string="Visit")
        sheet.write_formula("C3", '=HYPERLINK("https://linkedin.com/company/kiln","Page")', None, "Page")
        sheet.write("D3", 501, workbook.add_format({"num_format": "00000"}))
        sheet.write("E3", 0.125, workbook.add_format({"num_format": "0%"}))
        sheet.write("F3", date(2020, 3, 4), workbook.add_format({"num_format": "dd.mm.yyyy"}))
        sheet.write("G3", 17)
        sheet.write_formula("H3", "=NA()", None, "#N/A")
        sheet.write_url("B4", "https://copied.example/", string="vale.example")
    original = read_companies(file.getvalue())
    stored_rows = json.loads(json.dumps([list(map(dump_cell, row)) for row in original.rows]))
    data = encode("xlsx", original.columns, [list(map(load_cell, row)) for row in stored_rows])
    for partition in (original, read_companies(data)):
        assert partition.rows[0] == ["Visit", "Page", "00501", "12.5%", "2020-03-04", "17", "#N/A"]
        assert partition.rows[0][4].number_format == "dd.mm.yyyy"
        assert partition.items == [
            {"domain": "https://kiln.example/", "linkedin_url": "https://linkedin.com/company/kiln"},
            {"domain": "vale.example"},
        ]
    values = CalamineWorkbook.from_filelike(io.BytesIO(data)).get_sheet_by_index(0, load_merged_cells=False)
    assert values.to_python()[1][2:6] == [501, 0.125, date(2020, 3, 4), 17]


def test_rows_and_links_beyond_the_limits_of_a_sheet_are_kept(monkeypatch):
    monkeypatch.setattr(workbook_writer, "_MAX_DATA_ROW_COUNT", 2)
    monkeypatch.setattr(workbook_writer, "_MAX_LINK_COUNT", 1)
    links = [f"https://{name}.example/" for name in "abc"]
    data = encode("xlsx", ["Website"], [[TypedCell("Visit", link=link)] for link in links])
    listings = (read_list(COMPANY, data, FileOptions(sheet=name)) for name in ("Sheet1", "Sheet2"))
    assert [item["domain"] for partition in listings for item in partition.items] == links


def test_a_cell_that_xlsx_would_truncate_is_refused():
    with pytest.raises(BadList, match="Row 2 has a cell of 32,768 characters"):
        workbook_writer.check_cell_lengths([["a"], ["a" * 32_768]])


@pytest.mark.parametrize(
    ("number", "number_format", "expected"),
    [
        (21380001, "00000\\-0000", "02138-0001"),
        (2025550100, "[<=9999999]###\\-####;\\(###\\)\\ ###\\-####", "(202) 555-0100"),
        (442079460000, "\\+0", "+442079460000"),
        (-1200.5, '"$"#,##0.00_);[Red]\\("$"#,##0.00\\)', "-$1,200.50"),
        (1200, "#,##0.00\\ [$€-407]", "1,200.00 €"),
        (0.07, "0.0%", "7.0%"),
        (1.23456, "0.00", "1.23456"),
        (1234567890123456, "0", "1234567890123456"),
        (1500000, '#,##0,"K"', "1500000"),
        (1500.0, "0.00E+00", "1500"),
    ],
)
def test_a_number_is_shown_in_its_format_without_losing_digits(number, number_format, expected):
    assert format_number(number, number_format) == expected


def test_json_lines_keep_types_and_repeated_headers():
    line = encode("jsonl", ["a", "a", "b"], [[TypedCell("4", 4), ["x"], Decimal("0.10")]])
    assert json.loads(line) == {"a": 4, "a (2)": ["x"], "b": "0.10"}


@pytest.mark.parametrize(
    ("data", "expected"),
    [
        (b"Name;City\r\nKiln;Graz\r\n", b"Name;City\r\nKiln;Graz\r\n"),
        (codecs.BOM_UTF8 + b"Name,City\r\nKiln,Graz\r\n", codecs.BOM_UTF8 + b"Name,City\r\nKiln,Graz\r\n"),
        ("Name\tCity\nKiln\tKöln\n".encode("cp1252"), "Name\tCity\r\nKiln\tKöln\r\n".encode("utf-8-sig")),
    ],
)
def test_a_csv_file_keeps_the_delimiter_and_has_a_bom_where_excel_needs_it(tmp_path, data, expected):
    partition, path = read_companies(data), tmp_path / "out.csv"
    validate_destination(None, path).write_table(partition.columns, partition.rows, partition.style)
    assert path.read_bytes() == expected
