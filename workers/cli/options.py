"""Options that several commands share. It imports little, so that `--help` is fast."""

import re
from collections.abc import Iterable, Mapping
from importlib import import_module
from pathlib import Path
from typing import Annotated, Literal

import typer

from enrich.errors import EnrichError
from enrich.subjects import SubjectName
lazy from enrich.contract import Request
lazy from enrich.rules.identity.request_parsing import parse_request

FormatName = Literal["table", "csv", "xlsx", "jsonl"]


def split_list_options(options: Iterable[str] | None) -> list[str] | None:
    """The values of an option that takes a list, whether it was repeated or written with commas."""
    return ",".join(options).replace(",", " ").split() if options else None


Tenant = Annotated[str, typer.Option("--tenant", metavar="NAME", help="Whose data, runs and budget to use.")]
Format = Annotated[
    FormatName | None,
    typer.Option("--format", help="The name of an output file, such as out.csv, also sets it."),
]
Output = Annotated[
    Path | None, typer.Option("--output", "-o", metavar="FILE", help="Write the result here, not to stdout.")
]


def parse_order(text: str | None) -> Literal["cheapest", "default"] | list[str] | None:
    """Parse `--order` into a value of the request key `order`."""
    match text:
        case None | "cheapest" | "default":
            return text
    return text.replace(",", " ").split()


MaxFieldCost = Annotated[
    list[str] | None,
    typer.Option(metavar="FIELD=USD", help="A source that costs more is not called for this field alone."),
]


def parse_max_field_costs(options: Iterable[str] | None) -> dict[str, str] | None:
    """Return the request key `max_field_cost_usd` for the values of `--max-field-cost`."""
    pairs = [each.partition("=") for each in split_list_options(options) or ()]
    if not all(name and amount for name, _, amount in pairs):
        raise typer.BadParameter(
            "expected FIELD=USD, as in revenue_range=0.01", param_hint="--max-field-cost"
        )
    return {name: amount for name, _, amount in pairs} or None


SubjectArgument = Annotated[SubjectName, typer.Argument(metavar="company|people")]
Budget = Annotated[
    str | None, typer.Option(metavar="USD", help="A hard cap on its runs in a UTC month. Needed at first.")
]
CallbackUrl = Annotated[
    str | None, typer.Option(metavar="URL", help="Receives each run's changes, signed. '' removes it.")
]
Refresh = Annotated[
    Literal["missing", "stale"] | None, typer.Option(help="stale also buys old values again.")
]


def merge_options(
    current: Mapping[str, object],
    budget: str | None,
    preset: str | None,
    fields: list[str] | None,
    **others: object,
) -> dict[str, object]:
    """Merge the given options into the current ones. Omitted options keep their values."""
    if budget is None and not current:
        raise EnrichError("invalid_request", "Give --budget, the most that it may spend in a month.")
    provided_options = {"monthly_budget_usd": budget, **others}
    options = {**current, **{key: value for key, value in provided_options.items() if value is not None}}
    if preset or fields:
        options |= {"preset": preset, "fields": split_list_options(fields)}
    return options


def build_request(
    subject: str, items: object, options: Mapping[str, object], cost_flag: str = "max-cost"
) -> Request:
    """`options` has request keys, and None leaves one at its default. An error names the flag of its key."""
    import_module("providers.registry")  # Registers the plug-ins' fields, which the request may name.
    provided_options = {key: value for key, value in options.items() if value is not None}
    try:
        return parse_request(subject, {"items": items, **provided_options})
    except EnrichError as error:
        flags = {"max_cost_usd": cost_flag, "max_field_cost_usd": "max-field-cost", "deadline_s": "deadline"}
        keys = re.compile(rf"(?<!\S)({'|'.join(options)})(?=[:, ]|\.\w+:)")
        detail = keys.sub(lambda key: f"--{flags.get(key[1], key[1])}", error.detail)
        raise EnrichError(error.code, detail) from None
