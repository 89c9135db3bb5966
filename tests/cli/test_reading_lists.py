import io
import json
import zipfile
from xml.sax.saxutils import escape

import pytest

from enrich.contract import MAX_ITEMS
from enrich.subjects import COMPANY, PEOPLE
from workers.cli.list_input import read_listing
from workers.lists.arguments import parse_argument
from workers.lists.listing import BadList
from workers.lists.reader import FileOptions, read_list

CLEAN = 'Account Name,Website,Owner\n"Moss, Hale & Co",mosshale.example,Ada\nMüller Bau,,Ilse\n'
ROWS = [["Moss, Hale & Co", "mosshale.example", "Ada"], ["Müller Bau", "", "Ilse"]]
COLUMNS = ["Account Name", "Website", "Owner"]
ITEMS = [{"name": "Moss, Hale & Co", "domain": "mosshale.example"}, {"name": "Müller Bau"}]


def read_content(content, subject=COMPANY, **options):
    data = content.encode() if isinstance(content, str) else content
    return read_list(subject, data, FileOptions(**options))


def build_csv(delimiter, before=""):
    return "".join(before + delimiter.join(row) + "\n" for row in [COLUMNS, *ROWS])


def build_workbook(**sheets):
    """The least that is an xlsx file."""
    kinds = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"

    def cell(value):
        text = f'<c t="inlineStr"><is><t>{escape(str(value))}</t></is></c>'
        return f"<c><v>{value}</v></c>" if isinstance(value, int) else text

    def build_relationships(*targets):
        links = (f'<Relationship Id="{at}" Type="{kinds}/{kind}" Target="{to}"/>' for at, kind, to in targets)
        return f"<Relationships>{''.join(links)}</Relationships>"

    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        tabs = "".join(f'<sheet name="{name}" r:id="{name}"/>' for name in sheets)
        archive.writestr("_rels/.rels", build_relationships(("book", "officeDocument", "xl/workbook.xml")))
        archive.writestr("xl/workbook.xml", f'<workbook xmlns:r="{kinds}"><sheets>{tabs}</sheets></workbook>')
        targets = [(name, "worksheet", f"worksheets/{name}.xml") for name in sheets]
        archive.writestr("xl/_rels/workbook.xml.rels", build_relationships(*targets))
        for name, rows in sheets.items():
            data = "".join(f"<row>{''.join(map(cell, row))}</row>" for row in rows)
            archive.writestr(
                f"xl/worksheets/{name}.xml", f"<worksheet><sheetData>{data}</sheetData></worksheet>"
            )
    return file.getvalue()


SAVED = {
    "clean": CLEAN,
    "bom": "\ufeff" + CLEAN,
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "semicolons": build_csv(";"),
    "separator line": "sep=;\n" + build_csv(";"),
    "tabs": build_csv("\t"),
    "blank rows": "\n,,\n" + CLEAN.replace("Ada\n", "Ada\n\n, ,\n") + "\n",
    "title": "Q3 accounts\nExported by,ada@mosshale.example\n\n" + CLEAN,
    "title that is also a header": "Company,,\n" + CLEAN,
    "label and value above": "Name:,Q3 accounts\n" + CLEAN,
    "empty first column": build_csv(";", before=";"),
    "trailing separators": CLEAN.replace("Ada", "Ada,").replace("Ilse", "Ilse,"),
    "two exports joined": CLEAN.replace("Ada\n", "Ada\nAccount Name,Website,Owner\n"),
    "workbook": build_workbook(Notes=[["Read me"]], Accounts=[["Q3 accounts"], [], COLUMNS, *ROWS]),
    "json array": json.dumps([dict(zip(COLUMNS, row, strict=True)) for row in ROWS], indent=2),
    "json lines": "\n\n".join(json.dumps(dict(zip(COLUMNS, row, strict=True))) for row in ROWS),
}


@pytest.mark.parametrize("how", SAVED)
def test_however_a_list_is_saved_it_reads_the_same(how):
    input_list = read_content(SAVED[how])
    assert (input_list.columns, input_list.rows, input_list.items) == (COLUMNS, ROWS, ITEMS)


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16"])
def test_the_encoding_is_detected_and_can_be_overridden(encoding):
    assert read_content(CLEAN.encode(encoding)).items == ITEMS
    assert read_content(CLEAN.encode(encoding), encoding=encoding).style.encoding == encoding


def test_a_wrong_encoding_option_is_reported_with_its_line():
    with pytest.raises(BadList, match=r"line 3 is not utf-8 text.*--encoding"):
        read_content(CLEAN.encode("cp1252"), encoding="utf-8")


@pytest.mark.parametrize(
    ("content", "options", "items"),
    [
        ("COMPANY DOMAIN NAME,Website URL\na.example,b.example\nN/A,c.example", {},
         [{"domain": "a.example"}, {"domain": "c.example"}]),
        ("Record ID,company_name,Country/Region,Known\n7,Tarn,DE,Industry; logo", {},
         [{"ref": "7", "name": "Tarn", "country": "DE", "known": ["industry", "logo"]}]),
        (build_workbook(List=[["id", "name"], [17, "Tarn"]]), {}, [{"ref": "17", "name": "Tarn"}]),
        (build_workbook(A=[["name"], ["Tarn"]], B=[["name"], ["Vale"]]), {"sheet": "b"}, [{"name": "Vale"}]),
        ('{"ref": 1, "name": "Tarn", "known": ["logo"], "tier": 2}\n{"website": "a.example"}', {},
         [{"ref": "1", "name": "Tarn", "known": ["logo"]}, {"domain": "a.example"}]),
        ("Company\nMoss, Hale & Co", {}, [{"name": "Moss, Hale & Co"}]),
        ('Name, Website\nTarn, "a.example"', {}, [{"name": "Tarn", "domain": "a.example"}]),
        ("Name,Website,Owner\nTarn", {}, [{"name": "Tarn"}]),
        ("Name,Source,Type\nTarn,Website,Company", {}, [{"name": "Tarn"}]),
        ("company.name,owner.id\nTarn,4", {}, [{"name": "Tarn"}]),
        ("Email\nada@a.example", {}, [{"domain": "ada@a.example"}]),
        ("First Name,Company,Country,Email\nAda,Tarn,FR,ada@agency.example", {}, [{"name": "Tarn"}]),
        ("Name,Revenue\nTarn,4\nTotal,4", {}, [{"name": "Tarn"}, {}]),
        ("Name\nTarn\nTotal", {}, [{"name": "Tarn"}, {"name": "Total"}]),
        ("Name,Account Name\nAda,Tarn", {"mapping": ["account name=name"]}, [{"name": "Tarn"}]),
        ("Kunden\nKunde;Netz\nTarn;a.example", {"mapping": ["Kunde=name"]}, [{"name": "Tarn"}]),
        ("Name,Website\nTarn,a.example", {"mapping": ["Website="]}, [{"name": "Tarn"}]),
        ("Tarn;a.example", {"has_header": False, "mapping": ["2=domain"]}, [{"domain": "a.example"}]),
        ("a.example\nTarn", {},
         [{"ref": "a.example", "domain": "a.example"}, {"ref": "Tarn", "name": "Tarn"}]),
    ],
)  # fmt: skip
def test_companies_are_read_from_the_right_columns(content, options, items):
    assert read_content(content, **options).items == items


def test_in_a_list_of_people_name_is_the_person_and_company_the_employer():
    content = "Name,Company,E-mail Address,Company LinkedIn URL\nAda Moss,Tarn,ada@a.example,x"
    expected = {"full_name": "Ada Moss", "company_name": "Tarn", "email": "ada@a.example"}
    assert read_content(content, PEOPLE).items == [expected]


@pytest.mark.parametrize(
    ("content", "options", "cause"),
    [
        ("Name,Account Name\nAda,Tarn", {}, "'Name', 'Account Name' could each be the name.*--map"),
        ("Website,Website\na.example,b.example", {}, "--map '2=domain'"),
        ("Name,Job Title\nAda Moss,Chair", {}, "may hold people's names"),
        ("Tarn\nVale", {}, "first row is 'Tarn'.*--no-header"),
        ("a.example,b.example\nc.example,d.example", {}, "could each be the domain.*--map 1=domain"),
        ("Name,Website\nTarn,a.example\nMoss, Hale,b.example", {}, "line 3 has 3 cells under 2 headers"),
        ("Name,Website\nTarn,a.example\nVale,\nMoss, Hale,", {}, "line 4 has 3 cells"),
        ('Name,Website\n"Tarn,a.example\nVale,b.example', {}, "line 2 has a quote"),
        ('{"name": "Tarn"}\n{"name": ', {}, "line 2 is not JSON"),
        ('// exported\n{"name": "Tarn"}', {}, "line 1 is not JSON"),
        ('{"name": "Tarn"}\n"Vale"', {}, "line 2 is not a JSON object"),
        ('[{"name": "Tarn"}, 4]', {}, "not a JSON array of objects.*line 1"),
        (" \n", {}, "empty"),
        ("Website\n", {}, "a header and no rows"),
        (b"PK\x03\x04 cut short", {}, "not a workbook"),
        (build_workbook(A=[["name"], ["Tarn"]], B=[["name"], ["Vale"]]), {}, "'A' or 'B'.*--sheet"),
        (CLEAN, {"mapping": ["Firm=name"]}, "there is no column 'Firm'"),
        (CLEAN, {"mapping": ["name=Owner"]}, "COLUMN=INPUT"),
        (CLEAN, {"encoding": "klingon"}, "no text encoding"),
    ],
)
def test_what_would_be_a_guess_is_refused_with_its_cause(content, options, cause):
    with pytest.raises(BadList, match=cause):
        read_content(content, **options)


@pytest.mark.parametrize("cell_reference", ["CAX900000", "CAX45000", "Z900000"])
def test_a_workbook_with_a_distant_cell_is_refused_under_the_readers_memory_limit(cell_reference):
    output = io.BytesIO()
    with (
        zipfile.ZipFile(io.BytesIO(build_workbook(List=[["name"], ["Tarn"]]))) as original,
        zipfile.ZipFile(output, "w") as modified,
    ):
        for name in original.namelist():
            distant_row = f'<row><c r="{cell_reference}"><v>1</v></c></row></sheetData>'
            modified.writestr(name, original.read(name).decode().replace("</sheetData>", distant_row))
    with pytest.raises(BadList, match="spans more than 20,000,000 cells"):
        read_content(output.getvalue())


def test_reading_stops_at_the_first_row_too_many():
    with pytest.raises(BadList, match="more than 100,000 rows"):
        read_content("Name,Owner\n" + "Tarn,Ada\n" * (MAX_ITEMS + 1) + '"never reached')


@pytest.mark.parametrize(
    ("subject", "text", "item"),
    [
        (COMPANY, "Tarnvale.dev", {"domain": "Tarnvale.dev"}),
        (COMPANY, "ada@tarn.example", {"domain": "ada@tarn.example"}),
        (COMPANY, "linkedin.com/company/tarn", {"linkedin_url": "linkedin.com/company/tarn"}),
        (COMPANY, "Mr.Green", {"name": "Mr.Green"}),
        (COMPANY, "Tarnvale.Inc", {"name": "Tarnvale.Inc"}),
        (PEOPLE, "ada@tarn.example", {"email": "ada@tarn.example"}),
        (PEOPLE, "linkedin.com/in/ada", {"linkedin_url": "linkedin.com/in/ada"}),
        (PEOPLE, "Ada Moss at tarn.example", {"full_name": "Ada Moss", "company_domain": "tarn.example"}),
        (PEOPLE, "Ada Moss @ Tarn Vale", {"full_name": "Ada Moss", "company_name": "Tarn Vale"}),
    ],
)
def test_a_typed_input_is_used_for_what_it_is(subject, text, item):
    assert parse_argument(subject, text) == item


def test_a_file_name_is_not_looked_up_as_a_company():
    with pytest.raises(BadList, match=r"--file leads\.csv"):
        read_listing(COMPANY, ["leads.csv"], None, FileOptions())


def test_typed_inputs_follow_the_files_rows(tmp_path):
    (path := tmp_path / "list.csv").write_text("Name\nTarn")
    input_list = read_listing(COMPANY, ["a.example"], path, FileOptions())
    assert (input_list.columns, input_list.rows) == (["Name", "input"], [["Tarn", ""], ["", "a.example"]])
