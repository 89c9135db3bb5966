import csv
import io

import pytest

from enrich.contract import Item
from enrich.subjects import COMPANY, PEOPLE
from tests.cli.test_commands import run_command
from workers.lists.fill import FilledTable
from workers.lists.listing import BadList
from workers.lists.reader import FileOptions, read_list
from workers.lists.writer import encode_table

STATUS_COLUMNS = ["enriched_state", "enriched_reasons", "enriched_duplicate_of"]


def read_for_fill(content, fields, subject=COMPANY, mapping=()):
    return read_list(subject, content.encode(), FileOptions(mapping, fill_fields=fields))


def build_result(entity="cmp_1", states=None, reasons=None, **values):
    field_states = dict.fromkeys(values, "filled") | (states or {})
    return Item.model_construct(
        entity=entity, state="partial", values=values, field_states=field_states, reasons=reasons or {}
    )


def fill_rows(partition, fields, results, **options):
    table = FilledTable(partition, fields)
    return [table.columns, *table.iterate_rows(results, **options)]


def test_filled_cells_are_known_and_only_blanks_and_missing_columns_are_written():
    fields = ["industry", "phone", "technologies"]
    partition = read_for_fill("Website,Industry,Phone Number\na.example,Ovens, \nb.example,,", fields)
    assert [item.get("known") for item in partition.items] == [["industry"], None]
    results = [
        build_result(industry="Kilns", phone="+442079460000", technologies=["Go", "Redis"]),
        build_result("cmp_2", industry="Kilns", reasons={"phone": "no_value"}),
    ]
    assert fill_rows(partition, fields, results) == [
        ["Website", "Industry", "Phone Number", "enriched_technologies", *STATUS_COLUMNS],
        ["a.example", "Ovens", "+442079460000", "Go; Redis", "partial", "", ""],
        ["b.example", "Kilns", "", "", "partial", "phone: no_value", ""],
    ]


@pytest.mark.parametrize("state", ["unverified", "stale", "skipped"])
def test_a_value_that_is_not_usable_appears_only_in_the_reasons(state):
    fields = ["industry", "location"]
    partition = read_for_fill("Name,Industry\nKiln,", fields)
    states, reasons = dict.fromkeys(fields, state), {"industry": "why"}
    result = build_result(industry="Ovens", location="Graz", states=states, reasons=reasons)
    assert fill_rows(partition, fields, [result])[1] == [
        "Kiln",
        "",
        "",
        "partial",
        f"industry: why ({state}: Ovens)",
        "",
    ]


@pytest.mark.parametrize(("header", "expected"), [("Record ID", "7"), ("Rank", "row 2")])
def test_a_duplicate_names_its_first_row_even_if_that_row_is_not_written(header, expected):
    partition = read_for_fill(f"{header},Website,Industry\n7,a.example,Ovens\n8,www.a.example,", ["industry"])
    rows = fill_rows(
        partition, ["industry"], [build_result(), build_result(industry="Kilns")], changed_only=True
    )
    assert rows[1:] == [["8", "www.a.example", "Kilns", "partial", "", expected]]


def test_filling_the_output_again_makes_no_call_and_adds_no_column():
    first = fill_rows(
        read_for_fill("Website\na.example", ["industry"]), ["industry"], [build_result(industry="X")]
    )
    partition = read_for_fill(b"".join(encode_table("csv", first[0], first[1:])).decode(), ["industry"])
    assert partition.items == [{"domain": "a.example", "known": ["industry"]}]
    assert fill_rows(partition, ["industry"], [build_result()]) == first


@pytest.mark.parametrize(("existing", "expected"), [("Austria", "South Korea"), ("AT", "KR"), ("", "KR")])
def test_a_country_is_written_as_the_column_has_it(existing, expected):
    partition = read_for_fill(f"Website,Billing Country\na.example,\nb.example,{existing}", ["country"])
    assert fill_rows(partition, ["country"], [build_result(country="KR"), build_result()])[1][1] == expected


@pytest.mark.parametrize(
    ("fields", "mapping", "expected"),
    [
        (["employee_range"], [], ["", "51-200"]),
        (["employee_range"], ["Employees=employee_range"], ["51-200"]),
        (["employee_range", "employee_count"], [], ["80", "51-200"]),
    ],
)
def test_a_range_goes_into_a_numeric_column_only_if_it_is_mapped(fields, mapping, expected):
    partition = read_for_fill("Website,Employees\na.example,\nb.example,120", fields, mapping=mapping)
    results = [build_result(employee_range="51-200", employee_count=80), build_result()]
    assert partition.items[1]["known"] == fields[-1:]
    assert fill_rows(partition, fields, results)[1][1:-3] == expected


@pytest.mark.parametrize(
    ("subject", "header", "mapping", "expected"),
    [
        (PEOPLE, "Name,Title,Job Title,Company,Personal Email,Email", [],
         {"full_name": 0, "title": 2, "employer": 3, "work_email": 5}),
        (PEOPLE, "Name,Arbeitgeber,Home Email,Dienstlich", ["2=employer", "4=work_email"],
         {"full_name": 0, "employer": 1, "work_email": 3}),
        (COMPANY, "First Name,Email,Phone,LinkedIn,Country,Company,Industry", [], {"name": 5, "industry": 6}),
        (COMPANY, "Company,Industry,Branche", ["Industry="], {"name": 0, "industry": 2}),
    ],
)  # fmt: skip
def test_fields_are_matched_to_their_own_columns(subject, header, mapping, expected):
    partition = read_for_fill(f"{header}\nAda", subject.fields, subject, mapping)
    assert {field: column.index for field, column in partition.field_columns.items()} == expected


def test_two_columns_for_one_field_are_refused():
    with pytest.raises(BadList, match=r"could each be the industry.*--map '3=industry'"):
        read_for_fill("Name,Industry,Industry\nKiln,a,b", ["industry"])


def test_the_command_fills_an_export_and_pays_nothing_for_a_complete_row(
    deployment, caller, picker, tmp_path
):
    complete, blank = picker.pick_companies(2)
    source, output = tmp_path / "accounts.csv", tmp_path / "accounts.xlsx"
    source.write_text(
        f"Website;Industry;Phone\n{complete.domain};Ovens;+44 20 7946 0000\n{blank.domain};;007\n"
    )
    arguments = (
        "company",
        "--file",
        source,
        "--fill",
        "--fields",
        "industry",
        "--tenant",
        caller.tenant.name,
    )
    status, _, err = run_command(deployment.env, *arguments, "--output", output)
    assert status == 0, err
    assert "Filled 1 cell in 1 row." in err
    ((run_id,),) = caller.run_sql("SELECT id FROM runs WHERE tenant = :tenant")
    known, filled = caller.list_items(run_id)
    assert (known["field_states"], known["attempts"]) == ({"industry": "known"}, [])
    expected = [
        [complete.domain, "Ovens", "+44 20 7946 0000", "complete", "", ""],
        [blank.domain, filled["values"]["industry"], "007", "complete", "", ""],
    ]
    assert read_list(COMPANY, output.read_bytes(), FileOptions()).rows == expected
    _, out, _ = run_command(deployment.env, *arguments, "--changed-only")
    assert list(csv.reader(io.StringIO(out), delimiter=";"))[1:] == expected[1:]


@pytest.mark.parametrize("reason", ["conflicting_identity", "ambiguous"])
def test_an_unidentified_row_is_no_duplicate_and_has_none(reason):
    listing = read_for_fill("Name,Industry\nKiln,\nKiln,\nKiln,", ["industry"])
    unidentified = build_result(reasons={"industry": reason})
    rows = fill_rows(listing, ["industry"], [unidentified, build_result(industry="Ovens"), unidentified])
    assert [row[-1] for row in rows[1:]] == ["", "", ""]


def test_a_dead_address_gets_its_verdict_and_a_replacement_beside_the_users_cell():
    fields = ["email_check", "work_email"]
    listing = read_for_fill("Email\nada@old.example\nBo@Kiln.example", fields, PEOPLE)
    assert [item.get("known") for item in listing.items] == [None, None]
    results = [
        build_result(
            "per_1",
            states={"email_check": "unverified"},
            reasons={"email_check": "undeliverable"},
            email_check={"deliverability": "undeliverable"},
            work_email={"address": "ada@kiln.example"},
        ),
        build_result(
            "per_2", email_check={"deliverability": "deliverable"}, work_email={"address": "bo@kiln.example"}
        ),
    ]
    columns, *rows = fill_rows(listing, fields, results)
    reasons = "email_check: undeliverable; work_email: replacement (ada@kiln.example)"
    assert rows == [
        ["ada@old.example", "undeliverable", "partial", reasons, ""],
        ["Bo@Kiln.example", "deliverable", "partial", "", ""],
    ]
    refilled = read_for_fill(b"".join(encode_table("csv", columns, rows)).decode(), fields, PEOPLE)
    assert [item["known"] for item in refilled.items] == [fields, fields]


def test_filled_cells_become_attributes_within_the_limit_if_an_ai_field_is_requested():
    content = f"Website,Description,Industry,Phone\na.example,{'x' * 9000},Ovens,N/A"
    fields = ["description", "industry", "phone"]
    assert "attributes" not in read_for_fill(content, fields).items[0]
    [item] = read_for_fill(content, [*fields, "ai.segment"]).items
    assert item["attributes"] == {"industry": "Ovens", "description": "x" * 7995}


def test_another_name_at_the_same_address_is_no_duplicate():
    names = ["Michael,Tarn", "Zebedee,Quillfeather", "Mike,Tarn"]
    content = "First Name,Last Name,Email\n" + "".join(f"{name},tarn@kiln.example\n" for name in names)
    rows = fill_rows(read_for_fill(content, ["title"], PEOPLE), ["title"], [build_result("per_1")] * 3)
    assert [row[-1] for row in rows[1:]] == ["", "", "row 2"]


def test_a_row_that_was_cleared_after_the_run_is_no_duplicate():
    listing = read_for_fill("Website\na.example\na.example", ["industry"])
    listing.items[1].clear()
    assert fill_rows(listing, ["industry"], [build_result()] * 2)[2][-1] == ""
