import json
from typing import get_args

from hypothesis import given, settings
from hypothesis import strategies as st

from enrich.contract import MAX_REF_LENGTH, FieldState, Run
from enrich.rules.fields import select_fields
from enrich.rules.runs.run_document import MAX_BYTES, build_run_document, can_fit_values

AT = "2027-01-02T09:00:00.000Z"
STANDARD_FIELDS = select_fields("company", "standard")
HEADER = {
    "id": "run_" + "0" * 20,
    "subject": "company",
    "state": "completed",
    "stopped_by": "deadline",
    "error": "payload_too_large",
    "evaluated_at": AT,
    "ended_at": AT,
    "fields": list(STANDARD_FIELDS),
    "tiers": ["identity", "firmographics"],
    "counts": dict.fromkeys(("complete", "partial", "unresolved", "invalid", "pending", "cancelled"), 100),
    **dict.fromkeys(("max_cost_usd", "cost_usd", "uncertain_usd"), "999999999.999999"),
}


def build_item(number, state="filled", ref=None, description="Short."):
    return {
        "ref": ref,
        "entity": f"cmp_{number:020x}",
        "state": "unresolved",
        "values": {"description": description},
        "field_states": dict.fromkeys(STANDARD_FIELDS, state),
        "reasons": dict.fromkeys(STANDARD_FIELDS, "conflicting_identity") if state != "filled" else {},
        "sources": {"name": "exa.resolve", "industry": "explorium.firmographics"},
        "freshness": {tier: {"decision": "missing"} for tier in HEADER["tiers"]},
        "cost_usd": "0.188912",
    }


@settings(derandomize=True, deadline=None, max_examples=60)
@given(
    st.sampled_from([1, 37, 100]),
    st.sampled_from(get_args(FieldState)),
    st.builds(str.__mul__, st.sampled_from('a"𝒳'), st.integers(0, MAX_REF_LENGTH)),
    st.builds(str.__mul__, st.sampled_from("a語"), st.integers(1, 2000)),
    st.booleans(),
)
def test_the_document_never_passes_31_kib_and_keeps_every_state(count, state, ref, description, with_values):
    items = [build_item(number, state, ref, description) for number in range(count)]
    document = build_run_document(HEADER, items, include_values=with_values)
    assert len(json.dumps(document)) <= MAX_BYTES
    entries = Run.model_validate(document).items
    assert [(it.entity, it.field_states) for it in entries] == [(it["entity"], [state] * 11) for it in items]
    whole = with_values and can_fit_values(HEADER, items)
    assert [it.values for it in entries] == [it["values"] if whole else None for it in items]


def test_diagnostics_go_before_lineage_and_are_counted():
    document = build_run_document(HEADER, [build_item(n, "failed") for n in range(70)], include_values=False)
    assert document["trimmed"] == {"reasons": sum("reasons" not in entry for entry in document["items"])}
    assert all(entry["sources"] for entry in document["items"])


def test_a_run_with_many_fields_still_lists_every_item():
    fields = [f"field_{index}" for index in range(30)]
    items = [build_item(index) | {"field_states": dict.fromkeys(fields, "not_found")} for index in range(100)]
    document = build_run_document(HEADER | {"fields": fields}, items, include_values=False)
    assert len(json.dumps(document)) <= MAX_BYTES
    assert [entry["entity"] for entry in document["items"]] == [it["entity"] for it in items]
    assert document["trimmed"]["field_states"] > 0
