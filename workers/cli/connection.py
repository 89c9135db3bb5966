"""A command's connection to the store."""

import logging
from collections.abc import Iterator
from contextlib import closing, contextmanager
from importlib import import_module
from importlib.metadata import entry_points

from config import Settings, load_settings
from providers import PLUGIN_GROUP
from tasks.database_runtime import DatabaseRuntime
from tasks.operations.authorization import Principal, get_local_principal
from tasks.operations.system import ensure_schema
from workers.local.servers.lifecycle import open_servers
lazy from tasks.runtime import Runtime
lazy from workers.celery_app import create_app
lazy from workers.logs import configure_logging


@contextmanager
def open_runtime(settings: Settings | None = None, *, migrate: bool = False) -> Iterator[Runtime]:
    """Join the servers, starting the embedded ones if need be. No worker is started.

    An empty or embedded database is migrated. Any other waits for `enrich migrate`: its fleet may
    still run an older version.
    """
    settings = settings or load_settings()
    with connect_unmigrated(settings) as runtime:
        ensure_schema(runtime, can_upgrade=migrate or settings.database_url is None)
        yield runtime


@contextmanager
def connect_unmigrated(settings: Settings | None = None) -> Iterator[Runtime]:
    """As `open_runtime`, for a database at any revision."""
    configure_logging(quiet=True)
    with open_servers(settings or load_settings()) as resolved, closing(Runtime(resolved)) as runtime:
        create_app(resolved)
        yield runtime


@contextmanager
def connect_as(tenant_name: str, *, create_tenant: bool = False) -> Iterator[tuple[Runtime, Principal]]:
    """Yield the first two arguments of an operation on the tenant `tenant_name`."""
    with open_runtime() as runtime:
        yield runtime, get_local_principal(runtime, tenant_name, create_tenant=create_tenant)


@contextmanager
def open_database_runtime() -> Iterator[DatabaseRuntime]:
    """For a command that needs only Postgres. It imports the providers only if a plug-in is installed."""
    logging.basicConfig(handlers=[logging.NullHandler()])  # A library's log line can quote a row.
    if entry_points(group=PLUGIN_GROUP):
        import_module("providers.registry")  # Registers the plug-ins' fields.
    settings = load_settings()
    with open_servers(settings) as resolved, closing(DatabaseRuntime(resolved)) as runtime:
        ensure_schema(runtime, can_upgrade=settings.database_url is None)
        yield runtime


@contextmanager
def connect_to_database_as(tenant_name: str) -> Iterator[tuple[DatabaseRuntime, Principal]]:
    """As `connect_as`, for an operation that needs only Postgres."""
    with open_database_runtime() as runtime:
        yield runtime, get_local_principal(runtime, tenant_name)
