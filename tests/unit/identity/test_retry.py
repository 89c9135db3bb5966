import pytest

from enrich.errors import EnrichError
from enrich.rules.facts.targets import Policy
from enrich.rules.runs.retry import IncompleteItem, build_retry_body

SOURCES = ("parallel.resolve", "exa.resolve")


def build_body(state, reason, **options):
    policy = Policy("company", ("name", "logo"), "stale", {}, 0, SOURCES, **options)
    item = IncompleteItem("crm-1", {"name": "Orvane"}, {"name": "current", "logo": state}, {"logo": reason})
    return build_retry_body(policy, [item], SOURCES)


@pytest.mark.parametrize(
    ("state", "reason"),
    [("failed", "unknown"), ("skipped", "budget"), ("stale", "unavailable"), ("stale", "image_timeout")],
)
def test_failed_fields_and_failed_refreshes_are_retried(state, reason):
    assert build_body(state, reason) == {
        "items": [{"name": "Orvane", "ref": "crm-1", "known": []}],
        "fields": ["logo"],
        "refresh": "stale",
        "order": list(SOURCES),
    }


@pytest.mark.parametrize(("state", "reason"), [("stale", "no_match"), ("skipped", "opted_out")])
def test_misses_and_opt_outs_are_not_retried(state, reason):
    with pytest.raises(EnrichError, match="failed or was skipped"):
        build_body(state, reason)


def test_a_retry_keeps_the_cheapest_order_mode():
    assert build_body("skipped", "budget", thrifty=True)["order"] == "cheapest"


def test_a_field_that_is_no_longer_declared_is_not_retried():
    policy = Policy("company", ("logo", "removed"), "stale", {}, 0, SOURCES)
    items = [
        IncompleteItem(name, {"name": "Orvane"}, {name: "failed"}, {name: "unavailable"})
        for name in policy.fields
    ]
    body = build_retry_body(policy, items, SOURCES)
    assert (body["fields"], [item["ref"] for item in body["items"]]) == (["logo"], ["logo"])
    with pytest.raises(EnrichError, match="failed or was skipped"):
        build_retry_body(policy, items[1:], SOURCES)
