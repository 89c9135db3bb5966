"""The time to serve each console page: `python -m benchmarks.console_pages [ENTITIES]`.

A real run of 200 uploaded rows is copied in SQL until the tenant has ENTITIES entities, and the run has half
as many rows. Each page is requested over HTTP from the web process, while no worker runs.
"""

import argparse
import statistics
import time
from collections.abc import Callable
from contextlib import closing
from functools import partial

import httpx
import psycopg

from benchmarks.speed.environment import Options, open_environment
from enrich.rules.fields import select_fields
from tests.support.console import ConsoleClient
from tests.support.stack import DEFAULT_SCOPES

_TEMPLATE_ROW_COUNT = 200
_TARGET_MS = 300

# `n` numbers the copies of each template row. A copy's entity ref is derived from the template's and `n`.
_COPY_REF = "'cmp_' || left(md5({} || n), 20)"
_COPY_POSITION = f"position + n * {_TEMPLATE_ROW_COUNT}"
_RENAMED_RECORD = """
    jsonb_set(record, '{facts,name,value}',
              to_jsonb(concat(record #>> '{facts,name,value}', ' ', left(md5(id || n), 6))), false)
"""


def copy_rows(connection: psycopg.Connection, table: str, copy_count: int, **changes: str) -> None:
    """Insert `copy_count` copies of every row, with the SQL expressions `changes` in place of its columns."""
    sql = """
        SELECT quote_ident(attname) FROM pg_attribute WHERE attrelid = CAST(%s AS regclass)
        AND attnum > 0 AND NOT attisdropped AND attidentity = '' AND attgenerated = ''
    """
    columns = [name for (name,) in connection.execute(sql, [table])]
    values = ", ".join(changes.get(name.strip('"'), name) for name in columns)
    connection.execute(f"""
        ALTER TABLE {table} DISABLE TRIGGER USER;
        INSERT INTO {table} ({", ".join(columns)}) SELECT {values}
        FROM generate_series(1, {copy_count}) n, {table};
        ALTER TABLE {table} ENABLE TRIGGER USER
    """)


def grow_store(database_url: str, entity_count: int) -> None:
    with psycopg.connect(database_url, autocommit=True) as connection:
        [(template_count,)] = connection.execute("SELECT count(*) FROM entities")
        entity_copies = -(-entity_count // template_count) - 1
        row_copies = entity_count // 2 // _TEMPLATE_ROW_COUNT - 1
        entity, entity_ref = _COPY_REF.format("entity"), _COPY_REF.format("entity_ref")
        change = "nextval('record_changes')"
        connection.execute("SET synchronous_commit = off; SET jit = off")
        copy_rows(connection, "entities", entity_copies, id=_COPY_REF.format("id"), record=_RENAMED_RECORD)
        copy_rows(connection, "aliases", entity_copies, ref=_COPY_REF.format("ref"), entity=entity)
        copy_rows(connection, "history", entity_copies, id=change, entity=entity)
        copy_rows(connection, "items", row_copies, position=_COPY_POSITION, entity_ref=entity_ref)
        copy_rows(connection, "calls", row_copies, position=_COPY_POSITION)
        copy_rows(connection, "upload_rows", row_copies, position=_COPY_POSITION)
        copy_rows(connection, "batches", row_copies, seq=_COPY_POSITION.replace("position", "seq"))
        copy_rows(
            connection, "records", row_copies, ref="ref || '-' || n", entity_ref=entity_ref, change=change
        )
        connection.execute(f"""
            UPDATE runs SET size = size * {row_copies + 1};
            UPDATE uploads SET row_count = row_count * {row_copies + 1}
        """)
        connection.execute("VACUUM (ANALYZE)")
        for table in ("entities", "items", "calls"):
            [(row_count,)] = connection.execute(f"SELECT count(*) FROM {table}")
            print(f"{table}: {row_count:,}", flush=True)


def measure_ms(send_request: Callable[[], httpx.Response]) -> float:
    started_at = time.perf_counter()
    send_request().raise_for_status()
    return (time.perf_counter() - started_at) * 1000


def list_requests(
    console: ConsoleClient, upload_path: str, run_path: str, entity: str, row_count: int
) -> dict[str, Callable[[], httpx.Response]]:
    sections = "search reviews changes spend segments plan vendors ai-fields keys privacy"
    sections += " spend/breakdown plan/applied"
    filter_rows, search = partial(console.post, run_path), partial(console.post, "/console/search")
    return {
        "lists": partial(console.get, "/"),
        "upload": partial(console.get, upload_path),
        "run": partial(console.get, run_path),
        "run, last rows": partial(filter_rows, start=row_count - 50),
        "run, state that no row has": partial(filter_rows, state="invalid"),
        "run, text that no row has": partial(filter_rows, text="nowhere"),
        "run, missing field": partial(filter_rows, missing_field="revenue_range"),
        "run, field that no row lacks": partial(filter_rows, missing_field="domain"),
        "search, one letter": partial(search, text="s"),
        "search, word that all have": partial(search, text="example"),
        "search, no match": partial(search, text="nowhere"),
        "search, later page": partial(search, cursor=entity),
        "entity": partial(console.get, f"/console/entities/{entity}"),
        **{name: partial(console.get, f"/console/{name}") for name in sections.split()},
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("entities", type=int, nargs="?", default=100_000)
    parser.add_argument("--repeats", type=int, default=5)
    arguments = parser.parse_args()
    with open_environment(Options(repeats=1, seed=1, scale=1, baselines="none")) as benchmark:
        deployment = benchmark.create_deployment({"ENRICH_WORKER_PROCESSES": "2"})
        caller = deployment.create_caller((*DEFAULT_SCOPES, "admin"))
        deployment.start(["web"])
        with closing((console := ConsoleClient(deployment.runtime.settings.api_url, caller.key)).http):
            rows = [
                f"{it['ref']},{it['domain']},{'ABC'[int(it['ref']) % 3]}"
                for it in benchmark.build_company_items(_TEMPLATE_ROW_COUNT)
            ]
            upload_path = console.upload("\n".join(["ID,Website,Segment", *rows]))
            with deployment.run_fleet(["worker", "beat"], grace_s=5):
                fields = list(select_fields("company", "standard"))
                run_id = console.start_run(upload_path, "1000", fields=fields, track="true")
                entity = caller.finish(run_id)[1][0]["entity"]
            grow_store(deployment.env["ENRICH_DATABASE_URL"], arguments.entities)
            caller.http.put("/v1/plan", json={"yearly_budget_usd": "2000"}).raise_for_status()
            requests = list_requests(
                console, upload_path, f"/console/runs/{run_id}", entity, arguments.entities // 2
            )
            print(f"{'Page':32}{'first ms':>10}{'median ms':>11}")
            for name, send_request in requests.items():
                first_ms, *later_ms = (measure_ms(send_request) for _ in range(arguments.repeats + 1))
                median_ms = statistics.median(later_ms)
                warning = f"  over {_TARGET_MS} ms" if max(first_ms, median_ms) > _TARGET_MS else ""
                print(f"{name:32}{first_ms:10.0f}{median_ms:11.0f}{warning}", flush=True)


if __name__ == "__main__":
    main()
