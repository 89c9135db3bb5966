"""`enrich ai-fields` and `enrich similar`."""

from typing import Annotated, Literal

import typer

from enrich.subjects import DEFAULT_TENANT, SUBJECTS, SubjectName
from workers.cli.commands.enrich import File, Inputs, Map, MaxCost, Sheet
from workers.cli.options import Tenant, build_request, split_list_options
lazy from tasks.ai import operations
lazy from workers.cli.connection import connect_to_database_as
lazy from workers.cli.execution import ai_trial
lazy from workers.cli.list_input import read_listing
lazy from workers.cli.terminal import print_columns
lazy from workers.lists.reader import FileOptions

app = typer.Typer()
fields_app = typer.Typer(help="Define and try AI fields.", no_args_is_help=True)
app.add_typer(fields_app, name="ai-fields")

SubjectOption = Annotated[SubjectName, typer.Option("--subject", help="Whose field it is.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]


@fields_app.command("set")
def set_ai_field(
    name: str,
    kind: Annotated[Literal["label", "text", "number", "boolean", "embedding"], typer.Option()],
    inputs: Annotated[list[str], typer.Option(metavar="A,B", help="Fields, or attributes.NAME.")],
    instructions: str | None = None,
    label: Annotated[list[str] | None, typer.Option(metavar="NAME=DESCRIPTION", help="Repeat it.")] = None,
    subject: SubjectOption = "company",
    tenant: Tenant = DEFAULT_TENANT,
) -> None:
    """Create or replace a definition. A run then requests it as ai.NAME."""
    labels = {key.strip(): text.strip() for key, _, text in (each.partition("=") for each in label or ())}
    body = {
        "kind": kind,
        "inputs": split_list_options(inputs),
        "instructions": instructions,
        "labels": labels or None,
    }
    with connect_to_database_as(tenant) as (runtime, principal):
        typer.echo(operations.put_ai_field(runtime, principal, subject, name, body).model_dump_json(indent=2))


@fields_app.command("list")
def list_ai_fields(tenant: Tenant = DEFAULT_TENANT) -> None:
    """List the definitions of both subjects."""
    with connect_to_database_as(tenant) as (runtime, principal):
        pages = [operations.list_ai_fields(runtime, principal, it.name) for it in SUBJECTS.values()]
    rows = [
        (f"ai.{it.name}", it.subject, it.kind, ",".join(it.inputs)) for page in pages for it in page.ai_fields
    ]
    print_columns(("field", "subject", "kind", "inputs"), rows)


@fields_app.command("show")
def show_ai_field(name: str, subject: SubjectOption = "company", tenant: Tenant = DEFAULT_TENANT) -> None:
    """Print a definition."""
    with connect_to_database_as(tenant) as (runtime, principal):
        typer.echo(operations.get_ai_field(runtime, principal, subject, name).model_dump_json(indent=2))


@fields_app.command("delete")
def delete_ai_field(name: str, subject: SubjectOption = "company", tenant: Tenant = DEFAULT_TENANT) -> None:
    """Delete a definition and its values."""
    with connect_to_database_as(tenant) as (runtime, principal):
        operations.delete_ai_field(runtime, principal, subject, name)


@fields_app.command("try")
def try_ai_field(
    name: str,
    inputs: Inputs = None,
    file: File = None,
    sample: Annotated[int, typer.Option(min=1, max=1000, help="How many rows to compute.")] = 20,
    expected: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="Has the right answers. [default: NAME, if present]")
    ] = None,
    mapping: Map = None,
    sheet: Sheet = None,
    max_cost: MaxCost = None,
    subject: SubjectOption = "company",
    tenant: Tenant = DEFAULT_TENANT,
    as_json: AsJson = False,
) -> None:
    """Compute the field for a sample of a list. Show the results, and the price of the whole list."""
    listing = read_listing(SUBJECTS[subject], inputs or (), file, FileOptions(mapping or (), sheet=sheet))
    options = {"fields": [f"ai.{name.removeprefix('ai.')}"], "max_cost_usd": max_cost}
    trial = ai_trial.run_trial(
        build_request(subject, listing.items, options), tenant, listing, sample, expected
    )
    if as_json:
        typer.echo(trial.model_dump_json())
    else:
        ai_trial.print_trial(trial, listing)


@app.command("similar")
def find_similar_entities(
    ref: Annotated[str, typer.Argument(help="An entity ref.")],
    field: Annotated[str, typer.Option(metavar="ai.NAME", help="An embedding field.")],
    limit: int = 10,
    tenant: Tenant = DEFAULT_TENANT,
    as_json: AsJson = False,
) -> None:
    """List the tenant's entities that are most similar to one. It is free."""
    with connect_to_database_as(tenant) as (runtime, principal):
        similar = operations.find_similar_entities(runtime, principal, ref, field, limit)
    if as_json:
        typer.echo(similar.model_dump_json())
    else:
        print_columns(
            ("entity", "score", "name"), [(it.entity, it.score, it.name or "") for it in similar.items]
        )
