"""Several finders, verification, `email_check` and bounces, against the sandbox's own bill."""

import pytest

from enrich.rules.identity.request_parsing import parse_request
from enrich.rules.runs.planner import is_daily_quota_reached
from tasks.costs.estimate import estimate_request
from tests.support.operations import invoke_cli
from tests.support.people import assert_ledger_equals_bill, build_email_row, build_name_row, get_email_state
from tests.support.stack import DEFAULT_SCOPES, list_outcomes
from workers.doctor import vendor_checks

FINDERS = ("hunter", "apollo", "prospeo", "fullenrich")
VERIFIERS = ["millionverifier.verify", "zerobounce.verify", "hunter.verify"]
HUNTER_FIRST = ["hunter.email", "apollo.person", "prospeo.email", "fullenrich.email", *VERIFIERS]
HUNTER_ONLY = ["hunter.email", *VERIFIERS]


@pytest.fixture
def runtime(deployment):
    return deployment.create_runtime(ENRICH_PEOPLE_SOURCES="", ENRICH_COMPANY_SOURCES="")


@pytest.fixture
def caller(deployment):
    return deployment.create_caller((*DEFAULT_SCOPES, "admin"))


@pytest.fixture
def enrich(caller, runtime):
    def enrich_rows(rows, order=HUNTER_FIRST, fields=("work_email",), subject="people", **options):
        run_id = caller.admit_run(runtime, rows, subject, order=order, fields=list(fields), **options)
        return caller.finish(run_id)[1]

    return enrich_rows


@pytest.fixture
def create_person(picker):
    def create(known_by=FINDERS, *, is_outdated=False, **facts):
        person = picker.pick_person(known_by, **{"is_greylisted": False, "is_email_guessed": False} | facts)
        outdated = ".".join(reversed(person.work_email.partition("@")[0].split(".")))
        address = f"{outdated}@{person.employer_domain}" if is_outdated else None
        return picker.sandbox.set_person(person.index, outdated_email=address)

    return create


def get_verdict(item, field="work_email"):
    value = item["values"].get(field)
    return value and (value["address"], value["deliverability"], value["verified_by"])


def list_charged_vendors(sandbox):
    return [charge.vendor for charge in sandbox.bill().charges]


def test_a_verified_address_is_filled_and_identifies_the_person(enrich, create_person, caller, sandbox):
    person = create_person()
    [item] = enrich([build_name_row(person)], [*HUNTER_ONLY, "hunter.person"], ["work_email", "title"])
    assert get_verdict(item) == (person.work_email, "deliverable", "millionverifier.verify")
    assert (item["state"], item["sources"]["work_email"]) == ("complete", "hunter.email")
    assert item["values"]["work_email"]["status"] == "valid"
    [(run_id,)] = caller.run_sql("SELECT id FROM runs WHERE tenant = :tenant")
    report = caller.http.get(f"/v1/runs/{run_id}/report").json()
    assert (report["usable_emails"], report["cost_per_usable_email_usd"]) == (1, "0.0284")
    assert enrich([build_email_row(person)])[0]["entity"] == item["entity"]
    assert list_charged_vendors(sandbox) == ["hunter", "millionverifier", "hunter"]
    assert_ledger_equals_bill(
        caller,
        sandbox,
        *(run_id for (run_id,) in caller.run_sql("SELECT id FROM runs WHERE tenant = :tenant")),
    )


def test_a_dead_address_is_verified_once_and_never_shown(enrich, create_person, sandbox):
    replaced, unresolved = (
        create_person(is_outdated=True),
        create_person(("hunter", "apollo"), is_outdated=True),
    )
    items = enrich([build_name_row(replaced), build_name_row(unresolved)])
    assert get_verdict(items[0]) == (replaced.work_email, "deliverable", "prospeo.email")
    assert (get_email_state(items[1]), items[1]["values"]) == (("not_found", "undeliverable"), {})
    checked = sorted(charge.question for charge in sandbox.bill("millionverifier").charges)
    assert checked == sorted([replaced.outdated_email, unresolved.outdated_email])


def test_agreeing_finders_stay_unverified_until_a_verifier_is_added(enrich, create_person, sandbox):
    person = create_person()
    [item] = enrich([build_name_row(person)], ["hunter.email", "apollo.person"])
    assert (get_email_state(item), get_verdict(item)) == (
        ("unverified", "not_verified"),
        (person.work_email, "unknown", None),
    )
    [item] = enrich([build_name_row(person)], ["hunter.email", "zerobounce.verify"])
    assert get_verdict(item) == (person.work_email, "deliverable", "zerobounce.verify")
    [item] = enrich([build_email_row(person)], VERIFIERS, ["email_check"])
    assert get_verdict(item, "email_check") == (person.work_email, "deliverable", "zerobounce.verify")
    assert list_charged_vendors(sandbox) == ["hunter", "apollo", "zerobounce"]


def test_a_catch_all_domain_is_paid_for_once(enrich, create_person, sandbox):
    first = create_person(("hunter", "apollo"), email_status="CATCH_ALL")
    domain = first.employer_domain
    colleagues = [
        create_person(
            employer_domain=domain,
            work_email=f"{name}.pell@{domain}",
            first_name=name.title(),
            last_name="Pell",
        )
        for name in ("ada", "bo", "cy")
    ]
    items = enrich(
        [build_name_row(it) for it in (first, *colleagues[:2])], ["hunter.email", "apollo.person", *VERIFIERS]
    )
    assert [get_email_state(item) for item in items] == [
        ("unverified", "catch_all"),
        *[("not_found", "catch_all")] * 2,
    ]
    [item] = enrich([build_email_row(colleagues[2])], VERIFIERS, ["email_check"])
    assert get_verdict(item, "email_check") == (colleagues[2].work_email, "risky", "hunter.email")
    assert sandbox.tally().requests == 1
    assert list_outcomes(enrich([build_name_row(colleagues[2])])[0]) == [("prospeo.email", "accepted")]


def test_a_guess_on_a_catch_all_domain_is_dropped(enrich, create_person):
    [item] = enrich(
        [build_name_row(create_person(email_status="CATCH_ALL", is_email_guessed=True))], HUNTER_ONLY
    )
    assert (item["values"], item["attempts"][0]["detail"]) == ({}, "catch_all_guess")


def test_the_rows_own_address_is_kept_if_good_and_replaced_if_dead(enrich, create_person, caller, sandbox):
    good, dead, unknown = (
        create_person(),
        create_person(is_outdated=True),
        create_person((), is_greylisted=True),
    )
    rows = [
        build_email_row(good),
        {"email": dead.outdated_email, **build_name_row(dead)},
        build_email_row(unknown),
        build_name_row(unknown),
    ]
    items = enrich(rows, ["prospeo.email", *VERIFIERS], ["email_check", "work_email"])
    assert [(it["field_states"]["email_check"], it["reasons"].get("email_check")) for it in items] == [
        ("filled", None),
        ("unverified", "undeliverable"),
        ("unverified", "not_verified"),
        ("skipped", "missing_input"),
    ]
    assert [item["values"]["work_email"]["address"] for item in items[:2]] == [
        good.work_email,
        dead.work_email,
    ]
    assert [item["cost_usd"] for item in items] == ["0.0039", "0.0284", "0.00", "0.00"]
    assert caller.http.get(f"/v1/entities/{items[0]['entity']}").json()["values"] == {}


def test_a_verifiers_dead_verdict_overrides_a_finders_cached_result(enrich, create_person, sandbox):
    person = create_person()
    enrich([build_name_row(person)], ["prospeo.email"])
    sandbox.set_person(person.index, email_status="INVALID")
    enrich([build_email_row(person)], VERIFIERS, ["email_check"])
    [item] = enrich([build_name_row(person)], ["prospeo.email"])
    assert (get_email_state(item), item["values"]) == (("not_found", "undeliverable"), {})


def test_a_used_up_daily_quota_moves_on_to_the_next_source(enrich, create_person, sandbox):
    people = [create_person() for _ in range(3)]
    sandbox.configure("prospeo", rate_limits=[(1, 86_400)])
    items = enrich([build_name_row(it) for it in people], ["prospeo.email", *HUNTER_ONLY])
    assert sorted(item["sources"]["work_email"] for item in items) == ["hunter.email"] * 2 + ["prospeo.email"]


def test_a_failing_verifier_is_replaced_by_the_next(enrich, create_person, sandbox):
    person = create_person()
    sandbox.fault("millionverifier", "no_credits")
    sandbox.fault("zerobounce", "bad_key")
    [item] = enrich([build_name_row(person)], HUNTER_ONLY)
    assert get_verdict(item) == (person.work_email, "deliverable", "hunter.verify")
    assert [outcome for _, outcome in list_outcomes(item)] == [
        "accepted",
        "out_of_credits",
        "unauthorized",
        "accepted",
    ]


def test_a_bounced_address_is_not_offered_again(enrich, create_person, deployment, caller, sandbox, tmp_path):
    person = create_person()
    enrich([build_name_row(person) | {"ref": "a"}], ["prospeo.email"])
    caller.http.post(
        "/v1/people/records", json={"items": [build_name_row(person) | {"ref": "a"}]}
    ).raise_for_status()
    caller.run_sql("UPDATE records SET due_at = NULL WHERE tenant = :tenant")
    receipt = caller.http.post("/v1/people/bounces", json={"addresses": [person.work_email.upper(), "n/a"]})
    assert receipt.json() == {"recorded": 1, "removed": 1, "records_due": 1, "invalid": [1]}
    assert caller.run_sql("SELECT due_at <= now() FROM records WHERE tenant = :tenant") == [(True,)]
    usable = "SELECT sum(answers) FROM yields WHERE tenant = :tenant AND 'work_email' = ANY(fields)"
    assert caller.run_sql(usable) == [(pytest.approx(0, abs=1e-6),)]

    [item] = enrich([build_name_row(person)])
    assert (get_email_state(item), item["values"]) == (("not_found", "undeliverable"), {})
    [item] = enrich([build_email_row(person)], VERIFIERS, ["email_check"])
    assert get_verdict(item, "email_check") == (person.work_email, "undeliverable", "bounce")
    assert sandbox.requests("millionverifier") == []

    (path := tmp_path / "bounces.csv").write_text(
        f"Email,Reason\n{person.work_email},550\nbo.pell@vale.example,550\n"
    )
    result = invoke_cli(deployment.env, "bounces", "import", str(path), "--tenant", caller.tenant.name)
    assert (result.exit_code, "1 new bounce" in result.output) == (0, True), result.output


def test_erasure_removes_verdicts_and_bounces(enrich, create_person, caller):
    person = create_person(is_outdated=True)
    enrich([build_name_row(person)])
    enrich([build_email_row(person)], VERIFIERS, ["email_check"])
    caller.http.post("/v1/people/bounces", json={"addresses": [person.work_email]}).raise_for_status()
    caller.http.post("/v1/people/erase", json={"person": build_email_row(person)}).raise_for_status()
    cached = caller.run_sql("SELECT CAST(candidates AS text) FROM answers WHERE tenant = :tenant")
    assert person.last_name.lower() not in str(cached).lower()
    assert caller.run_sql("SELECT FROM bounces WHERE tenant = :tenant") == []


def test_an_opt_out_at_the_verifier_hides_the_person(enrich, create_person):
    [item] = enrich([build_email_row(create_person(opted_out=True))], ["hunter.verify"], ["email_check"])
    assert (item["values"], item["reasons"]) == ({}, {"email_check": "opted_out"})


def test_the_estimate_includes_verification_and_brackets_the_cost(
    enrich, create_person, caller, runtime, sandbox
):
    rows = [build_name_row(create_person(is_outdated=index == 0)) for index in range(3)]
    request = parse_request("people", {"items": rows, "fields": ["work_email"], "order": "cheapest"})
    before = estimate_request(runtime, caller.tenant, request)
    assert before.sources.index("prospeo.email") < before.sources.index("hunter.email")
    assert {vendor.vendor for vendor in before.vendors if vendor.expected_usd} >= {
        "prospeo",
        "millionverifier",
    }
    enrich(rows, "cheapest")
    assert 0 < sandbox.bill().micros <= before.cost.greatest_usd * 10**6
    assert estimate_request(runtime, caller.tenant, request).cost.greatest_usd == 0


def test_apollo_supplies_companies_and_profiles(enrich, create_person, picker):
    company, person = picker.pick_company({"apollo"}), create_person()
    fields = ["name", "industry", "location", "employee_range", "revenue_range"]
    [item] = enrich([{"domain": company.domain}], "default", fields, "company")
    assert (item["state"], company.wrong_fields(item["values"])) == ("complete", [])
    [item] = enrich(
        [build_name_row(person)], ["apollo.person"], ["title", "employer", "location", "linkedin_url"]
    )
    assert (item["state"], person.wrong_fields(item["values"])) == ("complete", [])


def test_a_configured_daily_limit_is_not_waited_for():
    limits = [(5, 1), (2000, 86_400)]
    assert [is_daily_quota_reached(limits, wait_s) for wait_s in (0.2, 40_000)] == [False, True]
    assert not is_daily_quota_reached([(100, 3600)], 3000)


def test_the_doctor_checks_each_vendors_key(runtime, sandbox):
    sandbox.fault("zerobounce", "bad_key")
    sandbox.configure("prospeo", credits=1234)
    results = {it.topic: it.detail for it in vendor_checks.check_keys(runtime, has_redis=False)}
    assert "unauthorized" in results["zerobounce"]
    assert "1,234" in results["prospeo"]
    assert all("The key works" in results[vendor] for vendor in ("apollo", "millionverifier"))
