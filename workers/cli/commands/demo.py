"""`enrich demo` and `enrich sandbox`."""

from typing import Annotated

import typer

lazy from workers.cli.execution.console_demo import run_console_demo
lazy from workers.cli.execution.demo import run_demo
lazy from workers.cli.execution.sandbox import parse_sandbox_options, serve_sandbox

app = typer.Typer()


@app.command("demo")
def start_demo(
    console: Annotated[bool, typer.Option("--console", help="Open the console on the demo's data.")] = False,
) -> None:
    """See it work, with invented vendors and no keys."""

    if console:
        run_console_demo()
    else:
        run_demo()


@app.command("sandbox")
def start_sandbox(
    port: Annotated[int, typer.Option(min=0, max=65535, metavar="N", help="0 takes a free one.")] = 8402,
    seed: Annotated[int, typer.Option(metavar="N", help="Decides the population and the faults.")] = 0,
    size: Annotated[int, typer.Option(metavar="N", help="Companies, and as many people.")] = 10_000,
    coverage: Annotated[
        list[str] | None,
        typer.Option(metavar="[VENDOR=]SHARE", help="The share that a vendor knows, as in exa=0.5."),
    ] = None,
    namesakes: Annotated[float, typer.Option(metavar="SHARE", help="Companies that share a name.")] = 0.08,
    latency: Annotated[
        list[str] | None, typer.Option(metavar="[VENDOR=]SECONDS", help="The delay of each reply.")
    ] = None,
    limits: Annotated[bool, typer.Option("--limits", help="Enforce the published rate limits.")] = False,
    fault: Annotated[
        list[str] | None,
        typer.Option(metavar="[VENDOR=]KIND[:SHARE]", help="As in hunter=bad_key or error_500:0.1."),
    ] = None,
) -> None:
    """Serve fake vendors to develop against.

    Prints the variables that point Enrich at them. An option that names no vendor holds for all vendors.
    """

    population = {"seed": seed, "companies": size, "people": size, "namesakes": namesakes}
    options = parse_sandbox_options(population, coverage or (), latency or (), fault or (), limits=limits)
    serve_sandbox(options, port, limits=limits)
