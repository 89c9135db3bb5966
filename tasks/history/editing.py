"""Changing entities outside a run."""

from collections.abc import Collection

from sqlalchemy import Connection

from enrich.errors import EnrichError
from enrich.rules.facts.entity_merge import EntityBatch
from enrich.rules.facts.targets import Policy
from enrich.subjects import Subject
from store.entities import facts, repair, suppressions
from store.runs import runs
from store.tenants import Tenant
from store.tier_windows import get_windows_s
from tasks.database_runtime import DatabaseRuntime
from tasks.operations.entities import parse_subject

ENTITY_NOT_FOUND = "There is no such entity. `enrich entity` prints an entity's ref."


def require_subject(ref: str) -> Subject:
    if subject := parse_subject(ref):
        return subject
    raise EnrichError("not_found", ENTITY_NOT_FOUND)


def require_entity(connection: Connection, tenant: Tenant, ref: str) -> str:
    """Return today's ref of the entity that `ref` leads to."""
    if found := facts.find_entity(connection, tenant, ref) if parse_subject(ref) else None:
        return found[0]
    raise EnrichError("not_found", ENTITY_NOT_FOUND)


def lock_entities(
    connection: Connection,
    runtime: DatabaseRuntime,
    tenant: Tenant,
    subject: Subject,
    refs: Collection[str] = (),
) -> EntityBatch:
    """Load the entities of `refs` under the locks that exclude an erasure and a batch's write."""
    suppressions.acquire_shared_erasure_lock(connection, tenant.name)
    windows_s = get_windows_s(connection, tenant.name, runtime.settings.tier_windows_s)
    return facts.lock_entities(
        connection,
        tenant,
        Policy(subject.name, (), "missing", windows_s, runs.get_database_time(connection)),
        refs,
    )


def refuse_open_run(connection: Connection, tenant: Tenant, refs: Collection[str]) -> None:
    """Call it before moving the aliases `refs`: a batch would write its snapshot to either entity."""
    if run_id := repair.find_open_run(connection, tenant, refs):
        raise EnrichError("run_not_ended", f"{run_id} is working on this entity. Wait for it, or cancel it.")
