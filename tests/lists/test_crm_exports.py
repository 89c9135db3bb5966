"""Lists as CRMs, address books and spreadsheets export them, read with no options."""

import json
from pathlib import Path

import pytest

from enrich.contract import REQUESTS
from enrich.rules.identity.request_parsing import read_item
from enrich.rules.identity.resolution import InvalidIdentity
from enrich.subjects import COMPANY, PEOPLE, SUBJECTS
from workers.lists.listing import BadList
from workers.lists.reader import FileOptions, read_list
from workers.lists.table import read_table
from workers.lists.writer import encode_table

SHARED_LISTS = Path(__file__).parents[3] / "shared" / "data" / "lists"
PROFILE = "https://www.linkedin.com/in/ada-moss"
PAGE = "https://www.linkedin.com/company/kilnwatch"
ADA = {"first_name": "Ada", "last_name": "Moss"}


def read_items(subject, content, **options):
    return read_list(subject, content.encode(), FileOptions(**options)).items


def normalize_item(subject, item):
    try:
        return read_item(REQUESTS[subject.name], item)[0].clues
    except InvalidIdentity:
        return "invalid"


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("First Name,Last Name,Company / Account\nAda,Moss,Kiln", ADA | {"company_name": "Kiln"}),
        ("Person - ID,Person - Name,Person - Organization,Person - Email - Work,Person - Email - Other\n"
         "4,Ada Moss,Kiln,,a@kiln.example",
         {"ref": "4", "full_name": "Ada Moss", "company_name": "Kiln", "email": "a@kiln.example"}),
        ("E-mail 1 - Label,E-mail 1 - Value,E-mail 2 - Value\nHome,ada@gmail.com,ada@kiln.example",
         {"email": "ada@kiln.example"}),
        ("E-mail Address,E-mail 3 Address\n,ada@kiln.example", {"email": "ada@kiln.example"}),
        (f"LinkedIn Contact Profile URL,LinkedIn Company Profile URL\n{PROFILE},{PAGE}",
         {"linkedin_url": PROFILE}),
        ("fullName,name,companyName\nAda Moss,Ada Moss,Kiln",
         {"full_name": "Ada Moss", "company_name": "Kiln"}),
        (f"First Name,Last Name,URL\nAda,Moss,{PROFILE}", ADA | {"linkedin_url": PROFILE}),
        ("First Name,Last Name,Kontakt\nAda,Moss,a.moss@kiln.example",
         ADA | {"email": "a.moss@kiln.example"}),
        ("First Name,Last Name,Betreuer\nAda,Moss,pell@agency.example", ADA),
        ("First Name,Last Name,Owner Email\nAda,Moss,ada.lind@agency.example", ADA),
        ("First Name,Last Name,Link\nAda,Moss,https://ada.example", ADA),
        ("Email\nada@gmail.com ::: ada@kiln.example ::: ada@old.example", {"email": "ada@kiln.example"}),
        ("First Name,Last Name,Email\nAda,Moss,pell@kiln.example; moss@kiln.example",
         ADA | {"email": "moss@kiln.example"}),
        ("Email\nada@kiln.example; pell@kiln.example", {"email": "ada@kiln.example; pell@kiln.example"}),
        ('[{"emails": ["ada@gmail.com", "ada@kiln.example"]}]', {"email": "ada@kiln.example"}),
    ],
)  # fmt: skip
def test_a_person_is_read_from_the_right_cells(content, expected):
    assert read_items(PEOPLE, content) == [expected]


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (f"Name,Domain Name / Link Label,Domain Name / Link URL,Linkedin / Link URL\nKiln,x,k.example,{PAGE}",
         {"name": "Kiln", "domain": "k.example", "linkedin_url": PAGE}),
        ("Kunde;Netz\nKiln;kiln.example", {"domain": "kiln.example"}),
        ("Kiln,kiln.example", {"domain": "kiln.example"}),
        ("Company,Netz\nKiln,www.kiln.example", {"name": "Kiln", "domain": "kiln.example"}),
        ("Company,Hosted by\nKiln,www.racks.example", {"name": "Kiln"}),
        ("Company,Parent Site\nKiln,kiln-group.example", {"name": "Kiln"}),
        ("Company,Website,Email\n,,ada@kiln.example", {"domain": "kiln.example"}),
        ("Company,Email\nKiln Ltd,ada@kiln.example", {"name": "Kiln Ltd", "domain": "kiln.example"}),
        ("Company,Email\nKiln,ada@agency.example", {"name": "Kiln"}),
        ("Company,Email\n,ada@gmail.com", "invalid"),
        (f"Name,Title,Company,Country,LinkedIn\nAda Moss,CFO,Kiln,FR,{PROFILE}", {"name": "Kiln"}),
        ("Website\nhttps://www.linkedin.com/redir/redirect?url=kiln%2Eexample&urlhash=x",
         {"domain": "kiln.example"}),
        ("Website\nhttps://www.google.com/url?sa=t&q=https://kiln.example/&usg=x",
         {"domain": "kiln.example"}),
        ("Website\nhttps://eur01.safelinks.protection.outlook.com/?url=https%3A%2F%2Fkiln.example&data=1",
         {"domain": "kiln.example"}),
        ("Website\nhttps://urldefense.com/v3/__https://kiln.example__;!!x$", {"domain": "kiln.example"}),
        ("Website\nhttps://l.facebook.com/l.php?u=https%3A%2F%2Fbit.ly%2Fx", "invalid"),
        ("Website\nhttps://kiln.example/go?url=https://other.example", {"domain": "kiln.example"}),
        ("Website\nwww.dnsmadeeasy.com", {"domain": "dnsmadeeasy.com"}),
        ("LinkedIn\nlinkedin.com/school/kilnwatch/people", {"linkedin_url": PAGE}),
        ("LinkedIn\nlinkedin.com/school/18043", "invalid"),
        ("LinkedIn\nlinkedin.com/showcase/kilnwatch", "invalid"),
    ],
)  # fmt: skip
def test_a_company_is_read_from_the_right_cells(content, expected):
    assert [normalize_item(COMPANY, item) for item in read_items(COMPANY, content)] == [expected]


@pytest.mark.parametrize(
    ("ending", "extra_names"),
    [
        ("\n\nOpen accounts\nMoss Holdings", []),
        (",\nOpen accounts,\nCopyright (c) 2000-2027 A CRM,\nMoss Holdings,", []),
        ("Vale,\nExported on 4 May,", ["Vale"]),
        ("\nVale,\nConfidential Couriers,\nTotal Energy,", ["Vale", "Confidential Couriers", "Total Energy"]),
        ("\nVale", ["Vale"]),
    ],
)
def test_a_footer_is_left_out_and_a_last_row_with_only_a_name_is_not(ending, extra_names):
    items = read_items(COMPANY, f"Account Name,Website\nKiln,kiln.example\n{ending}")
    assert [item["name"] for item in items] == ["Kiln", *extra_names]


def test_a_mapped_column_becomes_an_attribute():
    items = read_items(COMPANY, "Name,Notes\nKiln,Ovens\nVale,", mapping=["Notes=attributes.notes"])
    assert items == [{"name": "Kiln", "attributes": {"notes": "Ovens"}}, {"name": "Vale"}]


@pytest.mark.parametrize(
    "content", ['[{"name": "Kiln"}', '[{"name": "a"} {"name": "b"}]', '[{"name": "a"}] x']
)
def test_a_broken_json_array_is_refused(content):
    with pytest.raises(BadList, match="not a JSON array of objects"):
        read_items(COMPANY, content)


def test_any_table_is_found_by_its_expected_headers():
    table = read_table(b"Bounces\n\nE-Mail;Reason\nada@kiln.example;hard\n", ["email", "reason"])
    assert (table.find_column("address", "email"), table.find_column("date")) == (0, None)
    assert table.rows == [(4, ["ada@kiln.example", "hard"])]


@pytest.mark.skipif(not SHARED_LISTS.is_dir(), reason="the labelled lists are not part of the repository")
def test_the_labelled_lists_give_their_expected_inputs():
    for case in map(json.loads, (SHARED_LISTS / "expected.jsonl").read_text().splitlines()):
        subject = SUBJECTS[case["subject"]]
        partition = read_list(subject, (SHARED_LISTS / case["file"]).read_bytes(), FileOptions())
        for item, expected in zip(partition.items, case["expected"], strict=True):
            alternatives = [expected] if expected == "invalid" else expected.get("any_of", [expected])
            assert normalize_item(subject, item) in alternatives, case["file"]
        output = case.get("output", {})
        written = b"".join(
            encode_table("csv", partition.columns, partition.rows, bom=partition.style.has_bom)
        )
        if output.get("own_cells_unchanged"):
            assert written == (SHARED_LISTS / case["file"]).read_bytes(), case["file"]
        for column, cells in output.get("column", {}).items():
            assert [row[partition.columns.index(column)] for row in partition.rows] == cells
