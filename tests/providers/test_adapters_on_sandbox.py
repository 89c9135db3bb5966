"""The adapters and the sandbox are each written from the vendors' contracts, so they must agree."""

import asyncio
from collections import Counter

import pytest

from enrich.rules.fields import filter_optional_fields
from enrich.rules.identity.acceptance import evaluate_candidates
from enrich.subjects import SUBJECTS
from providers.base import DirectEndpoint, Job, Reply
from providers.registry import SOURCES
from providers.sandbox.options import VENDORS
from providers.sandbox.server import running_sandbox
from providers.vendor_client import VendorClient

SIZE = 120
INPUT_CASES = [
    (source, input_spec)
    for source in {s.endpoint: s for s in SOURCES.values() if s.endpoint.vendor.name in VENDORS}.values()
    for input_spec in source.endpoint.inputs
]
PRIMARY_INPUT_CASES = [
    (source, input_spec) for source, input_spec in INPUT_CASES if input_spec == source.endpoint.inputs[0]
]


def format_test_id(value):
    return getattr(value, "name", None) or "+".join(value.required)


@pytest.fixture(scope="module")
def server():
    with running_sandbox() as control:
        yield control


@pytest.fixture
def account(server, monkeypatch):
    with server.account() as control:
        for variable, value in control.environment().items():
            monkeypatch.setenv(variable, value)
        yield control


async def fetch_results(endpoint, http, lookups):
    if isinstance(endpoint, DirectEndpoint):
        return await endpoint.ask(http, lookups)
    submitted = await endpoint.submit(http, Job("token", lookups), None)
    if isinstance(submitted, Reply):
        return [submitted] * len(lookups)
    while (status := await endpoint.poll(http, Job("token", lookups, submitted))).replies is None:  # noqa: ASYNC110
        await asyncio.sleep(0.02)
    return status.replies


def send_lookups(source, lookups):
    endpoint, size = source.endpoint(source.endpoint.vendor.load_settings()), source.endpoint.batch_size

    async def run_scenario():
        async with VendorClient() as http:
            batches = (lookups[start : start + size] for start in range(0, len(lookups), size))
            return await asyncio.gather(*(fetch_results(endpoint, http, batch) for batch in batches))

    return [reply for batch in asyncio.run(run_scenario()) for reply in batch]


def list_entity_inputs(server, source, size):
    """Each entity, with all its true inputs."""
    if source.subject == "people":
        return [
            (person, build_person_inputs(person)) for person in map(server.population.person, range(size))
        ]
    companies = [server.population.company(index) for index in range(size)]
    matches = send_lookups(SOURCES["explorium.match"], [{"domain": company.domain} for company in companies])
    return [
        (company, company.values | (match.candidates[0].clues if match.candidates else {}))
        for company, match in zip(companies, matches, strict=True)
    ]


def build_person_inputs(person):
    return {
        "email": person.work_email,
        "linkedin_url": person.linkedin_url,
        "first_name": person.first_name,
        "last_name": person.last_name,
        "company_domain": person.employer_domain,
        "company_name": person.employer,
    }


def list_valid_lookups(server, source, input_spec, size):
    return [
        (entity, {input_name: inputs[input_name] for input_name in input_spec.required + input_spec.optional})
        for entity, inputs in list_entity_inputs(server, source, size)
        if all(map(inputs.get, input_spec.required))
    ]


def get_spend(account, source):
    return account.bill(source.endpoint.vendor.name).micros


@pytest.mark.parametrize(("source", "input_spec"), INPUT_CASES, ids=format_test_id)
def test_accepted_values_are_true_and_costs_equal_the_bill(server, account, source, input_spec):
    lookups = list_valid_lookups(server, source, input_spec, SIZE)
    account.reset()
    replies = send_lookups(source, [lookup for _, lookup in lookups])
    outcomes = Counter()
    for (entity, lookup), reply in zip(lookups, replies, strict=True):
        known = {"domain": entity.domain} if "explorium_id" in lookup else lookup
        decision = evaluate_candidates(SUBJECTS[source.subject], known, reply.candidates)
        outcomes[reply.failure or decision.outcome] += 1
        # A single candidate cannot show that a name is ambiguous.
        if decision.candidate and not ("name" in lookup and entity.namesake is not None):
            assert not entity.wrong_fields(decision.candidate.values), decision.candidate
    assert outcomes.keys() <= {"accepted", "no_match", "rejected", "ambiguous", "opted_out"}
    assert outcomes["accepted"] > len(lookups) * 0.4
    assert sum(reply.cost for reply in replies) == get_spend(account, source)


@pytest.mark.parametrize(("source", "input_spec"), PRIMARY_INPUT_CASES, ids=format_test_id)
def test_faults_are_read_as_the_sandbox_means_them(server, account, source, input_spec):
    vendor = source.endpoint.vendor.name
    known = [
        lookup
        for entity, lookup in list_valid_lookups(server, source, input_spec, 30)
        if vendor in entity.known_by
    ]
    size = source.endpoint.batch_size
    faults = {
        "bad_key": {"unauthorized"},
        "no_credits": {"out_of_credits"},
        "throttled": {"throttled"},
        "error_500": {"unavailable", "unknown"},
        "html_error": {"unavailable", "unknown"},
        "html_200": {"unknown"},
        "malformed_200": {"unknown"},
        "reset": {"unknown"},
    }
    for kind, failures in faults.items():
        account.reset()
        account.fault(vendor, kind)
        # Several requests, because the sandbox takes turns among a vendor's forms of one refusal.
        replies = send_lookups(source, known[:1] * 4 if size == 1 else known[:4])
        assert {reply.failure for reply in replies} <= failures, kind
        if "unknown" not in failures:
            assert sum(reply.cost for reply in replies) == get_spend(account, source) == 0, kind


@pytest.mark.parametrize(("source", "input_spec"), PRIMARY_INPUT_CASES, ids=format_test_id)
def test_renamed_keys_fail_and_a_higher_price_is_reported(server, account, source, input_spec):
    vendor = source.endpoint.vendor.name
    known = [
        lookup
        for entity, lookup in list_valid_lookups(server, source, input_spec, 200)
        if entity.plain
        and (not entity.is_greylisted if "email_check" in source.supplies else vendor in entity.known_by)
    ]
    account.reset()
    account.configure(vendor, price_factor=150)
    (reply,) = send_lookups(source, known[:1])
    price = source.endpoint(source.endpoint.vendor.load_settings()).price
    assert get_spend(account, source) == 150 * price
    assert reply.cost == price * (150 if source.endpoint.reports_cost else 1)
    account.fault(vendor, "renamed_keys")
    assert [reply.failure for reply in send_lookups(source, known[1:2])] == ["unknown"]


def test_exa_quirks_give_no_wrong_company_or_size(account):
    def evaluate_lookup(lookup, **facts):
        account.set_company(company.index, **facts)
        (reply,) = send_lookups(SOURCES["exa.resolve"], [lookup])
        return evaluate_candidates(SUBJECTS["company"], lookup, reply.candidates)

    company = next(each for each in account.population.companies() if each.plain)
    by_domain = {"domain": company.domain}
    assert evaluate_lookup(by_domain, quirk="showcase_page", known_by=[]).detail == "showcase_page"
    assert evaluate_lookup(by_domain, known_by=["exa"]).candidate.values["name"] == company.name
    assert evaluate_lookup({"name": company.subsidiary_name}, quirk="subsidiary_alias").outcome == "rejected"
    decision = evaluate_lookup(by_domain, quirk="low_headcount", employees=600)
    assert decision.candidate.values["employee_range"] == "501-1000"


@pytest.mark.parametrize("name", ["explorium.match", "hunter.company", "fullenrich.email"])
def test_balance(account, name):
    kind = SOURCES[name].endpoint
    account.configure(kind.vendor.name, credits=12)

    async def run_scenario():
        async with VendorClient() as http:
            return await kind(kind.vendor.load_settings()).balance(http)

    assert asyncio.run(run_scenario()).credits == 12


@pytest.mark.parametrize(("source", "input_spec"), PRIMARY_INPUT_CASES, ids=format_test_id)
def test_an_endpoints_sources_list_the_optional_fields_that_it_returns(server, account, source, input_spec):
    replies = send_lookups(
        source, [lookup for _, lookup in list_valid_lookups(server, source, input_spec, 60)]
    )
    returned = {name for reply in replies for candidate in reply.candidates for name in candidate.values}
    listed = {name for it in SOURCES.values() if it.endpoint is source.endpoint for name in it.supplies}
    assert filter_optional_fields(source.subject, returned) == filter_optional_fields(source.subject, listed)
