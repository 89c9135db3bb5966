"""`enrich entity`, `enrich reset-entity` and `enrich suppressions`."""

import json
from contextlib import suppress
from itertools import batched
from pathlib import Path
from typing import Annotated

import typer
lazy from pydantic_core import to_json

from enrich.subjects import DEFAULT_TENANT
from workers.cli.commands.enrich import Map
from workers.cli.options import Tenant
lazy from enrich.contract import MAX_INPUT_LENGTH
lazy from enrich.errors import EnrichError
lazy from enrich.models.bounces import MAX_BOUNCES_PER_CALL
lazy from enrich.models.entities import Entity
lazy from enrich.rules.links import person_linkedin
lazy from enrich.subjects import PEOPLE
lazy from tasks.emails import bounces
lazy from tasks.operations import entities, recovery
lazy from tasks.operations.authorization import OPERATOR, Principal
lazy from tasks.runtime import Runtime
lazy from workers.cli.connection import connect_as, connect_to_database_as, open_runtime
lazy from workers.cli.list_input import read_listing
lazy from workers.cli.terminal import format_count, print_message
lazy from workers.lists.arguments import parse_argument
lazy from workers.lists.reader import FileOptions

app = typer.Typer()
lists = typer.Typer(help="Carry the list of erased people across a restore.", no_args_is_help=True)
app.add_typer(lists, name="suppressions")
bounces_app = typer.Typer(help="Report addresses that bounced.", no_args_is_help=True)
app.add_typer(bounces_app, name="bounces")


@app.command("entity")
def show_entity(
    text: Annotated[
        str,
        typer.Argument(metavar="INPUT", help="An entity ref, or an input of `enrich company` or `people`."),
    ],
    country: Annotated[str | None, typer.Option(help="With a company's name.")] = None,
    tenant: Tenant = DEFAULT_TENANT,
) -> None:
    """Print what is stored about a company or a person, as JSON. It costs nothing."""
    with connect_as(tenant) as (runtime, principal):
        if entities.parse_subject(text):
            entity = entities.get_entity(runtime, principal, text)
        else:
            entity = _look_up_input(runtime, principal, text, country)
    typer.echo(json.dumps(entity.model_dump(mode="json"), indent=2))


def _look_up_input(runtime: Runtime, principal: Principal, text: str, country: str | None) -> Entity:
    person = parse_argument(PEOPLE, text)
    if "email" in person or person_linkedin(text):
        return entities.look_up_entity(runtime, principal, "people", person)
    if "full_name" in person and len(person) > 1 and not country:
        # A company's name can also contain " at ".
        with suppress(EnrichError):
            return entities.look_up_entity(runtime, principal, "people", person)
    return entities.look_up_entity(runtime, principal, "company", {"name": text, "country": country})


@app.command()
def reset_entity(
    ref: Annotated[str, typer.Argument(metavar="REF", help="The entity ref that `enrich entity` prints.")],
    tenant: Tenant = DEFAULT_TENANT,
) -> None:
    """Drop an entity's facts, aliases and cached results, so that the next run looks it up again."""
    with connect_as(tenant) as (runtime, principal):
        typer.echo(recovery.reset_entity(runtime, principal, ref).model_dump_json())


@lists.command("export")
def export_suppressions() -> None:
    """Print the list. It holds only hashes, but also their key: keep it as you would a password."""
    with open_runtime() as runtime:
        typer.echo(to_json(recovery.export_suppressions(runtime, OPERATOR)))


@lists.command("apply")
def apply_suppressions(file: Path) -> None:
    """Block everyone on an exported list, and erase whatever a restore brought back."""
    listed = recovery.parse_suppressions(file.read_text("utf-8-sig", errors="replace"), str(file))
    with open_runtime() as runtime:
        erased = recovery.apply_suppressions(runtime, OPERATOR, listed).count
    blocked = sum(map(len, listed.digests.values()))
    typer.echo(f"{blocked:,} identities are blocked. People erased again: {erased:,}.", err=True)


@bounces_app.command("import")
def import_bounces(
    file: Annotated[Path, typer.Argument(help="A list with a column of addresses, or - for stdin.")],
    mapping: Map = None,
    tenant: Tenant = DEFAULT_TENANT,
) -> None:
    """Mark the file's addresses as undeliverable, so that they are never offered again."""
    items = read_listing(PEOPLE, (), file, FileOptions(mapping or ())).items
    addresses = [str(item.get("email") or "")[:MAX_INPUT_LENGTH] for item in items]
    with connect_to_database_as(tenant) as (runtime, principal):
        receipts = [
            bounces.report_bounces(runtime, principal, {"addresses": chunk})
            for chunk in batched(addresses, MAX_BOUNCES_PER_CALL, strict=False)
        ]
    invalid_count = sum(len(it.invalid) for it in receipts)
    print_message(
        f"{format_count(sum(it.recorded for it in receipts), 'new bounce')} recorded, "
        f"{format_count(sum(it.removed for it in receipts), 'stored work email')} removed, "
        f"{format_count(sum(it.records_due for it in receipts), 'tracked record')} due, "
        f"{format_count(invalid_count, 'row')} without a person's address."
    )
    raise typer.Exit(2 if invalid_count == len(addresses) else 0)
