"""`enrich up`, `enrich migrate` and `enrich mcp`."""

from typing import Annotated

import typer

from workers.cli.options import split_list_options
lazy from enrich.client import Client
lazy from workers.cli.connection import open_runtime
lazy from workers.cli.execution.fleet import run_fleet
lazy from workers.mcp.server import create_server

app = typer.Typer()


@app.command("up")
def start_fleet(
    only: Annotated[
        list[str] | None,
        typer.Option(metavar="A,B", help="Only these of the Procfile's processes, as in web,worker,beat."),
    ] = None,
) -> None:
    """Run the API, the workers and Flower until Ctrl-C."""

    run_fleet(split_list_options(only))


@app.command("migrate")
def migrate_schema() -> None:
    """Bring the database's schema up to date."""

    with open_runtime(migrate=True):
        typer.echo("The schema is up to date.", err=True)


@app.command("mcp")
def serve_mcp(
    api_key: Annotated[
        str, typer.Option("--key", envvar="ENRICH_KEY", help="An API key. Its scopes limit the tools.")
    ],
    api_url: Annotated[str, typer.Option(envvar="ENRICH_API_URL")] = "http://127.0.0.1:8400",
) -> None:
    """Serve the Model Context Protocol over stdio, as a client of a running fleet's API."""
    with Client(api_url, api_key) as client:
        create_server(client).run("stdio")
