"""Runs the real fleet against the sandbox, in a temporary home directory."""

import os
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from tempfile import TemporaryDirectory

from config import load_settings
from enrich.contract import Run
from enrich.money import format_usd
from enrich.rules.runs.item_results import Json
from enrich.subjects import DEFAULT_TENANT, SUBJECTS, SubjectName
from providers.registry import SOURCES
from providers.sandbox.control import SandboxControl
from providers.sandbox.dataset.population import Population
from providers.sandbox.options import VENDORS, SandboxOptions
from providers.sandbox.samples import messy_companies, messy_people
from providers.sandbox.server import running_sandbox
from tasks.ai.operations import put_ai_field
from tasks.operations import runs
from tasks.operations.authorization import Principal, get_local_principal
from tasks.runtime import Runtime
from workers.cli.connection import open_runtime
from workers.cli.execution.waiting import wait_for_run
from workers.cli.execution.worker_manager import WorkerManager
from workers.cli.output import item_table
from workers.cli.signals import Interrupts, defer_interrupts
from workers.cli.terminal import create_console, format_count
from workers.lists.listing import get_item_label
from workers.local.servers.binaries import ensure_installed
from workers.local.servers.server_supervisor import SERVERS

POPULATION = SandboxOptions(seed=7, companies=500, people=500)
COMPANY_SAMPLE = {"count": 10, "seed": 372}
PEOPLE_SAMPLE = {"count": 5, "seed": 109}
"""Seeds whose few rows include a duplicate, a namesake, a useless row and a catch-all address."""

SEGMENT_FIELD = {
    "kind": "label",
    "inputs": ["industry", "description"],
    "labels": {
        "technology": "software, internet, computer, technology, information or telecommunications",
        "industrial": "manufacturing, machinery, automation, construction, logistics or energy",
        "services": "financial, insurance, consulting, marketing, education, health or legal services",
        "consumer": "retail, food, beverages, apparel, hospitality or consumer goods",
    },
}

_USER_SETTING_PREFIXES = ("ENRICH_", "PG")


def run_demo() -> None:
    # Install the servers first, while Ctrl-C can still exit at once with nothing to clean up.
    for server in SERVERS.values():
        ensure_installed(server.package, server.major)
    with defer_interrupts() as interrupts, _open_session(interrupts) as session:
        population = session.sandbox.population
        companies = [sample.row for sample in messy_companies(population, **COMPANY_SAMPLE)]
        session.show_example(
            "companies, as messy as a real list", "company", companies, {"preset": "standard"}
        )
        put_ai_field(session.runtime, session.principal, "company", "segment", SEGMENT_FIELD)
        session.show_example(
            "companies, labelled by a fake model", "company", companies, {"fields": ["name", "ai.segment"]}
        )
        people = [sample.row for sample in messy_people(population, **PEOPLE_SAMPLE)]
        session.show_example(
            "people, with work email", "people", people, {"fields": ["full_name", "title", "work_email"]}
        )
        options = {"fields": ["email_check", "work_email"], "order": "cheapest"}
        session.show_example(
            "addresses from a CRM, checked and replaced", "people", _list_crm_rows(population), options
        )
    interrupts.exit_if_any()
    print("\nThe demo's data is gone. For real data, run `enrich company DOMAIN`.")


def _list_crm_rows(population: Population) -> list[dict[str, str]]:
    """Return rows whose addresses are good, dead, and on a catch-all domain."""
    people = [it for it in population.people() if it.work_email and not (it.is_greylisted or it.opted_out)]
    deliverable_person = next(it for it in people if it.plain)
    dead = next(
        it
        for it in people
        if it.plain and it is not deliverable_person and it.outdated_email and "prospeo" in it.known_by
    )
    catch_all_person = next(it for it in people if it.email_status == "CATCH_ALL")
    addresses = (
        (deliverable_person, deliverable_person.work_email),
        (dead, dead.outdated_email),
        (catch_all_person, catch_all_person.work_email),
    )
    return [
        {"email": str(address), "full_name": person.full_name, "company_domain": person.employer_domain}
        for person, address in addresses
    ]


def build_demo_environment(
    inherited: Mapping[str, str], home: str, sandbox: Mapping[str, str]
) -> dict[str, str]:
    """Drop the user's settings and keys, and allow only the sources that the sandbox fakes."""
    kept = {
        name: value
        for name, value in inherited.items()
        if not (
            name.upper().startswith(_USER_SETTING_PREFIXES) or name.upper().endswith(("_API_KEY", "_PROXY"))
        )
    }
    faked_sources = [source for source in SOURCES.values() if source.endpoint.vendor.name in VENDORS]
    sources = {
        f"ENRICH_{subject.upper()}_SOURCES": ",".join(
            it.name for it in faked_sources if it.subject == subject
        )
        for subject in SUBJECTS
    }
    return {**kept, **sandbox, **sources, "ENRICH_HOME": home}


@dataclass(frozen=True)
class _DemoSession:
    runtime: Runtime
    principal: Principal
    workers: WorkerManager
    sandbox: SandboxControl
    interrupts: Interrupts

    def show_example(
        self, description: str, subject: SubjectName, rows: Sequence[Mapping[str, str]], options: Json
    ) -> None:
        console = create_console(sys.stdout)
        console.print(f"\n{len(rows)} {description}", style="bold")
        run, billed = self._run_example(subject, rows, options)
        items = runs.iterate_items(self.runtime, self.principal, run.id)
        item_table.print_lines(console, run.fields, list(zip(map(get_item_label, rows), items, strict=True)))
        console.print(f"\nFirst run:  cost ${run.cost_usd}; {billed}")
        run, billed = self._run_example(subject, rows, options)
        console.print(f"Same again: cost ${run.cost_usd}; {billed}")

    def _run_example(
        self, subject: SubjectName, rows: Sequence[Mapping[str, str]], options: Json
    ) -> tuple[Run, str]:
        """The ended run, and what the sandbox itself charged for it."""
        self.interrupts.exit_if_any()
        before = self.sandbox.tally(), self.sandbox.tally("ai")
        run_id = runs.start_run(self.runtime, self.principal, subject, {"items": rows, **options}).id
        wait_for_run(self.runtime, self.principal, self.workers, self.interrupts, run_id)
        self.interrupts.exit_if_any()
        after = self.sandbox.tally(), self.sandbox.tally("ai")
        requests = format_count(
            sum(it.requests for it in after) - sum(it.requests for it in before), "request"
        )
        micros = sum(it.micros for it in after) - sum(it.micros for it in before)
        billed = f"the sandbox's own bill: ${format_usd(micros)} for {requests}"
        return runs.get_run(self.runtime, self.principal, run_id), billed


@contextmanager
def _open_session(interrupts: Interrupts) -> Iterator[_DemoSession]:
    print("Starting Postgres, Valkey, a worker and a sandbox of invented vendors.", flush=True)
    with ExitStack() as stack:
        home = stack.enter_context(TemporaryDirectory(prefix="enrich-demo-"))
        sandbox = stack.enter_context(running_sandbox(POPULATION))
        environment = build_demo_environment(os.environ, home, sandbox.environment())
        os.environ.clear()
        os.environ.update(environment)
        interrupts.exit_if_any()
        settings = load_settings()
        runtime = stack.enter_context(open_runtime(settings))
        interrupts.exit_if_any()
        workers = stack.enter_context(closing(WorkerManager(runtime, settings)))
        workers.ensure_worker(run_id="", item_count=1)
        yield _DemoSession(
            runtime, get_local_principal(runtime, DEFAULT_TENANT), workers, sandbox, interrupts
        )
