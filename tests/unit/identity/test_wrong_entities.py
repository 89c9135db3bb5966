"""One entity's facts must not be stored on another, from lookup results to the item's result."""

import pytest

from enrich.answers import Candidate
from enrich.rules.facts.entity_merge import EntityBatch
from enrich.rules.facts.targets import Policy, RunItem, plan_targets
from enrich.rules.identity.item_inputs import build_request_item, parse_request_item
from enrich.rules.identity.resolution import resolve_identity
from enrich.rules.runs.item_results import build_written_result
from enrich.rules.waterfall.lookup_cache import LookupResult, build_entity_ref
from enrich.rules.waterfall.state_machine import ItemWaterfall
from enrich.rules.waterfall.steps import Step
from enrich.subjects import SUBJECTS
from providers.registry import SOURCES

NOW, SALT = 1_800_000_000.0, b"salt"
WINDOWS = dict.fromkeys(("identity", "firmographics", "profile", "email"), 1e6)


def build_steps(source_names):
    return [
        Step(
            it.name,
            it.endpoint.name,
            it.endpoint.inputs,
            it.supplies,
            it.needs,
            it.only_on_request,
            sees_namesakes=it.endpoint.sees_namesakes,
        )
        for it in map(SOURCES.get, source_names)
    ]


class FakePipeline:
    """A store, and vendors that reply by endpoint and by the lookup's first input."""

    def __init__(self, subject, sources, results):
        self.subject, self.sources, self.answers = subject, sources, results
        self.owners, self.records, self.cache, self.calls = {}, {}, {}, []

    def run(self, fields, *rows, now=NOW, refresh="missing"):
        policy = Policy(self.subject, tuple(fields), refresh, WINDOWS, now, fields_were_named=True)
        store = EntityBatch(policy, SALT, self.owners, self.records)
        items = []
        for position, identity in enumerate(resolve_identity(self.subject, row) for row in rows):
            ref = build_entity_ref(SALT, policy.subject, identity.key)
            self.owners.setdefault(ref, ref)
            items.append(RunItem(position, ref, identity.clues, stored=store.get_state(ref)))
        waterfall_results = [self._run_waterfall(policy, item) for item in items]
        self.waterfall_results = waterfall_results
        for item, waterfall_result in zip(items, waterfall_results, strict=True):
            if waterfall_result.changes_entity:
                store.write_result(item, waterfall_result)
        self.owners |= {ref: store.get_entity_ref(ref) for ref in self.owners}
        return [
            build_written_result(
                policy, item, waterfall_result, store.get_written_record(item, waterfall_result)
            )
            for item, waterfall_result in zip(items, waterfall_results, strict=True)
        ]

    def get_record(self, row):
        subject = SUBJECTS[self.subject]
        return self.records.get(
            self.owners.get(build_entity_ref(SALT, subject, resolve_identity(self.subject, row).key))
        )

    def _run_waterfall(self, policy, item):
        steps = build_steps(self.sources)
        planned = plan_targets(policy, item)
        waterfall = ItemWaterfall(policy, steps, item, planned.targets if planned.needs_sources else ())
        while next_lookup := waterfall.next_lookup:
            lookup_value = next(iter(next_lookup.inputs.values()))
            key = next_lookup.step.endpoint, lookup_value
            is_paid = not (
                key in self.cache and self.cache[key].is_valid_at(next_lookup.max_age_s, policy.evaluated_at)
            )
            if is_paid:
                vendor = next_lookup.step.name.partition(".")[0]
                self.calls.append((vendor, lookup_value))
                self.cache[key] = LookupResult(
                    tuple(self.answers.get((vendor, lookup_value), ())), policy.evaluated_at
                )
            waterfall.apply_result(self.cache[key], is_paid=is_paid)
        for cache_entry in waterfall.secondary_cache_entries:
            self.cache.setdefault((cache_entry.endpoint, *cache_entry.lookup.values()), cache_entry.result)
        return waterfall.build_result()


def build_linkedin_url(slug):
    return f"https://www.linkedin.com/company/{slug}"


def build_company(name, domain=None, slug=None, **values):
    inputs = {
        kind: it
        for kind, it in (("domain", domain), ("linkedin_url", slug and build_linkedin_url(slug)))
        if it
    }
    return Candidate({"name": name, **inputs, **values}, inputs, (name,))


def build_id_match(explorium_id):
    return [Candidate(clues={"explorium_id": explorium_id}, echoed=True)]


EXA = ["exa.resolve", "exa.firmographics"]
PARENT = build_company("Zeta Holding", "zeta.com", "zeta", industry="Holding", country="DE")
CHILD = build_company("Alpha Labs", "zeta.com", "alpha", industry="Labs", country="FR")
JOHN = Candidate(
    {"full_name": "John Pell", "title": "Chair"},
    {"email": "jpell@pell.com", "full_name": "John Pell"},
    ("John Pell",),
    echoed=True,
)


def test_a_colleagues_address_is_taken_back_once_its_profile_has_another_name():
    address = Candidate(
        {"work_email": {"address": "jpell@pell.com", "status": "DELIVERABLE"}},
        {"email": "jpell@pell.com"},
        echoed=True,
    )
    results = {("fullenrich", "Jane"): [address], ("hunter", "jpell@pell.com"): [JOHN]}
    view = FakePipeline("people", ["hunter.person", "fullenrich.email"], results)
    view.run(["title"], {"email": "jpell@pell.com"})
    [jane] = view.run(["title", "work_email"], {"full_name": "Jane Pell", "company_domain": "pell.com"})
    assert (jane["values"], set(jane["reasons"].values())) == ({}, {"rejected"})
    assert len(set(view.owners.values())) == 2


def test_a_conflicting_row_gets_nothing_from_its_clean_neighbour():
    view = FakePipeline("people", ["hunter.person"], {("hunter", "jpell@pell.com"): [JOHN]})
    clean, other = view.run(
        ["title"], {"email": "jpell@pell.com"}, {"email": "jpell@pell.com", "full_name": "Bo Tarn"}
    )
    assert (clean["values"], other["values"]) == ({"title": "Chair"}, {})


def test_a_parent_and_a_subsidiary_on_one_domain_are_not_blended():
    view = FakePipeline("company", EXA, {("exa", "zeta.com"): [CHILD, PARENT]})
    rows = [{"domain": "zeta.com", "name": name} for name in ("Zeta Holding", "Alpha Labs")]
    parent, child = view.run(["name", "industry", "country"], *rows)
    assert parent["values"] == {"name": "Zeta Holding", "industry": "Holding", "country": "DE"}
    assert (child["values"], child["reasons"]["name"]) == ({}, "conflicting_identity")


def test_a_subsidiary_found_by_name_does_not_take_its_parents_domain():
    view = FakePipeline("company", EXA, {("exa", "Alpha Labs"): [CHILD, PARENT]})
    assert view.run(["industry"], {"name": "Alpha Labs"})[0]["values"] == {"industry": "Labs"}
    [parent] = view.run(["industry"], {"domain": "zeta.com", "name": "Zeta Holding"})
    assert (parent["values"], len(view.calls)) == ({"industry": "Holding"}, 1)


def test_a_resolvers_namesake_from_another_country_is_taken_back():
    american = build_company("Norvik", "norvik.com", country="US", industry="Boats")
    guess = build_company("Norvik", "norvik.com", country="DE")
    results = {
        ("exa", "Norvik"): [american],
        ("parallel", "Norvik"): [guess],
        ("exa", "norvik.com"): [american],
    }
    view = FakePipeline("company", ["exa.resolve", "parallel.resolve", "exa.firmographics"], results)
    [item] = view.run(["domain", "industry"], {"name": "Norvik", "country": "DE"})
    assert (item["state"], item["values"], view.records) == ("unresolved", {}, {})


def test_borrowed_values_are_shown_only_to_items_with_the_lenders_name():
    view = FakePipeline("company", ["hunter.company"], {("hunter", "shop.zeta.com"): [PARENT]})
    names = ("Zeta Holding GmbH", "Other Shop", None)
    rows = [{"domain": "shop.zeta.com", "name": name} for name in names]
    for _ in range(2):
        assert [item["values"] for item in view.run(["industry"], *rows)] == [
            {"industry": "Holding"},
            {},
            {},
        ]


def test_a_result_is_cached_under_a_domain_that_a_later_source_gave():
    results = {
        ("explorium", "Orvane"): build_id_match("1"),
        ("exa", "Orvane"): [build_company("Orvane", slug="orvane")],
        ("explorium", "1"): [build_company("Orvane", "orvane.com", "orvane")],
    }
    view = FakePipeline(
        "company", ["explorium.match", "exa.resolve", "explorium.firmographics", EXA[1]], results
    )
    for _ in range(2):
        view.run(["domain", "founded_year"], {"name": "Orvane"})
        assert view.calls == list(results)


def test_a_match_that_was_not_needed_is_not_fetched_again():
    orvane = build_company("Orvane", "orvane.com", industry="Boats")
    results = {
        ("explorium", "Orvane"): build_id_match("1"),
        ("exa", "Orvane"): [orvane],
        ("explorium", "1"): [orvane],
    }
    view = FakePipeline("company", ["explorium.match", "exa.resolve", "explorium.firmographics"], results)
    view.run(["domain"], {"name": "Orvane"})
    assert view.run(["industry"], {"domain": "orvane.com"})[0]["values"] == {"industry": "Boats"}
    assert view.calls == list(results)


def test_any_reader_of_a_result_verifies_the_unrequested_fields_in_it():
    view = FakePipeline(
        "company", EXA, {("exa", "orvane.com"): [build_company("Orvane", "orvane.com", founded_year=2011)]}
    )
    row, later = {"domain": "orvane.com"}, NOW + 2e6
    view.run(["name", "founded_year"], row)
    view.run(["name"], row, now=later, refresh="stale")
    assert view.run(["founded_year"], row, now=later)[0]["field_states"] == {"founded_year": "current"}


PEOPLE_SOURCES = ["hunter.person", "fullenrich.email"]
JANE = {"full_name": "Jane Tarn", "company_domain": "vale.com"}
JANE_PAGE = "https://www.linkedin.com/in/janetarn"
JANE_PROFILE = Candidate(
    {"full_name": "Jane Tarn", "title": "Buyer"},
    {"email": "jane.tarn@vale.com", "linkedin_url": JANE_PAGE, "full_name": "Jane Tarn"},
    ("Jane Tarn",),
    echoed=True,
)


def build_email_result(address):
    values = {"work_email": {"address": address, "status": "DELIVERABLE"}}
    return [Candidate(values, {"email": address}, echoed=True)]


def test_an_email_that_no_result_confirms_does_not_become_an_alias():
    view = FakePipeline(
        "people", PEOPLE_SOURCES, {("fullenrich", "Jane"): build_email_result("jtarn@vale.com")}
    )
    for _ in range(2):
        [item] = view.run(["title", "work_email"], {"email": "jpell@pell.com", **JANE})
        assert item["values"]["work_email"]["address"] == "jtarn@vale.com"
    assert view.get_record({"email": "jpell@pell.com"}) is None
    assert view.get_record(JANE) is view.get_record({"email": "jtarn@vale.com"}) is not None
    assert len(view.calls) == 2


def test_a_stored_person_takes_no_result_that_only_the_row_ties_to_them():
    results = {
        ("fullenrich", "John"): build_email_result("jpell@pell.com"),
        ("fullenrich", "Jane"): build_email_result("jtarn@vale.com"),
    }
    view = FakePipeline("people", PEOPLE_SOURCES, results)
    view.run(["work_email"], {"full_name": "John Pell", "company_domain": "pell.com"})
    view.run(["work_email"], {"email": "jpell@pell.com", **JANE}, now=NOW + 2e6, refresh="stale")
    assert (
        view.get_record({"email": "jpell@pell.com"}).facts["work_email"].value["address"] == "jpell@pell.com"
    )
    assert view.get_record({"email": "jtarn@vale.com"}) is None


def test_a_miss_by_email_tries_the_linkedin_page_and_stores_under_the_page():
    view = FakePipeline("people", PEOPLE_SOURCES, {("hunter", JANE_PAGE): [JANE_PROFILE]})
    [item] = view.run(["title"], {"email": "jane@former.com", "linkedin_url": JANE_PAGE})
    assert (item["state"], item["values"]) == ("complete", {"title": "Buyer"})
    assert view.calls == [("hunter", "jane@former.com"), ("hunter", JANE_PAGE)]
    assert view.get_record({"email": "jane@former.com"}) is None
    assert view.get_record({"linkedin_url": JANE_PAGE}).facts["title"].value == "Buyer"


def test_each_identifier_is_tried_once():
    view = FakePipeline("people", PEOPLE_SOURCES, {})
    [item] = view.run(["title"], {"email": "jane@former.com", "linkedin_url": JANE_PAGE})
    assert (item["reasons"], len(item["attempts"])) == ({"title": "no_match"}, 2)


def test_a_domain_that_no_result_confirms_does_not_become_an_alias():
    view = FakePipeline("company", EXA, {("exa", "other.com"): [build_company("Orvane", slug="orvane")]})
    [item] = view.run(["name"], {"domain": "other.com", "linkedin_url": build_linkedin_url("orvane")})
    assert (item["values"], view.get_record({"domain": "other.com"})) == ({"name": "Orvane"}, None)


@pytest.mark.parametrize(
    ("address", "state", "is_identifier"),
    [
        ("jane.tarn@vale.com", "filled", True),
        ("tarnj@mail.vale.co.uk", "filled", True),
        ("jane.tarn@pell.com", "not_found", False),
        ("john.tarn@vale.com", "unverified", False),
        ("john.pell@pell.com", "not_found", False),
    ],
)
@pytest.mark.parametrize("row", [JANE, {"full_name": "Jane Tarn", "company_name": "Vale Foods Ltd"}])
def test_an_address_is_an_identifier_only_if_it_fits_name_and_employer(row, address, state, is_identifier):
    view = FakePipeline("people", PEOPLE_SOURCES, {("fullenrich", "Jane"): build_email_result(address)})
    [item] = view.run(["title", "work_email"], row)
    assert item["field_states"]["work_email"] == state
    assert (("hunter", address) in view.calls) == is_identifier
    assert (view.get_record({"email": address}) is not None) == is_identifier


EXPLORIUM = ["explorium.match", "explorium.firmographics"]
DEFAULT_ORDER = ["explorium.match", EXA[0], "parallel.resolve", "explorium.firmographics", EXA[1]]
ORVANE = build_company("Orvane", "orvane.com", industry="Boats", country="DE")
NAMESAKE = build_company("Orvane", "orvane.com.br", industry="Shoes", country="BR")
BY_NAME = {("explorium", "Orvane"): build_id_match("1"), ("explorium", "1"): [ORVANE]}


@pytest.mark.parametrize("sources", [EXPLORIUM, DEFAULT_ORDER])
def test_a_match_by_name_alone_is_unverified_and_not_stored_under_the_name(sources):
    view = FakePipeline("company", sources, BY_NAME)
    for _ in range(2):
        [item] = view.run(["domain", "industry"], {"name": "Orvane"})
        assert item["values"] == {"domain": "orvane.com", "industry": "Boats"}
        assert (set(item["field_states"].values()), set(item["reasons"].values())) == (
            {"unverified"},
            {"name_only"},
        )
        assert view.waterfall_results[0].candidates == (ORVANE,)
        assert view.get_record({"name": "Orvane"}) is None
    assert len(view.calls) == len(set(view.calls))


@pytest.mark.parametrize(
    ("row", "exa_result"), [({"name": "Orvane", "country": "DE"}, []), ({"name": "Orvane"}, [ORVANE])]
)
def test_a_country_or_an_ambiguity_check_verifies_a_name(row, exa_result):
    view = FakePipeline("company", DEFAULT_ORDER, BY_NAME | {("exa", "Orvane"): exa_result})
    assert view.run(["industry"], row)[0]["field_states"] == {"industry": "filled"}
    assert view.get_record(row) is view.get_record({"domain": "orvane.com"}) is not None


def test_a_country_that_a_resolver_only_echoes_verifies_nothing():
    view = FakePipeline("company", ["parallel.resolve"], {("parallel", "Orvane"): [ORVANE]})
    assert view.run(["domain"], {"name": "Orvane", "country": "DE"})[0]["reasons"] == {"domain": "name_only"}


def test_an_ambiguous_name_stays_ambiguous_in_another_order_at_no_cost():
    view = FakePipeline("company", EXA, BY_NAME | {("exa", "Orvane"): [ORVANE, NAMESAKE]})
    view.run(["industry"], {"name": "Orvane"})
    assert view.waterfall_results[0].candidates == (ORVANE, NAMESAKE)
    view.sources = EXPLORIUM
    [item] = view.run(["industry"], {"name": "ORVANE"})
    assert (item["field_states"], item["reasons"]) == ({"industry": "not_found"}, {"industry": "ambiguous"})
    assert view.calls == [("exa", "Orvane")]


def test_pages_on_a_listed_link_service_are_separate_companies():
    rows = [{"domain": f"flowcode.com/p/{it}", "name": f"Bakery {it}"} for it in ("one", "two")]
    assert [resolve_identity("company", row).key for row in rows] == ["name:bakery one|", "name:bakery two|"]


def test_a_page_on_an_unlisted_link_service_gets_nothing_from_the_services_record():
    service = build_company("Page Harbor", "pgh.com", industry="Software")
    view = FakePipeline("company", ["hunter.company"], {("hunter", "pgh.com"): [service]})
    rows = [
        {"domain": "https://pgh.com/p/one", "name": "Tarn Bakery"},
        {"domain": "https://pgh.com/about", "name": "Page Harbor Inc"},
    ]
    for _ in range(2):
        assert [item["values"] for item in view.run(["industry"], *rows)] == [{}, {"industry": "Software"}]


def test_the_path_survives_a_retry_or_a_tracked_record():
    inputs = resolve_identity("company", {"domain": "https://pgh.com/p/café?x=1", "name": "Tarn"}).clues
    item = build_request_item(inputs)
    assert item == {"domain": "pgh.com/p/caf%C3%A9", "name": "Tarn"}
    assert resolve_identity("company", item).clues == parse_request_item(item) == inputs
