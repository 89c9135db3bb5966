"""AI field definitions, and similar entities."""

from typing import Annotated

from fastapi import APIRouter

from enrich.models.ai import AiField, AiFieldDefinition, AiFieldList, SimilarEntities
from enrich.subjects import SUBJECTS, SubjectName
from tasks.ai import operations
from tasks.runtime import get_runtime
from workers.web.auth import Authenticated, read_json
from workers.web.bodies import document_request_body

router = APIRouter(tags=["ai-fields"])


@router.get("/entities/{ref}/similar")
def find_similar_entities(principal: Authenticated, ref: str, field: str, limit: int = 10) -> SimilarEntities:
    """Needs `runs:read`. Free. `field` is an embedding, and `limit` is at most 100."""
    return operations.find_similar_entities(get_runtime(), principal, ref, field, limit)


def _add_routes(subject: SubjectName) -> None:
    path = f"/{subject}/ai-fields"

    @router.get(path, name=f"list_{subject}_ai_fields")
    def list_ai_fields(principal: Authenticated) -> AiFieldList:
        """Needs `runs:read`."""
        return operations.list_ai_fields(get_runtime(), principal, subject)

    @router.get(path + "/{name}", name=f"get_{subject}_ai_field")
    def get_ai_field(principal: Authenticated, name: str) -> AiField:
        """Needs `runs:read`."""
        return operations.get_ai_field(get_runtime(), principal, subject, name)

    @router.put(
        path + "/{name}",
        name=f"put_{subject}_ai_field",
        openapi_extra=document_request_body(AiFieldDefinition),
    )
    def put_ai_field(
        principal: Authenticated, name: str, body: Annotated[object, read_json(256 * 1024)]
    ) -> AiField:
        """Needs `admin`. A changed definition deletes the field's values."""
        return operations.put_ai_field(get_runtime(), principal, subject, name, body)

    @router.delete(path + "/{name}", name=f"delete_{subject}_ai_field", status_code=204)
    def delete_ai_field(principal: Authenticated, name: str) -> None:
        """Needs `admin`. Deletes the field's values too."""
        operations.delete_ai_field(get_runtime(), principal, subject, name)


for _subject in SUBJECTS.values():
    _add_routes(_subject.name)
