"""Uploads: mapping their columns, pricing and starting their runs, and downloading the filled file."""

from pathlib import PurePath
from urllib.parse import quote, urlencode

from starlette.datastructures import UploadFile
from starlette.responses import Response

from enrich.errors import EnrichError
from enrich.models.ai import AI_PREFIX, ATTRIBUTE_PREFIX
from enrich.rules.fields import select_fields
from tasks.ai.operations import list_ai_fields
from tasks.console import uploads
from tasks.console.uploads import Upload
from tasks.operations import runs
from workers.lists.fill import FilledTable
from workers.lists.headers import INPUT_HEADERS
from workers.lists.listing import BadList, TextStyle
from workers.lists.reader import FileOptions
from workers.lists.result_table import build_result_table
from workers.lists.writer import MEDIA_TYPES, Rows, TableFormat, encode_table
from workers.web.console import uploaded_lists
from workers.web.console.context import PageContext
from workers.web.console.labels import TRIAL_ROW_COUNT
from workers.web.console.routing import PageRouter
from workers.web.console.uploaded_lists import ListOptions

_PREVIEW_ROW_COUNT = 200
_MULTIPART_OVERHEAD_BYTES = 4096

pages = PageRouter()


@pages.add("/console/uploads", "POST", max_body_bytes=uploads.MAX_UPLOAD_BYTES + _MULTIPART_OVERHEAD_BYTES)
def create_upload(context: PageContext) -> Response:
    file = context.form.get("file")
    if not (isinstance(file, UploadFile) and file.filename):
        raise EnrichError("invalid_request", "Choose a file.")
    options = FileOptions(**context.select("encoding", "sheet"), has_header=not context.get("no_header"))
    upload_id = uploaded_lists.store_file(
        *context.caller, context.subject, file.filename, file.file.read(), options
    )
    return context.redirect(f"/console/uploads/{upload_id}")


@pages.add("/console/uploads")
def open_trial(context: PageContext) -> Response:
    upload_id = quote(context.get("upload_id") or "-", safe="")
    return context.redirect(f"/console/uploads/{upload_id}?{urlencode(context.select('trial'))}")


@pages.add("/console/uploads/{upload_id}")
def show_upload(context: PageContext, upload_id: str) -> Response:
    upload, trial_field = uploads.get_upload(*context.caller, upload_id), context.get("trial")
    if trial_field:
        options = ListOptions(fields=[trial_field], row_limit=TRIAL_ROW_COUNT)
    else:
        options = ListOptions(fields=list(select_fields(upload.subject)))
    return _render_upload(context, upload, options, estimate=None)


@pages.add("/console/uploads/{upload_id}/estimate", "POST")
def estimate_upload(context: PageContext, upload_id: str) -> Response:
    upload = uploads.get_upload(*context.caller, upload_id)
    options = _parse_options(context, upload)
    return _render_upload(context, upload, options, **_build_price(context, upload, options))


@pages.add("/console/runs/{run_id}/continue/estimate", "POST")
def estimate_continuation(context: PageContext, run_id: str) -> Response:
    """The whole list runs again. What the first run bought is stored, and costs nothing."""
    upload, options = _find_run_upload(context, run_id) or (None, None)
    if not (upload and options):
        raise EnrichError("not_found", "This run has no upload.")
    if context.get("whole_list"):
        options.row_limit = None
    return context.render("confirm_run.html", **_build_price(context, upload, options))


@pages.add("/console/uploads/{upload_id}/runs", "POST")
def start_run(context: PageContext, upload_id: str) -> Response:
    upload = uploads.get_upload(*context.caller, upload_id)
    options, key = context.read_confirmation(upload.id)
    cap_usd = context.get("max_cost_usd")
    run_id = uploaded_lists.start_run(*context.caller, upload, ListOptions(**options), cap_usd, key)
    return context.redirect(f"/console/runs/{run_id}")


@pages.add("/console/uploads/{upload_id}/delete", "POST")
def delete_upload(context: PageContext, upload_id: str) -> Response:
    uploads.delete_upload(*context.caller, upload_id)
    return context.redirect("/", "deleted")


@pages.add("/console/runs/{run_id}/download")
def download_results(context: PageContext, run_id: str) -> Response:
    """Send the filled file, or only the results if the run has no upload."""
    run = runs.get_run(*context.caller, run_id, with_items=False)
    table_format: TableFormat = "xlsx" if context.get("format") == "xlsx" else "csv"
    items = runs.iterate_items(*context.caller, run.id)
    rows: Rows
    if found := _find_run_upload(context, run.id):
        upload, options = found
        listing = uploaded_lists.load_listing(*context.caller, upload, options)
        table = FilledTable(listing, options.fields)
        columns, rows, style = table.columns, table.iterate_rows(items), listing.style
        name = f"{PurePath(upload.file_name).stem}-enriched"
    else:
        (columns, rows), style, name = build_result_table(run.fields, items, None), TextStyle(), run.id
    chunks = encode_table(table_format, columns, rows, delimiter=style.delimiter, bom=style.has_bom or "auto")
    return context.send_file(f"{name}.{table_format}", MEDIA_TYPES[table_format], chunks)


def _parse_options(context: PageContext, upload: Upload) -> ListOptions:
    if not context.get_all("fields"):
        raise EnrichError("invalid_request", "Choose at least one field.")
    choices = [context.get(f"column_{index}") for index in range(len(upload.layout["columns"]))]
    return ListOptions(
        fields=context.get_all("fields"),
        targets={index: "" if it == "ignore" else it for index, it in enumerate(choices) if it},
        request_options=context.select("refresh", "order", "track"),
        row_limit=TRIAL_ROW_COUNT if context.get("is_trial") else None,
    )


def _build_price(context: PageContext, upload: Upload, options: ListOptions) -> dict[str, object]:
    """Return the variables of `estimate.html`."""
    body = uploaded_lists.build_request(
        uploaded_lists.load_listing(*context.caller, upload, options), options
    )
    return {
        "estimate": runs.estimate_run(*context.caller, upload.subject, body),
        "start_path": f"/console/uploads/{upload.id}/runs",
        "confirmation": context.create_confirmation(upload.id, options.model_dump()),
    }


def _find_run_upload(context: PageContext, run_id: str) -> tuple[Upload, ListOptions] | None:
    run = runs.get_run(*context.caller, run_id, with_items=False)
    found = uploads.find_upload_runs(*context.caller, [run.id]).get(run.id)
    return (
        (uploads.get_upload(*context.caller, found.upload_id), ListOptions(**found.options))
        if found
        else None
    )


def _render_upload(context: PageContext, upload: Upload, options: ListOptions, **price: object) -> Response:
    rows = uploaded_lists.load_rows(*context.caller, upload, _PREVIEW_ROW_COUNT)
    ai_fields = list_ai_fields(*context.caller, upload.subject).ai_fields
    try:
        listing, problem = uploaded_lists.map_rows(upload, rows, options), None
    except BadList as error:
        listing, problem = None, error.detail
    inputs = {name for field in ai_fields for name in field.inputs if name.startswith(ATTRIBUTE_PREFIX)}
    return context.render(
        "upload.html",
        upload=upload,
        rows=rows,
        options=options,
        listing=listing,
        problem=problem,
        inputs=[*INPUT_HEADERS[upload.subject], *sorted(inputs)],
        ai_fields=[AI_PREFIX + field.name for field in ai_fields],
        **price,
    )
