"""Backing up the database with its media files, and restoring a backup."""

from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from zipfile import ZipFile

from psycopg.errors import DependentObjectsStillExist
from sqlalchemy import Connection

from enrich.errors import EnrichError
from store import schema, tenants
from store.ai import similarity
from store.backup import carry_over, catalog
from store.backup.archive import (
    MANIFEST_NAME,
    MEDIA_PREFIX,
    TABLE_PREFIX,
    Manifest,
    create_archive,
    open_archive,
)
from store.entities import bounces, suppressions
from store.entities.suppressions import SuppressionList
from store.redis import worker_registry
from store.runs import deliveries, runs, scheduling
from store.tracking import outdated_cursors
from tasks.emails.bounces import remove_bounced_addresses
from tasks.operations import erasure
from tasks.operations.authorization import Principal
from tasks.runtime import Runtime
from tasks.tracking.records import settle_ended_run


@dataclass(frozen=True, slots=True)
class BackupResult:
    table_count: int
    image_count: int
    missing_image_count: int
    """Images that the database lists and the media location lacks."""


@dataclass(frozen=True, slots=True)
class RestoreResult:
    has_later_history: bool
    """False if the replaced database was empty or unrelated, so later events are unknown."""
    cancelled_run_count: int
    erased_person_count: int


def create_backup(runtime: Runtime, principal: Principal, path: Path) -> BackupResult:
    """Write one consistent snapshot, at the database's own revision. The fleet may be running."""
    principal.check_scopes("operator")
    engine = runtime.db.engine.execution_options(isolation_level="REPEATABLE READ")
    with create_archive(path) as archive, engine.begin() as connection:
        schema.disable_timeouts(connection)
        revision = schema.get_schema_version(connection)
        if revision is None:
            raise EnrichError("not_found", "The database is empty, so there is nothing to back up.")
        catalog.lock_tables(connection, exclusive=False)
        manifest = Manifest(
            revision=revision,
            created_at=datetime.now(UTC),
            tables=catalog.list_tables(connection),
            sequences=catalog.list_sequences(connection),
        )
        archive.writestr(MANIFEST_NAME, manifest.model_dump_json(indent=1))
        for table, columns in manifest.tables.items():
            with archive.open(TABLE_PREFIX + table, "w", force_zip64=True) as output:
                catalog.export_table(connection, table, columns, output)
        image_paths, image_count = carry_over.list_image_paths(connection), 0
        for image_path in sorted(image_paths):
            if image := runtime.media.read_file(image_path):
                archive.writestr(MEDIA_PREFIX + image_path, image)
                image_count += 1
    return BackupResult(len(manifest.tables), image_count, len(image_paths) - image_count)


def read_backup_time(path: Path) -> datetime:
    with open_archive(path) as (_, manifest):
        return manifest.created_at


def restore_backup(runtime: Runtime, principal: Principal, path: Path) -> RestoreResult:
    """Replace the database in one transaction, so that a failure leaves it unchanged."""
    principal.check_scopes("operator")
    if workers := worker_registry.list_live_workers(runtime.redis):
        raise EnrichError("unavailable", f"Stop the fleet first: worker {workers[0].name} is running.")
    with open_archive(path) as (archive, manifest), runtime.db.engine.begin() as connection:
        if max(manifest.revision, schema.get_schema_version(connection) or "") > schema.LATEST:
            owner = "backup" if manifest.revision > schema.LATEST else "database"
            raise EnrichError("unavailable", f"The {owner} was made by a newer Enrich. Upgrade this one.")
        schema.upgrade_schema(connection)
        catalog.lock_tables(connection, exclusive=True)
        # Cancelling releases the allocations of open runs, which must not carry over as spend.
        _cancel_open_runs(connection)
        carry_over.save_replaced_rows(connection)
        suppression_list = suppressions.export_list(connection)
        replaced_images = carry_over.list_image_paths(connection)
        replaced_task_ids = carry_over.list_celery_task_ids(connection)

        last_outdated_cursor = _replace_schema(connection, archive, manifest)
        has_later_history = carry_over.has_common_tenant(connection)
        cancelled_run_count = _cancel_open_runs(connection)
        carry_over.merge_replaced_rows(connection)
        outdated_cursors.mark_outdated(connection, last_outdated_cursor)
        _repeat_bounces(connection)
        erased_person_count = _repeat_erasures(connection, runtime, suppression_list)

        restored_images = carry_over.list_image_paths(connection)
        _restore_images(runtime, archive, restored_images)
        lost_task_ids = replaced_task_ids - carry_over.list_celery_task_ids(connection)
    # No row leads to these any more, so a later erasure could not find them.
    for image_path in replaced_images - restored_images:
        runtime.media.delete_file(image_path)
    for task_id in lost_task_ids:
        erasure.delete_celery_result(runtime, task_id)
    erasure.compact_redis_log(runtime)
    return RestoreResult(has_later_history, cancelled_run_count, erased_person_count)


def _replace_schema(connection: Connection, archive: ZipFile, manifest: Manifest) -> int:
    """Load the backup at its own revision and migrate it. Return the highest change number issued before."""
    replaced_objects, replaced_sequences = (
        catalog.list_objects(connection),
        catalog.list_sequences(connection),
    )
    try:
        catalog.drop_objects(connection, replaced_objects)
    except DependentObjectsStillExist as error:
        detail = f"Drop what depends on Enrich's tables, and restore again: {error.diag.message_detail}"
        raise EnrichError("invalid_request", detail) from None
    schema.upgrade_schema(connection, manifest.revision)
    with catalog.suspend_constraints(connection):
        # The backup also has other applications' tables if they shared the schema.
        for table in catalog.list_tables(connection).keys() & manifest.tables.keys():
            with archive.open(TABLE_PREFIX + table) as source:
                catalog.import_table(connection, table, manifest.tables[table], source)
    catalog.advance_sequences(connection, manifest.sequences, replaced_sequences)
    last_change = catalog.list_sequences(connection)[outdated_cursors.CHANGE_SEQUENCE]
    schema.upgrade_schema(connection)
    catalog.advance_sequences(connection, replaced_sequences)
    similarity.rebuild_indexes(connection)
    if foreign_objects := replaced_objects - catalog.list_objects(connection):
        names = ", ".join(sorted(each.identity for each in foreign_objects))
        detail = f"A restore would drop {names}, which Enrich did not create. Move them to another schema."
        raise EnrichError("invalid_request", detail)
    return last_change


def _cancel_open_runs(connection: Connection) -> int:
    cancelled_run_count = 0
    for run_id in carry_over.expire_leases(connection):
        cancelled_run_count += runs.end_run(connection, run_id, "cancelled")
        scheduling.close_idle_batches(connection, run_id)
        deliveries.mark_due(connection, run_id)
    while settle_ended_run(connection):
        pass
    return cancelled_run_count


def _repeat_bounces(connection: Connection) -> None:
    for name, refs in carry_over.merge_bounces(connection).items():
        tenant = tenants.ensure_tenant(connection, name)
        remove_bounced_addresses(connection, tenant, bounces.find_stored_addresses(connection, tenant, refs))


def _repeat_erasures(connection: Connection, runtime: Runtime, replaced: SuppressionList) -> int:
    if not replaced.digests:
        return 0
    restored = suppressions.export_list(connection)
    if restored.digests and restored.key != replaced.key:
        detail = "The database has erased people under another fleet's key. Restore into an empty database."
        raise EnrichError("invalid_request", detail)
    suppressions.adopt_key(connection, bytes.fromhex(replaced.key))
    erased_person_count = 0
    for name, digests in replaced.digests.items():
        if not set(digests) <= set(restored.digests.get(name, ())):
            suppressions.add_digests(connection, name, digests)
            tenant = tenants.ensure_tenant(connection, name)
            erased_person_count += erasure.erase_suppressed_people(connection, runtime, tenant)
    return erased_person_count


def _restore_images(runtime: Runtime, archive: ZipFile, image_paths: set[str]) -> None:
    for name in archive.namelist():
        if (image_path := name.removeprefix(MEDIA_PREFIX)) in image_paths:
            directory, extension = image_path.rpartition("/")[0], image_path.rpartition(".")[2]
            runtime.media.save_file(directory, archive.read(name), extension)
