"""One timing of a feature: a new tenant, its list, and the interfaces."""

import csv
import io
import json
import os
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from functools import partial
from itertools import product
from math import ceil
from pathlib import Path
from typing import Any

import httpx
import mcp
from anyio.from_thread import start_blocking_portal

from benchmarks.speed import command
from benchmarks.speed.environment import BenchmarkEnvironment
from benchmarks.speed.figures import Figure, build_median_figure, require
from enrich.subjects import SubjectName
from tests.support.deployment import Deployment
from workers.lists.writer import TableFormat, encode_table

SMALL_SIZE = 10
_LEDGER_COST = "SELECT sum(cost) FROM calls WHERE tenant = :tenant"


class Case:
    def __init__(
        self,
        benchmark: BenchmarkEnvironment,
        subject: SubjectName,
        size: int,
        deployment: Deployment | None = None,
    ) -> None:
        self.benchmark, self.subject, self.tenant = (
            benchmark,
            subject,
            benchmark.create_tenant(deployment or benchmark.get_default_fleet()),
        )
        self.items: list[Any] = (
            benchmark.build_company_items(size) if subject == "company" else _list_people(benchmark, size)
        )
        self.run_id = ""
        self.entities: list[str] = []
        """The entity refs of the items that `get_enriched_case` has completed."""
        self.directory = benchmark.create_directory()
        self.file = self.write_table("list.csv", self.items)
        self.reset_bill()

    def write_table(self, file_name: str, rows: Sequence[Mapping[str, object]]) -> Path:
        path = self.directory / file_name
        table_format: TableFormat = "xlsx" if path.suffix == ".xlsx" else "csv"
        with path.open("wb") as file:
            file.writelines(encode_table(table_format, list(rows[0]), (list(it.values()) for it in rows)))
        return path

    def run_cli(self, *arguments: object) -> str:
        return command.run_command(self.tenant.deployment.env, *arguments, "--tenant", self.tenant.name)[1]

    def send_request(self, method: str, path: str, body: object = None, **query: object) -> httpx.Response:
        content = None if body is None else json.dumps(body)
        response: httpx.Response = self.tenant.caller.http.request(
            method, path, content=content, params=query
        )
        require(response.is_success, f"{method} {path}: {response.status_code} {response.text[:500]}")
        return response

    def query_integer(self, sql: str) -> int:
        """Return the integer that `sql` selects, or 0 for NULL. `:tenant` is this case's."""
        return int(self.tenant.caller.run_sql(sql)[0][0] or 0)

    def reset_bill(self) -> None:
        """Empty the sandbox's bill, and exclude the tenant's earlier calls from `check_ledger`."""
        self.benchmark.reset_vendors()
        self._earlier_cost = self.query_integer(_LEDGER_COST)

    def check_ledger(self) -> None:
        ledger = self.query_integer(_LEDGER_COST) - self._earlier_cost
        bill = self.benchmark.sandbox.tally().micros + self.benchmark.sandbox.tally("ai").micros
        require(ledger == bill, f"the ledger has {ledger} micro-dollars, the sandbox's bill {bill}")

    @contextmanager
    def connect_mcp(self) -> Iterator[None]:
        """Run `enrich mcp` for `call_tool`."""
        env = {
            "ENRICH_API_URL": self.tenant.deployment.runtime.settings.api_url,
            "ENRICH_KEY": self.tenant.caller.key,
            **{name: os.environ[name] for name in ("PYTHONPATH", "no_proxy") if name in os.environ},
        }
        client = mcp.Client(
            mcp.StdioServerParameters(command=str(command.ENRICH_PATH), args=["mcp"], env=env)
        )
        with start_blocking_portal() as portal, portal.wrap_async_context_manager(client):
            portal.call(client.list_tools)
            self._send_tool_call = partial(portal.call, client.call_tool)
            yield

    def call_tool(self, name: str, **arguments: object) -> Any:
        result = self._send_tool_call(name, arguments)
        require(not result.is_error, f"tool {name} failed: {result.content}")
        return result.structured_content


def collect_pages(get_page: Callable[..., Any], key: str) -> list[Any]:
    """Return the `key` entries of every page. `get_page` takes `cursor` and returns JSON data."""
    page = get_page(cursor="")
    entries = list(page[key])
    while page.get("has_more", page["next_cursor"]):
        page = get_page(cursor=page["next_cursor"])
        entries += page[key]
    return entries


def parse_csv(text: str) -> list[dict[str, str]]:
    return list(csv.DictReader(io.StringIO(text)))


def _list_people(benchmark: BenchmarkEnvironment, size: int) -> list[dict[str, str]]:
    return [
        {
            "ref": str(it.index),
            "linkedin_url": it.linkedin_url,
            "full_name": it.full_name,
            "company_domain": it.employer_domain,
        }
        for it in map(benchmark.sandbox.population.person, range(size))
    ]


def time_interfaces(
    benchmark: BenchmarkEnvironment,
    feature: str,
    large: int,
    prepare: Callable[[int], Case],
    interfaces: Mapping[str, Callable[[Case], Any]],
    check: Callable[[Case, Any], None],
) -> Iterator[Figure]:
    """Only the interface's call is timed. `check` gets what it returned."""
    for size, name in product((SMALL_SIZE, benchmark.options.scale_size(large, 101)), interfaces):
        times = []
        for _ in range(ceil(benchmark.options.repeats / 3)):
            case = prepare(size)
            # An assistant starts the MCP server once for a session, so its start is not timed here.
            with case.connect_mcp() if name.startswith("MCP") else nullcontext():
                started = time.perf_counter()
                result = interfaces[name](case)
                times.append(time.perf_counter() - started)
            check(case, result)
            case.check_ledger()
        yield build_median_figure(f"{feature}, {size:,}: {name}", times, "s")
