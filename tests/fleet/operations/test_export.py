"""The export of stored entities, and the SQL views for BI tools."""

import csv
import io
import json
import os
import subprocess
import sys
from decimal import Decimal
from pathlib import Path

import pytest
from python_calamine import CalamineWorkbook

from enrich import Client
from enrich.money import parse_usd
from enrich.rules.facts.entity_state import Correction
from enrich.rules.fields import select_fields
from enrich.rules.history.corrections import add_correction
from enrich.subjects import COMPANY
from store.entities.facts import ENTITY_STATE
from tests.support.stack import DEFAULT_SCOPES, build_domain_rows

FORMULA = '=HYPERLINK("http://127.0.0.1/", "x")'


def get_page(caller, subject="company", **parameters):
    return caller.http.get(f"/v1/{subject}/export", params=parameters).raise_for_status()


def read_csv(content):
    return list(csv.DictReader(io.StringIO(content.decode("utf-8-sig"))))


def store_correction(caller, entity, name, value):
    [(text,)] = caller.run_sql("SELECT CAST(record AS text) FROM entities WHERE id = :id", id=entity)
    state = add_correction(
        COMPANY, ENTITY_STATE.validate_json(text), name, Correction(value, "ada", 1_700_000_000)
    )
    update = "UPDATE entities SET record = CAST(:record AS jsonb) WHERE id = :id"
    caller.run_sql(update, id=entity, record=ENTITY_STATE.dump_json(state).decode())


def test_pages_give_each_stored_entity_once(deployment, caller, picker):
    companies = [*picker.pick_companies(3), picker.pick_company(known_by=())]
    _, items = caller.enrich(build_domain_rows(companies), preset="standard")
    caller.enrich_one({"email": picker.pick_person().work_email}, "people")
    deployment.create_caller().enrich(build_domain_rows([picker.pick_company()]))

    first = get_page(caller, limit=2)
    assert first.headers["Enrich-Next-Cursor"] == first.json()["next_cursor"]
    last = get_page(caller, limit=2, cursor=first.json()["next_cursor"]).json()
    assert last["next_cursor"] is None
    exported = first.json()["entities"] + last["entities"]
    assert [each["entity"] for each in exported] == sorted(item["entity"] for item in items[:3])
    for entity in exported:
        stored = caller.http.get(f"/v1/entities/{entity['entity']}").json()
        assert {name: it["value"] for name, it in entity["fields"].items()} == stored["values"]
        assert {name: it["source"] for name, it in entity["fields"].items()} == stored["sources"]
        assert entity["identifiers"]["domain"] == stored["values"]["domain"]
    with Client(deployment.runtime.settings.api_url, caller.key) as client:
        assert [each.model_dump(mode="json") for each in client.export_entities("company")] == exported


def test_the_export_and_the_views_show_corrections(caller, picker):
    entity = caller.enrich_one({"domain": picker.pick_company().domain})["entity"]
    store_correction(caller, entity, "industry", FORMULA)
    store_correction(caller, entity, "description", None)
    [row] = read_csv(get_page(caller, format="csv").content)
    assert (row["industry"], row["industry_source"]) == (f"'{FORMULA}", "correction:ada")
    assert (row["description"], row["description_fetched_at"]) == ("", "2023-11-14T22:13:20.000Z")
    assert caller.run_sql("SELECT industry, description FROM bi_companies WHERE tenant = :tenant") == [
        (FORMULA, None)
    ]
    sql = "SELECT field, value FROM bi_values WHERE tenant = :tenant AND field IN ('industry', 'description')"
    assert sorted(caller.run_sql(sql)) == [("description", None), ("industry", FORMULA)]


def test_an_ai_value_is_exported_until_it_is_corrected(caller, picker):
    entity = caller.enrich_one({"domain": picker.pick_company().domain})["entity"]
    sql = """
        WITH field AS (
            INSERT INTO ai_fields (tenant, subject, name, definition)
            VALUES (:tenant, 'company', 'market', '{"kind": "text"}') RETURNING id)
        INSERT INTO ai_values (field_id, entity, digest, model, value)
        SELECT id, :entity, '', 'small', '"b2b"' FROM field
    """
    caller.run_sql(sql, entity=entity)
    [computed] = read_csv(get_page(caller, format="csv").content)
    store_correction(caller, entity, "ai.market", "b2c")
    [corrected] = read_csv(get_page(caller, format="csv").content)
    assert (computed["ai.market"], computed["ai.market_source"]) == ("b2b", "model:small")
    assert (corrected["ai.market"], corrected["ai.market_source"]) == ("b2c", "correction:ada")


def test_an_unverified_address_is_marked_and_an_erased_person_is_absent(deployment, picker):
    caller = deployment.create_caller([*DEFAULT_SCOPES, "admin"])
    unverified, erased = picker.pick_person(email_status="CATCH_ALL"), picker.pick_person()
    rows = [{"linkedin_url": person.linkedin_url} for person in (unverified, erased)]
    order = ["hunter.person", "fullenrich.email"]
    _, items = caller.enrich(rows, "people", preset="standard", order=order)
    caller.http.post("/v1/people/erase", json={"person": rows[1]}).raise_for_status()
    [row] = read_csv(get_page(caller, "people", format="csv").content)
    assert row["work_email"] == unverified.work_email
    assert row["unverified"] == f"work_email: {items[0]['reasons']['work_email']}"
    assert caller.run_sql("SELECT full_name FROM bi_people WHERE tenant = :tenant") == [
        (unverified.full_name,)
    ]


def test_the_command_writes_each_format(deployment, caller, picker, tmp_path):
    company = picker.pick_company()
    caller.enrich_one({"domain": company.domain}, preset="standard")
    for name in ("out.csv", "out.xlsx", "out.jsonl"):
        command = [Path(sys.executable).with_name("enrich"), "export", "company", "--output", name]
        environment = os.environ | deployment.env
        subprocess.run([*command, "--tenant", caller.tenant.name], env=environment, cwd=tmp_path, check=True)
    [csv_row] = read_csv((tmp_path / "out.csv").read_bytes())
    sheet = CalamineWorkbook.from_path(tmp_path / "out.xlsx").get_sheet_by_index(0, load_merged_cells=False)
    assert dict(zip(*sheet.to_python(), strict=True)) == csv_row | {"founded_year": company.founded_year}
    assert csv_row["name"] == company.name
    assert json.loads((tmp_path / "out.jsonl").read_text()) == get_page(caller).json()["entities"][0]


def test_an_empty_export_has_only_the_header(caller):
    [header] = get_page(caller, format="csv").text.splitlines()
    assert header.startswith("entity,aliases,identifier_domain,")


def test_the_spend_view_equals_the_bill(caller, picker, sandbox):
    run, _ = caller.enrich(
        build_domain_rows(picker.pick_companies(2)), order=["exa.resolve", "exa.firmographics"]
    )
    sql = "SELECT run_id, vendor, call_count, cost_usd, uncertain_usd FROM bi_spend WHERE tenant = :tenant"
    assert caller.run_sql(sql) == [(run["id"], "exa", 2, Decimal("0.014"), 0)]
    assert sandbox.bill().micros == parse_usd("0.014")


@pytest.mark.parametrize(("view", "subject_name"), [("bi_companies", "company"), ("bi_people", "people")])
def test_the_views_have_a_column_for_each_preset_field(caller, view, subject_name):
    sql = "SELECT column_name FROM information_schema.columns WHERE table_name = :view"
    columns = {name for (name,) in caller.run_sql(sql, view=view)}
    assert set(select_fields(subject_name, "standard")) <= columns
