"""Everything that is stored about a tenant's companies or people."""

from typing import Annotated, Any, Literal

from fastapi import APIRouter, Query, Response
from fastapi.responses import StreamingResponse

from enrich.models.export import MAX_EXPORT_PAGE, ExportPage
from enrich.subjects import SUBJECTS, SubjectName
from tasks import export
from tasks.runtime import get_runtime
from workers.lists.writer import MEDIA_TYPES, encode_table
from workers.reports.entity_export import build_table, format_json_lines
from workers.web.auth import Authenticated
from workers.web.bodies import build_json_response

router = APIRouter(tags=["entities"])

Format = Annotated[Literal["json", "csv", "xlsx", "jsonl"], Query(alias="format")]
Limit = Annotated[int, Query(ge=1, description="At most 1,000 are given.")]
Cursor = Annotated[str, Query(pattern=r"^([a-z]{3}_[0-9a-f]{20})?$", description="The last `next_cursor`.")]

_FILE_FORMATS: dict[int | str, dict[str, Any]] = {200: {"content": {it: {} for it in MEDIA_TYPES.values()}}}


@router.get("/{subject}/export", response_model=ExportPage, responses=_FILE_FORMATS)
def export_entities(
    principal: Authenticated,
    subject: SubjectName,
    format_name: Format = "json",
    limit: Limit = MAX_EXPORT_PAGE,
    cursor: Cursor = "",
) -> Response:
    """Needs `runs:read`. Free. In every format, the header `Enrich-Next-Cursor` is set if a page follows."""
    page = export.export_entities(get_runtime(), principal, subject, cursor, limit)
    headers = {"Cache-Control": "no-store", "X-Content-Type-Options": "nosniff"}
    if page.next_cursor:
        headers["Enrich-Next-Cursor"] = page.next_cursor
    if format_name == "json":
        return build_json_response(page, headers=headers)
    headers["Content-Disposition"] = f'attachment; filename="{subject}.{format_name}"'
    chunks = (
        format_json_lines([page])
        if format_name == "jsonl"
        else encode_table(format_name, *build_table(SUBJECTS[subject], [page]), bom="auto")
    )
    return StreamingResponse(chunks, headers=headers, media_type=MEDIA_TYPES[format_name])
