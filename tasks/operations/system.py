"""Operations that have no principal: checking the schema, and the routes that need no key."""

from enrich.errors import EnrichError
from store import schema
from store.database import CONNECTION_ERRORS, probe_write
from tasks.database_runtime import DatabaseRuntime
lazy from store.billing import provider_jobs
lazy from store.billing.provider_jobs import StoredJob

DATABASE_ERRORS = CONNECTION_ERRORS
"""What any operation raises while Postgres is down or overloaded."""


def ensure_schema(runtime: DatabaseRuntime, *, can_upgrade: bool) -> None:
    """Migrate an empty database, and an outdated one if `can_upgrade`."""
    version = runtime.db.transact(schema.get_schema_version)
    if version == schema.LATEST:
        return
    if version is not None and version > schema.LATEST:
        raise EnrichError("unavailable", "The database was made by a newer Enrich. Upgrade this one.")
    if version is not None and not can_upgrade:
        raise EnrichError("unavailable", "The database is older than this Enrich. Run `enrich migrate`.")
    runtime.db.transact(schema.upgrade_schema)


def check_health(runtime: DatabaseRuntime) -> None:
    """Raise the error that a submit would raise while Postgres is down, hanging, read-only or full."""
    runtime.db.transact(probe_write)


def find_provider_job(runtime: DatabaseRuntime, token: str) -> StoredJob | None:
    return runtime.db.transact(provider_jobs.find_job, token)
