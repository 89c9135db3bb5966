"""`enrich access` and `enrich erase`."""

import json
from pathlib import Path
from typing import Annotated, Any

import typer

from enrich.subjects import DEFAULT_TENANT
from workers.cli.options import Tenant
lazy from enrich.errors import EnrichError
lazy from enrich.subjects import PEOPLE
lazy from tasks.operations import entities, erasure
lazy from tasks.operations.authorization import OPERATOR, get_local_principal
lazy from tasks.operations.tenants import list_tenants
lazy from tasks.privacy.access import get_access_report
lazy from workers.cli.connection import connect_as, open_runtime
lazy from workers.cli.list_input import read_listing
lazy from workers.cli.terminal import format_count, print_message
lazy from workers.lists.reader import FileOptions

app = typer.Typer()

Identifier = Annotated[
    str | None, typer.Argument(metavar="[IDENTIFIER]", help="An entity ref, an email or a LinkedIn profile.")
]
Profile = Annotated[str | None, typer.Option(help="Their profile, besides an email.")]
FullName = Annotated[str | None, typer.Option(help="Their full name, with one of the next two.")]


@app.command("access")
def print_access_report(
    identifier: Identifier = None,
    linkedin_url: Profile = None,
    name: FullName = None,
    company_domain: str | None = None,
    company_name: str | None = None,
    tenant: Tenant = DEFAULT_TENANT,
) -> None:
    """Print everything that is stored about a person, and the vendors that were sent their data, as JSON."""
    body = _build_body(identifier, linkedin_url, name, company_domain, company_name)
    with connect_as(tenant) as (runtime, principal):
        report = get_access_report(runtime, principal, body)
    typer.echo(json.dumps(report.model_dump(mode="json"), indent=2))


@app.command("erase")
def erase_people(
    identifier: Identifier = None,
    linkedin_url: Profile = None,
    name: FullName = None,
    company_domain: str | None = None,
    company_name: str | None = None,
    file: Annotated[Path | None, typer.Option(help="A list of people, as `enrich people` reads it.")] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Print the result, and change nothing.")] = False,
    tenant: Tenant = DEFAULT_TENANT,
    all_tenants: Annotated[bool, typer.Option("--all-tenants")] = False,
) -> None:
    """Erase a person and block them for good. Prints what was removed, and which vendors had their data."""
    arguments = identifier, linkedin_url, name, company_domain, company_name
    if file and any(arguments):
        raise typer.BadParameter("give a list or one person, not both", param_hint="--file")
    bodies = _read_bodies(file) if file else [_build_body(*arguments)]
    if all_tenants and any(body.get("entity") for body in bodies):
        raise typer.BadParameter("a ref belongs to one tenant: give an email or a profile")
    failure_count = 0
    with open_runtime() as runtime:
        names = [it.name for it in list_tenants(runtime, OPERATOR).tenants] if all_tenants else [tenant]
        for tenant_name in names:
            principal = get_local_principal(runtime, tenant_name)
            for row, body in enumerate(bodies, 1):
                try:
                    result = erasure.erase_person(runtime, principal, body | {"dry_run": dry_run})
                except EnrichError as error:
                    if not file or error.code not in ("invalid_request", "not_found"):
                        raise
                    failure_count += 1
                    print_message(f"Row {row} is not erased from tenant {tenant_name}: {error.detail}")
                else:
                    location = {"tenant": tenant_name} | ({"row": row} if file else {})
                    typer.echo(json.dumps({**location, **result.model_dump()}))
    if dry_run:
        print_message("This was a dry run, so nobody is erased.")
    if failure_count:
        print_message(f"{format_count(failure_count, 'erasure')} failed.")
        raise typer.Exit(2)


def _build_body(
    identifier: str | None,
    linkedin_url: str | None,
    name: str | None,
    company_domain: str | None,
    company_name: str | None,
) -> dict[str, Any]:
    ref = identifier if identifier and entities.parse_subject(identifier) is PEOPLE else None
    person = {
        "email": None if ref else identifier,
        "linkedin_url": linkedin_url,
        "full_name": name,
        "company_domain": company_domain,
        "company_name": company_name,
    }
    if not ref:
        entities.parse_identity(PEOPLE, person)  # Raises before any server is started.
    return {"entity": ref, "person": person if any(person.values()) else None}


def _read_bodies(file: Path) -> list[dict[str, Any]]:
    """A row that consists of an entity ref names that entity."""
    bodies: list[dict[str, Any]] = []
    for item in read_listing(PEOPLE, (), file, FileOptions()).items:
        values = [str(value) for value in item.values() if value]
        is_ref = len(values) == 1 and entities.parse_subject(values[0]) is PEOPLE
        bodies.append({"entity": values[0]} if is_ref else {"person": item})
    return bodies
