"""The tasks that other services send: `company.enrich`, `people.enrich` and `enrich.cancel`."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import structlog
from celery import Task, shared_task
from celery.exceptions import Ignore

from enrich.errors import EnrichError
from enrich.rules.identity.request_parsing import parse_request
from enrich.subjects import SUBJECTS
from store.database import CONNECTION_ERRORS
from store.runs.deliveries import CeleryTask
from tasks.operations import admission
from tasks.operations.authorization import get_tenant
from tasks.pipeline.deliveries import dump_continuation
from tasks.runtime import get_runtime

_RETRY_S = 5
_CANCEL_RETRY_S, _CANCEL_RETRY_COUNT = 1, 10
"""A cancel can overtake the task that it names, whose run then does not exist yet."""
_USAGE = 'Send kwargs={"tenant": NAME, "request": {"items": [...]}} and nothing else.'

log = structlog.get_logger()


@contextmanager
def _translate_errors(task: Task[Any, Any]) -> Iterator[None]:
    """Retry `task` after a temporary error, and fail it with a built-in exception type after any other."""
    try:
        yield
    except EnrichError as error:
        if error.code == "too_much_queued":
            raise task.retry(countdown=_RETRY_S) from None
        log.warning("entry_refused", code=error.code)
        # A built-in type, which a caller that has only Celery can raise again.
        raise ValueError(f"{error.code}: {error.detail}") from None
    except CONNECTION_ERRORS:
        raise task.retry(countdown=_RETRY_S) from None
    except Exception:
        # Its own text can quote an item, and a result stays in Redis.
        log.exception("entry_failed")
        raise RuntimeError("internal_error: The service's log has the cause.") from None


def _submit_run(
    task: Task[Any, Any], subject: str, args: tuple[object, ...], kwargs: dict[str, object]
) -> None:
    tenant, celery_task = (
        kwargs.get("tenant"),
        CeleryTask(str(task.request.id), dump_continuation(task.request)),
    )
    if isinstance(decoding_error := kwargs.get("request"), EnrichError):
        raise decoding_error
    if args or kwargs.keys() != {"tenant", "request"} or not isinstance(tenant, str):
        raise EnrichError("invalid_request", _USAGE)
    request = parse_request(subject, kwargs["request"])
    owner = get_runtime().db.transact(get_tenant, tenant)
    admission.submit_run(get_runtime(), owner, request, celery_task.id, celery_task=celery_task)


def _add_entry_task(subject: str) -> None:
    @shared_task(
        name=f"{subject}.enrich",
        bind=True,
        base=Task,
        ignore_result=False,
        max_retries=None,
        reject_on_worker_lost=True,
        throws=(ValueError,),
    )
    def accept_request(task: Task[Any, Any], /, *args: object, **kwargs: object) -> None:
        with _translate_errors(task):
            _submit_run(task, subject, args, kwargs)
        # The outbox stores the result and continues the caller's canvas when the run ends.
        raise Ignore


for _subject in SUBJECTS:
    _add_entry_task(_subject)


@shared_task(name="enrich.cancel", bind=True, ignore_result=False, max_retries=None, throws=(ValueError,))
def cancel_run(task: Task[Any, Any], tenant: str, task_id: str) -> str:
    """Cancel the run that the task `task_id` started, and return the run's id."""
    with _translate_errors(task):
        owner = get_runtime().db.transact(get_tenant, str(tenant))
        if run_id := get_runtime().db.transact(admission.find_run_id, owner, str(task_id)):
            admission.cancel_run(get_runtime(), owner.name, run_id)
            return run_id
        if task.request.retries >= _CANCEL_RETRY_COUNT:
            raise EnrichError("not_found", "No run of this tenant was started by task_id.")
    raise task.retry(countdown=_CANCEL_RETRY_S)
