"""The schema's version, and applying the Alembic migrations."""

from pathlib import Path

from sqlalchemy import Connection

from store.database import execute_sql

VERSION_TABLE = "enrich_schema_version"
_MIGRATIONS = Path(__file__).with_name("migrations")

LATEST = max(file.name[:4] for file in (_MIGRATIONS / "versions").glob("[0-9]*.py"))
"""Each migration's file starts with its revision, so that checking it needs no Alembic."""


def get_schema_version(connection: Connection) -> str | None:
    if execute_sql(connection, f"SELECT to_regclass('{VERSION_TABLE}')").scalar() is None:
        return None
    return execute_sql(connection, f"SELECT version_num FROM {VERSION_TABLE}").scalar()


def disable_timeouts(connection: Connection) -> None:
    """Let the current transaction run for as long as a migration, a backup or a restore takes."""
    execute_sql(
        connection, "SET LOCAL idle_in_transaction_session_timeout = 0; SET LOCAL statement_timeout = 0"
    )


def upgrade_schema(connection: Connection, revision: str = "head") -> None:
    """Safe to run from several processes at once."""
    from alembic import command
    from alembic.config import Config

    disable_timeouts(connection)
    execute_sql(connection, "SELECT pg_advisory_xact_lock(hashtext('enrich.migrate'))")
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(_MIGRATIONS).replace("%", "%%"))
    command.upgrade(config, revision)
