"""A large store, made by copying rows that real runs wrote, under new keys."""

from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import psycopg

from benchmarks.speed.figures import require

_TEMPLATE_COUNT = 500
_INLINE_BYTES = 1900
"""Compressing each copy of a longer row would take most of the time."""


@dataclass(frozen=True)
class Copies:
    table: str
    count: int
    columns: Mapping[str, str]
    """SQL in terms of `n`, the copy's number, for the columns that differ from the template's."""
    where: str = "true"


def _build_key_sql(prefix: str, count: int, n: str = "n") -> str:
    """Spread evenly like a digest, but ascending, which is several times faster to index."""
    return f"'{prefix}' || lpad(to_hex(({n}) * {2**60 // count}), 15, '0') || '5eed0'"


def _list_copies(entities: int) -> list[Copies]:
    """The slowest first. The batches are last, since they refer to the runs."""
    runs, records = entities // 20, entities // 4
    entity, run = _build_key_sql("cmp_", entities), _build_key_sql("run_", runs)
    alias = {
        "ref": _build_key_sql("cmp_", entities, "n / 2") + " || repeat('a', CAST(n % 2 AS int))",
        "entity": _build_key_sql("cmp_", entities, "n / 2"),
    }
    # One record in a hundred is due.
    due = "now() + make_interval(days => CAST(n % 100 AS int)) - interval '1 hour'"
    tracked = {
        "ref": _build_key_sql("crm-", records),
        "entity_ref": _build_key_sql("cmp_", entities, "n * 4"),
        "due_at": due,
    }
    return [
        Copies("entities", entities, {"id": entity}),
        Copies("answers", entities, {"key": _build_key_sql("", entities) + " || '000000000000'"}),
        Copies("aliases", 2 * entities, alias),
        Copies("calls", entities, {"run_id": _build_key_sql("run_", runs, "n / 20"), "position": "n % 20"}),
        Copies("records", records, tracked | {"change": "nextval('record_changes')"}),
        Copies("provider_jobs", runs, {"token": _build_key_sql("", runs)}, "state = 'ended'"),
        Copies("runs", runs, {"id": run, "idempotency_key": run}, "ended_at IS NOT NULL"),
        Copies("batches", runs, {"run_id": run}, "state = 'done'"),
    ]


def fill_store(url: str, tenant: str, entities: int) -> dict[str, int]:
    """Copy the tenant's rows until it has `entities` more. Return the added row count by table."""
    *independent, batches = _list_copies(entities)
    with ThreadPoolExecutor(2) as pool:
        added = dict(pool.map(lambda copies: _copy_rows(url, tenant, copies), independent))
    added.update([_copy_rows(url, tenant, batches)])
    with psycopg.connect(url, autocommit=True) as connection:
        added["deliveries"] = connection.execute(
            "INSERT INTO deliveries (run_id, kind, target, state, attempts) "
            "SELECT id, 'celery_result', id, 'delivered', 1 FROM runs ON CONFLICT DO NOTHING"
        ).rowcount
    return added


def vacuum_tables(url: str, tables: Mapping[str, int]) -> None:
    """Vacuum and analyze, as Postgres would have done in a store that grew over time."""
    with psycopg.connect(url, autocommit=True) as connection:
        connection.execute(f"VACUUM (ANALYZE) {', '.join(tables)}, items")
        connection.execute("CHECKPOINT")


def _copy_rows(url: str, tenant: str, copies: Copies) -> tuple[str, int]:
    table = copies.table
    with psycopg.connect(url) as connection:
        sql = """
            SELECT attname FROM pg_attribute WHERE attrelid = CAST(%s AS regclass)
            AND attnum > 0 AND NOT attisdropped AND attidentity = '' AND attgenerated = ''
        """
        names = [name for (name,) in connection.execute(sql, [table])]
        sql = f"""
            CREATE TEMPORARY TABLE templates AS SELECT row_number() OVER () - 1 AS k, * FROM (
                SELECT * FROM {table} t WHERE tenant = '{tenant}' AND {copies.where}
                AND pg_column_size(t.*) < {_INLINE_BYTES} ORDER BY random() LIMIT {_TEMPLATE_COUNT}) sample
        """
        templates = connection.execute(sql).rowcount
        require(templates, f"no row of {table} to copy")
        # A hash join keeps the order of the series. The triggers would report each copy as a change.
        sql = f"""
            ANALYZE templates;
            SET LOCAL enable_mergejoin = off;
            ALTER TABLE {table} DISABLE TRIGGER USER;
            INSERT INTO {table} ({", ".join(names)})
            SELECT {", ".join(copies.columns.get(name, f"templates.{name}") for name in names)}
            FROM generate_series(CAST(0 AS bigint), {copies.count - 1}) n
            JOIN templates ON k = n % {templates};
            ALTER TABLE {table} ENABLE TRIGGER USER
        """
        connection.execute(sql)
    return table, copies.count
