"""Uploaded lists, and the runs that were started from them."""

from collections.abc import Collection, Sequence
from contextlib import suppress

from sqlalchemy import Connection

from enrich.contract import PeopleRequest, Run
from enrich.errors import EnrichError
from enrich.rules.identity.request_parsing import read_item
from enrich.rules.identity.resolution import InvalidIdentity
from enrich.rules.identity.suppression import list_person_keys
from enrich.rules.runs.item_results import Json
from enrich.rules.tracking.events import find_mentioned_keys
from enrich.subjects import SUBJECTS, SubjectName
from enrich.validation import UNSTORABLE
from store.console import uploads
from store.console.uploads import Cells, Upload, UploadRun
from store.entities import suppressions
from tasks.operations import runs
from tasks.operations.authorization import Principal
from tasks.runtime import Runtime

__all__ = ["Cells", "Upload", "UploadRun"]

MAX_UPLOAD_BYTES = 50 * 1024 * 1024
_MAX_FILE_NAME_LENGTH = 150
_MAX_LISTED_UPLOADS = 20


def create_upload(
    runtime: Runtime,
    principal: Principal,
    subject: SubjectName,
    file_name: str,
    layout: Json,
    rows: Sequence[list[object]],
    items: Sequence[object],
) -> str:
    """`items` is empty, or has each row's item. An erased person's row is stored without cells."""
    tenant = principal.require(*SUBJECTS[subject].scopes).name
    row_keys = [find_mentioned_keys(" ".join(map(str, row))) for row in rows]
    for keys, item in zip(row_keys, items if subject == "people" else (), strict=False):
        with suppress(InvalidIdentity):
            keys.update(list_person_keys(read_item(PeopleRequest, item)[0].clues))

    def save_upload(connection: Connection) -> str:
        suppressions.acquire_shared_erasure_lock(connection, tenant)
        erased_keys = suppressions.filter_suppressed_keys(connection, tenant, set[str]().union(*row_keys))
        stored_rows: list[tuple[Cells, Collection[str]]] = [
            (row, keys) if erased_keys.isdisjoint(keys) else (None, ())
            for row, keys in zip(rows, row_keys, strict=True)
        ]
        name = UNSTORABLE.sub("?", file_name)[-_MAX_FILE_NAME_LENGTH:]
        return uploads.create_upload(connection, tenant, subject, name, layout, stored_rows)

    return runtime.db.transact(save_upload)


def get_upload(runtime: Runtime, principal: Principal, upload_id: str) -> Upload:
    tenant = principal.require("runs:read").name
    if upload := runtime.db.transact(uploads.find_upload, tenant, UNSTORABLE.sub("?", upload_id)):
        return upload
    raise EnrichError("not_found", "There is no such upload. It may have been deleted.")


def read_upload_rows(
    runtime: Runtime, principal: Principal, upload_id: str, limit: int | None = None
) -> list[Cells]:
    return runtime.db.transact(uploads.load_rows, get_upload(runtime, principal, upload_id).id, limit)


def list_uploads(runtime: Runtime, principal: Principal) -> list[Upload]:
    """Return the latest uploads, newest first."""
    tenant = principal.require("runs:read").name
    return runtime.db.transact(uploads.list_uploads, tenant, _MAX_LISTED_UPLOADS)


def delete_upload(runtime: Runtime, principal: Principal, upload_id: str) -> None:
    upload = get_upload(runtime, principal, upload_id)
    principal.check_scopes(*SUBJECTS[upload.subject].scopes)
    runtime.db.transact(uploads.delete_upload, upload.id)


def start_upload_run(
    runtime: Runtime, principal: Principal, upload_id: str, body: Json, options: Json, idempotency_key: str
) -> Run:
    """`body` has one item for each row. `options` is stored, to read the rows in the same way again."""
    upload = get_upload(runtime, principal, upload_id)
    run = runs.start_run(runtime, principal, upload.subject, body, idempotency_key)
    runtime.db.transact(uploads.link_run, upload.id, run.id, options)
    return run


def find_upload_runs(
    runtime: Runtime, principal: Principal, run_ids: Collection[str]
) -> dict[str, UploadRun]:
    """Return the upload of each of `run_ids` that has one."""
    return runtime.db.transact(uploads.find_upload_runs, principal.require("runs:read").name, run_ids)
