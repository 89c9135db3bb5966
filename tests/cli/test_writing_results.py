import csv
import io
import json
from decimal import Decimal

import pytest
from rich.cells import cell_len

from enrich.contract import Attempt, Item, Run
from enrich.errors import EnrichError
from enrich.models.admin import TenantBudget
from enrich.subjects import COMPANY
from workers.cli.output import item_table, run_summary
from workers.cli.output.destination import validate_destination
from workers.cli.output.results import format_json_line
from workers.cli.output.run_summary import ItemCounts
from workers.cli.terminal import create_console
from workers.lists.cells import escape_formula
from workers.lists.listing import Listing
from workers.lists.result_table import build_result_table
from workers.lists.writer import encode_table

RUN = Run.model_construct(state="completed", max_cost_usd=Decimal("5.00"), cost_usd=Decimal("1.00"))


def build_item(fields=("name", "industry"), **values):
    data = {
        "ref": None,
        "entity": "cmp_1",
        "state": "partial",
        "values": values,
        "field_states": {name: "filled" if name in values else "not_found" for name in fields},
        "reasons": {name: "no_match" for name in fields if name not in values},
        "sources": dict.fromkeys(values, "exa.resolve"),
        "attempts": [],
        "freshness": {},
        "cost_usd": "0.007",
    }
    return Item.model_validate(data)


def format_csv(fields, items, input_list):
    data = b"".join(encode_table("csv", *build_result_table(fields, items, input_list)))
    return list(csv.DictReader(io.StringIO(data.decode())))


def render_table(items, width, fields=COMPANY.fields):
    labelled = [("tarn.example", each) for each in items[: item_table.MAX_LINES]]
    item_table.print_items(create_console(stream := io.StringIO(), width), fields, labelled, len(items))
    return stream.getvalue()


def test_csv_keeps_the_users_columns_and_adds_its_own_beside_them():
    input_list = Listing(["name", "Enriched_Name"], [[" tarn ", "two\nlines"]], [{}])
    assert format_csv(["name", "industry"], [build_item(name="=Tarn")], input_list) == [
        {
            "name": " tarn ",
            "Enriched_Name": "two\nlines",
            "enriched2_name": "'=Tarn",
            "enriched2_industry": "",
            "enriched2_name_state": "filled",
            "enriched2_industry_state": "not_found",
            "enriched2_state": "partial",
            "enriched2_reasons": "industry: no_match",
            "enriched2_cost_usd": "0.007",
            "enriched2_entity": "cmp_1",
        }
    ]


def test_csv_gives_an_emails_status_its_own_column():
    email = {"address": "ada@tarn.example", "status": "CATCH_ALL"}
    (row,) = format_csv(["work_email"], [build_item(["work_email"], work_email=email)], None)
    assert (row["enriched_work_email"], row["enriched_work_email_status"]) == tuple(email.values())


@pytest.mark.parametrize("cell", ["=1+1", "+A1", "-2+3", "@SUM(A1)", " =1", "\t1", "＝1"])
def test_a_formula_becomes_text(cell):
    assert escape_formula(cell) == f"'{cell}"


def test_a_formula_cannot_start_where_another_separator_would_split_the_cell():
    assert escape_formula("a;=1+1\n@SUM(A1)") == "a;'=1+1\n'@SUM(A1)"


@pytest.mark.parametrize("cell", ["-12.5", "+4930123", "51-200", "a@b.example", "notes\n- call back"])
def test_other_cells_stay_as_they_are(cell):
    assert escape_formula(cell) == cell


def test_a_json_line_is_one_line_to_every_reader():
    given = {"ref": "a\u2028b\x85\x1b\n"}
    assert format_json_line(build_item().model_copy(update=given))[:-1].isprintable()
    assert json.loads(format_json_line(build_item().model_copy(update=given)))["ref"] == given["ref"]


@pytest.mark.parametrize("size", [1, 10])
def test_a_table_shows_markup_as_text_and_no_escape_sequence(size):
    text = render_table([build_item(COMPANY.fields, name="[red]:x:\x1b[2J")] * size, 200)
    assert "[red]:x:" in text
    assert "(no_match)" in text
    assert "\x1b" not in text


@pytest.mark.parametrize("width", [80, 120, 200])
def test_a_long_list_fits_the_terminal_and_says_what_it_leaves_out(width):
    lines = render_table(
        [build_item(COMPANY.fields, name="株式会社" * 30, industry="x" * 90)] * 60, width
    ).splitlines()
    assert max(map(cell_len, lines)) <= width
    assert lines[item_table.MAX_LINES + 1].startswith("Not shown: 10 more rows")


@pytest.mark.parametrize(
    ("stopped_by", "monthly_cap", "advice"),
    [
        ("budget", "500.00", "higher --max-cost"),
        ("budget", "1.05", "`enrich tenants set acme --monthly-cap USD`"),
        ("deadline", "500.00", "longer --deadline"),
    ],
)
def test_a_stopped_run_says_which_limit_to_raise(stopped_by, monthly_cap, advice):
    budget = TenantBudget(name="acme", monthly_cap_usd=monthly_cap, has_default_cap=False, spent_usd="1.00")
    assert advice in run_summary.describe_next_step(RUN.model_copy(update={"stopped_by": stopped_by}), budget)


@pytest.mark.parametrize(
    ("attempts_by_item", "expected"),
    [
        ([["exa:unauthorized"], ["exa:unavailable", "website:no_match"], []], True),
        ([["website:unavailable"]], True),
        ([["exa:unauthorized", "hunter:accepted"]], False),
        ([["exa:unavailable"], ["exa:no_match"]], False),
        ([["exa:no_match", "website:unavailable"]], False),
        ([[], ["exa:missing_input"]], False),
    ],
)
def test_only_a_run_without_any_result_counts_as_all_failed(attempts_by_item, expected):
    def build_attempt(text):
        source, outcome = text.split(":")
        return Attempt(source=source, outcome=outcome, cached=False, fields=[], fetched_at=None, cost_usd=0)

    counts = ItemCounts()
    list(
        counts.count_items(
            build_item().model_copy(update={"attempts": list(map(build_attempt, it))})
            for it in attempts_by_item
        )
    )
    assert counts.has_only_failures is expected


def test_the_bill_names_its_uncertain_part():
    assert "$0.04 of that is uncertain" in " ".join(
        run_summary.format_cost_lines(RUN.model_copy(update={"uncertain_usd": Decimal("0.04")}), ItemCounts())
    )


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("list.csv", "the input file"),
        ("link.csv", "the input file"),
        ("nowhere/out.csv", "cannot be written"),
        ("out.xls", "workbooks"),
        ("out.dat", "--format"),
    ],
)
def test_an_output_that_cannot_work_is_refused(tmp_path, name, cause):
    (source := tmp_path / "list.csv").write_text("mine")
    (tmp_path / "link.csv").symlink_to(source)
    with pytest.raises(EnrichError, match=cause):
        validate_destination(None, tmp_path / name, source)


def test_an_earlier_output_is_replaced_whole_or_not_at_all(tmp_path):
    (path := tmp_path / "out.csv").write_text("earlier")
    path.chmod(0o600)
    destination = validate_destination(None, path)
    with pytest.raises(KeyboardInterrupt), destination.open_stream() as stream:
        stream.write("half")
        raise KeyboardInterrupt
    assert (path.read_text(), list(tmp_path.iterdir())) == ("earlier", [path])
    with destination.open_stream() as stream:
        stream.write("later")
    assert (path.read_text(), path.stat().st_mode & 0o777) == ("later", 0o600)
