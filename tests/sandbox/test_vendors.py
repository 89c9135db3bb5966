"""Explorium, Exa, Parallel and Hunter: what each sends, refuses and charges."""

from itertools import islice

import pytest

from tests.support.vendors import sandbox_wire
from tests.support.vendors.sandbox_wire import TASK_SPEC, check_against_spec

sandbox_server, wire = sandbox_wire.sandbox_server, sandbox_wire.wire


def find_namesakes(wire, *, same_country):
    pairs = (
        (one, wire.population.company(one.namesake)) for one in wire.population.companies() if one.namesake
    )
    return next(pair for pair in pairs if (pair[0].country == pair[1].country) == same_country)


def list_ids(response):
    return [row["business_id"] for row in response.json()["matched_businesses"]]


def list_homepages(response):
    return [result["text"].partition("Homepage: ")[2].split()[0] for result in response.json()["results"]]


def test_explorium_matches_in_order_and_charges_for_matches_only(wire):
    company, unknown = wire.company, wire.population.unknown_company(0)
    response = wire.match(
        {"name": company.legal_name.upper()},
        {"name": unknown.name},
        {"name": unknown.name, "domain": company.domain},
        {"name": company.name, "domain": unknown.domain},
        {"url": f"https://www.{company.domain}/about"},
        {"linkedin_url": company.linkedin_url},
        {},
    )
    uid = company.uid
    assert list_ids(response) == [uid, None, uid, None, uid, uid, None]
    assert "error_type" in response.json()["matched_businesses"][-1]
    assert response.json()["credit_usage"]["total_credits"] == 4
    assert wire.control.bill().micros == 4 * 40_000


def test_explorium_takes_one_namesake_blindly(wire):
    one, other = find_namesakes(wire, same_country=False)
    (uid,) = list_ids(wire.match({"name": one.name}))
    assert uid in (one.uid, other.uid)
    assert list_ids(wire.match({"domain": one.domain}, {"domain": other.domain})) == [one.uid, other.uid]


def test_explorium_records_are_unordered_lowercase_and_charged_only_when_found(wire):
    korean = wire.control.set_company(wire.company.index, country="KR", gaps={"explorium.logo"})
    business_ids = [korean.uid, *(company.uid for company in wire.list_plain_companies(9)[1:])]
    body = wire.enrich(*business_ids, *(digit * 32 for digit in "0123")).json()
    records = {row["business_id"]: row["data"] for row in body["data"] if row.get("data")}
    assert list(records) != business_ids
    assert set(records) == set(business_ids)
    assert records[korean.uid]["country_name"] == "korea, republic of"
    assert records[korean.uid]["business_logo"] is None
    assert records[korean.uid]["number_of_employees_range"] == korean.employee_range
    assert body["credit_usage"]["total_credits"] == len(wire.control.bill().charges) == 9


def test_explorium_refuses_a_bad_request_whole_and_for_free(wire):
    uid = wire.company.uid
    for response, location in [
        (wire.enrich(uid, None), ["business_ids", 1]),
        (wire.enrich(uid.upper()), ["business_ids", 0]),
        (wire.enrich(*[uid] * 51), ["business_ids"]),
        (wire.enrich(uid, extra=1), ["extra"]),
        (wire.match(), ["businesses_to_match"]),
        (wire.match({"name": "x" * 257}), ["businesses_to_match", 0, "name"]),
    ]:
        assert (response.status_code, response.json()["detail"][0]["loc"]) == (422, ["body", *location])
    assert wire.control.bill().micros == 0


def test_explorium_reports_its_cost_only_on_request(wire):
    del wire.http.headers["credit-usage"]
    assert "credit_usage" not in wire.send_paid_request("explorium").json()


def test_explorium_replies_fit_its_spec(wire):
    uids = [company.uid for company in islice(wire.population.companies(), 200)]
    bulk = "/v1/businesses/firmographics/bulk_enrich"
    for path, response in [
        ("/v1/businesses/match", wire.match({"name": wire.company.name}, {"name": "Nobody"}, {})),
        *((bulk, wire.enrich(*uids[at : at + 50])) for at in range(0, 200, 50)),
        (bulk, wire.enrich(None)),
        ("/v1/credits", wire.http.get("/explorium/v1/credits")),
    ]:
        check_against_spec("explorium-openapi.json", path, response, nulls=False)


def test_exa_returns_both_namesakes_among_wrong_companies(wire):
    one, other = find_namesakes(wire, same_country=True)
    found = list_homepages(wire.search(f"{one.name} company, {one.country_name}"))
    assert len(set(found)) == 5
    assert {one.domain, other.domain} < set(found)
    assert list_homepages(wire.search(one.domain, includeDomains=[one.domain])) == [one.domain]


def test_exa_does_not_always_put_the_right_company_first(wire):
    ranks = {list_homepages(wire.search(one.name)).index(one.domain) for one in wire.list_plain_companies(20)}
    assert ranks == {0, 1}


def test_exa_charges_for_the_nearest_companies_when_it_lacks_the_right_one(wire):
    company = wire.control.set_company(wire.company.index, known_by=[])
    response = wire.search(company.name)
    assert len(list_homepages(response)) == 5
    assert company.domain not in list_homepages(response)
    assert response.json()["costDollars"]["total"] == 0.007
    assert [(charge.entity, charge.micros) for charge in wire.control.bill().charges] == [(company.key, 7000)]


def test_exa_responds_to_an_unknown_domain_with_nothing_or_with_a_notice(wire):
    domains = [wire.population.unknown_company(number).domain for number in range(10)]
    bodies = [wire.search(domain, includeDomains=[domain]).json() for domain in domains]
    assert {(bool(body["results"]), "notices" in body) for body in bodies} == {(False, False), (True, True)}


@pytest.mark.parametrize(
    ("quirk", "url"),
    [("linkedin_as_url", "https://www.linkedin.com/company/"), ("library_url", "https://exa.ai/")],
)
def test_exa_can_give_a_directory_as_the_url(wire, quirk, url):
    company = wire.control.set_company(wire.company.index, quirk=quirk)
    response = wire.search(company.domain, includeDomains=[company.domain])
    assert response.json()["results"][0]["url"].startswith(url)
    assert list_homepages(response) == [company.domain]


def test_exa_has_the_documented_traps(wire):
    name = wire.company.name
    assert "text" not in wire.search(name, contents=None, text=True).json()["results"][0]
    assert len(wire.search(name, contents={"text": {"maxCharacters": 9}}).json()["results"][0]["text"]) == 9
    assert "entities" not in wire.search(name, category="companies").json()["results"][0]
    assert wire.search(name, numResults=12, type="lite").json()["costDollars"]["total"] == 0.006
    for refused in (
        {"startPublishedDate": "2026-01-01"},
        {"numResults": 101},
        {"excludeDomains": ["a.example"]},
    ):
        assert wire.search(name, **refused).status_code == 400
    assert wire.control.bill().micros == 3 * 7000 + 6000


def test_exa_replies_fit_its_spec(wire):
    check_against_spec("exa-openapi.json", "/search", wire.search(wire.company.name, numResults=100))


def test_parallel_charges_when_the_run_completes(wire):
    wire.control.hold("parallel", "jobs")
    created = wire.create_run({"company_name": wire.company.name}, metadata={"attempt": "a1"})
    assert (created.status_code, created.json()["metadata"]) == (202, {"attempt": "a1"})
    assert wire.get_run_status(created).json()["is_active"] is True
    assert wire.get_run_result(created, timeout=0).status_code == 408
    assert wire.control.bill().micros == 0
    wire.control.release()
    output = wire.get_run_result(created).json()["output"]
    assert output["content"] == {"domain": wire.company.domain, "linkedin_url": wire.company.linkedin_url}
    assert wire.company.name in output["basis"][0]["citations"][0]["title"]
    assert wire.control.bill().micros == 5000


def test_parallel_distinguishes_namesakes_only_by_an_input(wire):
    def domain(inputs, **more):
        return wire.get_run_result(wire.create_run(inputs, **more)).json()["output"]["content"]["domain"]

    _, one = find_namesakes(wire, same_country=False)
    wire.control.set_company(one.index, quirk=None)
    assert domain({"name": one.name}) is None
    assert domain({"name": one.name, "country": one.country_name}) == one.domain
    assert domain({"name": one.name}, advanced_settings={"location": one.country.lower()}) == one.domain
    assert domain(f"{one.name} ({one.domain})") == one.domain
    namesake, _ = find_namesakes(wire, same_country=True)
    assert domain({"name": namesake.name, "country": namesake.country}) is None
    assert wire.control.bill().micros == 5 * 5000


def test_a_failed_parallel_run_is_free_and_has_no_result(wire):
    wire.control.fault("parallel", "job_fails")
    created = wire.send_paid_request("parallel")
    assert wire.get_run_status(created).json()["status"] == "failed"
    assert wire.get_run_result(created).status_code == 404
    assert wire.control.bill().micros == 0


def test_a_running_parallel_task_reserves_credit(wire):
    wire.control.configure("parallel", credits=1, job_s=600)
    assert [wire.send_paid_request("parallel").status_code for _ in range(2)] == [202, 402]


def test_parallel_refuses_bad_tasks(wire):
    def spec(**changes):
        return {"output_schema": {"json_schema": {**TASK_SPEC["output_schema"]["json_schema"], **changes}}}

    assert wire.create_run("x", processor="huge").status_code == 403
    for refused in (
        {"task_spec": spec(required=["domain"])},
        {"task_spec": spec(properties={"domain": {"type": "string", "format": "hostname"}})},
        {"metadata": {"k" * 17: "v"}},
        {"input": None},
        {"input": "x" * 25_000},
    ):
        assert wire.create_run("x", **refused).status_code == 422


def test_parallel_replies_fit_its_spec(wire):
    found, missed = wire.send_paid_request("parallel"), wire.create_run("Nobody", task_spec=None)
    wire.control.fault("parallel", "job_fails")
    failed = wire.send_paid_request("parallel")
    for path, response in [
        ("", found),
        ("", wire.create_run(None)),
        *(("/{run_id}", wire.get_run_status(run)) for run in (found, failed)),
        *(("/{run_id}/result", wire.get_run_result(run)) for run in (found, missed, failed)),
    ]:
        check_against_spec("parallel-openapi.json", f"/v1/tasks/runs{path}", response)


def test_hunter_charges_for_a_complete_company_once(wire):
    first, again = wire.send_paid_request("hunter"), wire.send_paid_request("hunter")
    assert first.json()["data"]["linkedin"]["handle"] == f"company/{wire.company.linkedin_slug}"
    assert [reply.headers["X-Credits-Used"] for reply in (first, again)] == ["0.2", "0"]
    assert wire.control.bill().micros == 4900
    assert [request.entities for request in wire.control.requests()] == [[wire.company.key]] * 2


def test_hunter_gives_partial_records_and_misses_for_free(wire):
    company = wire.control.set_company(wire.company.index, gaps={"hunter.employee_range"})
    assert wire.find_company(company.domain).json()["data"]["metrics"]["employees"] is None
    assert wire.find_company("nobody.example").json()["errors"][0]["code"] == 404
    assert wire.find_company(f"https://{company.domain}").status_code == 400
    assert wire.control.bill().micros == 0


def test_hunter_has_its_own_size_bands(wire):
    company = wire.control.set_company(wire.company.index, employees=220, quirk="no_headcount")
    metrics = wire.find_company(company.domain).json()["data"]["metrics"]
    assert metrics["employees"] == "51-250"
    assert "employeesCount" not in metrics


def test_hunter_usually_omits_the_head_count_avatar_and_bio(wire):
    companies = [
        wire.find_company(each.domain).json()["data"] for each in islice(wire.population.companies(), 60)
    ]
    assert 0 < sum("employeesCount" in each["metrics"] for each in companies) < 24
    emails = [each.work_email for each in wire.population.people() if each.work_email and not each.opted_out]
    people = [wire.find_person(email=email).json()["data"] for email in emails[:60]]
    for key in ("avatar", "bio"):
        assert 0 < sum(bool(person[key]) for person in people) < 24


def test_hunter_finds_a_person_by_either_email_or_by_handle_which_wins(wire):
    person, other = wire.list_plain_people(2)
    person = wire.control.set_person(person.index, personal_email="someone@mail.example")
    for query in (
        {"email": person.work_email.upper()},
        {"email": person.personal_email},
        {"linkedin_handle": person.linkedin_slug, "email": other.work_email},
    ):
        data = wire.find_person(**query).json()["data"]
        assert (data["name"]["fullName"], data["linkedin"]["handle"]) == (
            person.full_name,
            person.linkedin_slug,
        )
    assert wire.control.bill().micros == 3 * 4900


def test_hunter_misses_a_person_in_three_ways(wire):
    empty = wire.find_person(email=f"nobody@{wire.company.domain}").json()["data"]
    assert (empty["name"]["fullName"], empty["employment"]["name"]) == (None, wire.company.name)
    assert wire.find_person(email="nobody@nowhere.example").status_code == 404
    person = wire.control.set_person(wire.person.index, opted_out=True)
    claimed = wire.find_person(email=person.work_email)
    assert (claimed.status_code, claimed.json()["errors"][0]["id"]) == (451, "claimed_email")
    assert wire.find_person().status_code == wire.find_person(email="nobody").status_code == 400
    assert wire.control.bill().micros == 0


def test_a_wrong_entity_is_another_company_at_every_vendor(wire):
    company = wire.company
    for vendor in ("explorium", "exa", "parallel", "hunter"):
        wire.control.fault(vendor, "wrong_entity")
    assert list_ids(wire.send_paid_request("explorium")) not in ([company.uid], [None])
    assert company.domain not in wire.enrich(company.uid).json()["data"][0]["data"]["website"]
    assert company.domain not in list_homepages(wire.search(company.domain, includeDomains=[company.domain]))
    assert wire.get_run_result(wire.send_paid_request("parallel")).json()["output"]["content"][
        "domain"
    ] not in (
        company.domain,
        None,
    )
    assert wire.send_paid_request("hunter").json()["data"]["domain"] != company.domain
    assert (
        wire.find_person(email=wire.person.work_email).json()["data"]["name"]["fullName"]
        != wire.person.full_name
    )
    assert {charge.entity for charge in wire.control.bill().charges} == {company.key, wire.person.key}
