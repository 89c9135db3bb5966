from functools import reduce

from hypothesis import given, settings
from hypothesis import strategies as st

from enrich.rules.facts.entity_merge import EntityBatch
from enrich.rules.facts.entity_state import EntityState, Fact
from enrich.rules.facts.fact_merge import apply_waterfall_result
from enrich.rules.facts.targets import Policy, RunItem
from enrich.rules.facts.waterfall_result import SourceAttempt, WaterfallResult
from enrich.rules.waterfall.lookup_cache import LookupResult, build_entity_ref
from enrich.rules.waterfall.state_machine import ItemWaterfall
from enrich.rules.waterfall.steps import Step
from enrich.subjects import COMPANY
from providers.registry import SOURCES

NOW, SALT = 1000.0, b"salt"


def build_policy(refresh="stale"):
    return Policy("company", COMPANY.fields, refresh, {"identity": 500, "firmographics": 100}, NOW)


def build_ref(key):
    return build_entity_ref(SALT, COMPANY, key)


def build_result(domain, *, page=None, vendor_id=None, **values):
    inputs = {"domain": domain} | ({"linkedin_url": page} if page else {})
    links = [f"{kind}:{value}" for kind, value in inputs.items()] + (
        [f"vendor_id:{vendor_id}"] if vendor_id else []
    )
    found = {name: Fact(value, "exa.resolve", NOW) for name, value in (inputs | values).items()}
    return WaterfallResult(found, clues=inputs, links=links)


def apply_writes(*writes):
    entities = EntityBatch(build_policy(), SALT, {build_ref(key): build_ref(key) for key, _ in writes}, {})
    for key, waterfall_result in writes:
        entities.write_result(RunItem(0, build_ref(key), {}), waterfall_result)
    return entities, [entities.get_entity_ref(build_ref(key)) for key, _ in writes]


def test_one_vendor_id_makes_two_domains_one_entity():
    entities, (one, other) = apply_writes(
        ("domain:a.com", build_result("a.com", vendor_id="x", name="A")),
        ("domain:a.io", build_result("a.io", vendor_id="x", industry="Boats")),
    )
    assert one == other
    assert {name: fact.value for name, fact in entities.records[one].facts.items()} == {
        "domain": "a.com",
        "name": "A",
        "industry": "Boats",
    }


def test_a_shared_linkedin_page_does_not_merge_two_domains():
    page = "https://www.linkedin.com/company/a"
    _, (one, other) = apply_writes(
        ("domain:a.com", build_result("a.com", page=page)), ("domain:b.com", build_result("b.com", page=page))
    )
    assert one != other


def test_a_name_joins_the_entity_that_its_result_identifies():
    entities, (by_domain, by_name) = apply_writes(
        ("domain:a.com", build_result("a.com")), ("name:a|", build_result("a.com"))
    )
    assert by_domain == by_name == build_ref("domain:a.com")
    assert list(entities.records) == [by_domain]


def test_missing_keeps_what_was_there_and_an_identifier_is_never_replaced():
    stored = EntityState({"name": Fact("Old", "s", 1), "domain": Fact("a.com", "s", 1)}, {"identity": 1})
    waterfall_result = build_result("b.com", name="New")
    assert apply_waterfall_result(build_policy("missing"), stored, waterfall_result).facts == stored.facts
    facts = apply_waterfall_result(build_policy("stale"), stored, waterfall_result).facts
    assert (facts["name"].value, facts["domain"].value) == ("New", "a.com")


def test_a_tier_has_the_time_of_its_oldest_result():
    waterfall_result = WaterfallResult({"industry": Fact("Boats", "s", 950), "country": Fact("DE", "s", 990)})
    assert apply_waterfall_result(build_policy(), EntityState(), waterfall_result).stamps == {
        "firmographics": 950
    }


facts = st.builds(Fact, st.sampled_from("xyz"), st.sampled_from(["s1", "s2"]), st.integers(901, 1010))
waterfall_results = st.builds(
    WaterfallResult,
    found=st.dictionaries(st.sampled_from(["name", "industry", "country"]), facts),
    attempts=st.lists(
        st.builds(SourceAttempt, st.sampled_from(["s1", "s2"]), st.just("accepted")), max_size=1
    ),
)
STALE = EntityState(
    {"industry": Fact("old", "s0", 5), "location": Fact("Ulm", "s0", 7)}, {"firmographics": 5}
)


@settings(derandomize=True, deadline=None)
@given(st.lists(waterfall_results, max_size=5), st.sampled_from([EntityState(), STALE]), st.randoms())
def test_merging_is_independent_of_arrival_order_and_loses_no_value(arrivals, stored, random):
    def merged(order):
        return reduce(
            lambda record, waterfall_result: apply_waterfall_result(build_policy(), record, waterfall_result),
            order,
            stored,
        )

    record = merged(arrivals)
    assert record == merged(random.sample(arrivals, len(arrivals)))
    assert record.facts.keys() == set(stored.facts).union(
        *(waterfall_result.found for waterfall_result in arrivals)
    )
    assert all(record.stamps[tier] == at for tier, at in stored.stamps.items())


BLANKS = st.sampled_from([None, "", " ", "Unknown", "N/A", "null", "-", 0, [], {}, float("nan")])


@settings(derandomize=True, deadline=None)
@given(BLANKS, BLANKS, BLANKS)
def test_a_null_in_a_vendors_record_neither_replaces_a_value_nor_makes_it_fresh(industry, about, size):
    source, inputs = SOURCES["hunter.company"], {"domain": "orvane.com"}
    sent = {"category": {"industry": industry}, "description": about, "metrics": {"employees": size}}
    candidate = source.endpoint(source.endpoint.vendor.load_settings())._parse_candidate(
        inputs | sent | {"name": "O"}
    )
    stored_facts = {name: Fact("old", "s0", 5) for name in ("industry", "description", "employee_range")}
    stored = EntityState(stored_facts, {"firmographics": 5})
    step = Step(source.name, source.endpoint.name, source.endpoint.inputs, source.supplies)
    waterfall = ItemWaterfall(
        build_policy(), [step], RunItem(0, "cmp_1", inputs, stored=stored), list(stored_facts)
    )
    waterfall.apply_result(LookupResult((candidate,), NOW))
    record = apply_waterfall_result(build_policy(), stored, waterfall.build_result())
    assert record.sources == (source.name,)
    assert ({name: record.facts[name] for name in stored_facts}, record.stamps["firmographics"]) == (
        stored_facts,
        5,
    )
