"""An item's AI fields: their inputs, and adding their outcomes to the item's result."""

from collections.abc import Container, Mapping
from dataclasses import dataclass

from enrich.answers import Value
from enrich.contract import FieldState
from enrich.models.ai import ATTRIBUTE_PREFIX, AiFieldDefinition
from enrich.rules.facts.targets import VALUE_HIDING_REASONS
from enrich.rules.facts.waterfall_result import SourceAttempt
from enrich.rules.fields import get_field
from enrich.rules.runs.item_results import USABLE, Json, format_attempt
from enrich.rules.runs.retry import get_failed_fields


@dataclass(frozen=True, slots=True)
class AiOutcome:
    state: FieldState
    reason: str | None = None
    value: Value | None = None
    """None for an embedding, because results never carry vectors."""
    source: str | None = None
    attempt: SourceAttempt | None = None


def collect_inputs(
    definition: AiFieldDefinition, values: Mapping[str, Value], attributes: Mapping[str, str]
) -> dict[str, str]:
    """Return the text of each input that has a value."""
    texts = {
        name: attributes.get(name.removeprefix(ATTRIBUTE_PREFIX))
        if name.startswith(ATTRIBUTE_PREFIX)
        else get_field(name).format_value(values.get(name))
        for name in definition.inputs
    }
    return {name: text for name, text in texts.items() if text}


def get_known_inputs(
    definition: AiFieldDefinition, known: Container[str], attributes: Mapping[str, str]
) -> dict[str, Value]:
    """Return the caller's value of each `known` input, which is the attribute of the same name."""
    return {name: attributes[name] for name in definition.inputs if name in known and name in attributes}


def get_verified_values(result: Json) -> dict[str, Value]:
    """An unverified value may describe another entity, so it is not an input."""
    states = result["field_states"]
    return {name: value for name, value in result["values"].items() if states[name] != "unverified"}


def check_inputs(definition: AiFieldDefinition, inputs: Mapping[str, str], result: Json) -> AiOutcome | None:
    """Return the outcome of a field for which no model may be called, or None if one may."""
    states, reasons = result["field_states"], result["reasons"]
    if blocked := next((reason for reason in reasons.values() if reason in VALUE_HIDING_REASONS), None):
        return AiOutcome("skipped", blocked)
    # A value from incomplete inputs would be paid for again after the retry of the input.
    failed = get_failed_fields(states, reasons)
    for name in (name for name in definition.inputs if name not in inputs):
        if name in failed:
            return AiOutcome("failed", failed[name])
        if states.get(name) == "skipped":
            return AiOutcome("skipped", reasons[name])
    return None if inputs else AiOutcome("not_found", "missing_input")


def add_outcomes(result: Json, outcomes: Mapping[str, AiOutcome]) -> Json:
    """Return the item's final result."""
    states = result["field_states"] | {name: it.state for name, it in outcomes.items()}
    sources = result["sources"] | {name: it.source for name, it in outcomes.items() if it.source}
    return result | {
        "state": "complete" if USABLE.issuperset(states.values()) else "partial" if sources else "unresolved",
        "values": result["values"]
        | {name: it.value for name, it in outcomes.items() if it.value is not None},
        "field_states": states,
        "reasons": result["reasons"] | {name: it.reason for name, it in outcomes.items() if it.reason},
        "sources": sources,
        "attempts": result["attempts"]
        + [format_attempt(it.attempt) for it in outcomes.values() if it.attempt],
    }
