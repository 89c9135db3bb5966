"""The sandbox in the foreground."""

import shlex
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from config import Settings
from enrich.errors import EnrichError
from enrich.validation import parse_model
from providers.sandbox.control import SandboxControl
from providers.sandbox.dataset.population import Population
from providers.sandbox.options import SERVICES, VENDORS, SandboxOptions
from providers.sandbox.server import serve
from workers.cli.terminal import print_message
from workers.local.errors import wrap_os_errors


def parse_sandbox_options(
    population: Mapping[str, object],
    coverage: Iterable[str],
    latency: Iterable[str],
    faults: Iterable[str],
    *,
    limits: bool,
) -> SandboxOptions:
    vendors: dict[str, dict[str, Any]] = {
        service: {"faults": [], "rate_limits": "published" if limits and service in VENDORS else ()}
        for service in SERVICES
    }
    for name, seconds in _parse_vendor_settings("--latency", latency):
        vendors[name]["latency_s"] = seconds
    for name, fault in _parse_vendor_settings("--fault", faults):
        kind, _, share = fault.partition(":")
        vendors[name]["faults"].append({"kind": kind, "share": share or 1})
    coverages = dict(_parse_vendor_settings("--coverage", coverage))
    return parse_model(SandboxOptions, {**population, "coverage": coverages, "vendors": vendors})


def serve_sandbox(options: SandboxOptions, port: int, *, limits: bool) -> None:
    def print_environment(control: SandboxControl) -> None:
        # The sandbox's results must never be cached in the home directory that has real ones.
        home = {"ENRICH_HOME": f"{Settings.model_fields['home'].default.expanduser()}-sandbox-{options.seed}"}
        for name, value in (control.environment(published_limits=limits) | home).items():
            print(f"export {name}={shlex.quote(value)}")
        print("unset ENRICH_DATABASE_URL ENRICH_REDIS_URL ENRICH_MEDIA_URL ENRICH_PUBLIC_URL", flush=True)
        sample = Population(options).company(0).domain
        print_message(
            f"The sandbox is up at {control.url}. Ctrl-C stops it.",
            f"Paste the lines above into another shell, then try `enrich company {sample}`.",
        )

    with wrap_os_errors(f"Cannot serve on port {port} (--port moves it)"):
        serve(options, port, print_environment)


def _parse_vendor_settings(flag: str, settings: Iterable[str]) -> Iterator[tuple[str, str]]:
    for setting in settings:
        name, _, value = setting.rpartition("=")
        if name and name not in SERVICES:
            raise EnrichError("invalid_request", f"{flag}: {name!r} is not one of {', '.join(SERVICES)}.")
        yield from ((each, value) for each in ([name] if name else VENDORS))
