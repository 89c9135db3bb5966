"""Fault injection inside the fleet's processes. The product itself has no hooks for faults."""

import os
import signal
import uuid
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from kombu.transport.redis import Channel
from sqlalchemy.exc import OperationalError

from benchmarks.faults.failpoints import (
    DIRECTORY_VARIABLE,
    DISABLED_SAFEGUARD_VARIABLE,
    POISON_DOMAIN,
    ROLE_VARIABLE,
    Failpoints,
    Point,
)
from store.billing import allocations, ledger
from store.database import Database
from store.entities import facts
from store.runs import batches
from tasks.operations import admission
from tasks.pipeline import provider_jobs, stages
from tasks.waterfall.dispatcher import CallDispatcher

_UNCONFIRMED = {
    work.__name__
    for work in (
        admission.admit_run,
        CallDispatcher._reserve_calls,
        CallDispatcher._record_requests,
        provider_jobs._record_updates,
        stages._save_waterfall_results,
        stages.persist_results,
    )
}
"""The transactions whose commit may go unconfirmed."""


def install_fault_hooks() -> None:
    failpoints, role = Failpoints(Path(os.environ[DIRECTORY_VARIABLE])), os.environ[ROLE_VARIABLE]
    _install_failpoints(failpoints, role)
    _duplicate_messages(failpoints)
    _install_poison_item(failpoints)
    if name := os.environ.get(DISABLED_SAFEGUARD_VARIABLE):
        SAFEGUARD_DISABLERS[name]()


def _wrap_function(owner: object, name: str, wrapper: Callable[..., Any]) -> None:
    """Raise if the product no longer has that name, so that a fault cannot silently stop being injected."""
    original = getattr(owner, name)
    setattr(owner, name, lambda *args, **kwargs: wrapper(original, *args, **kwargs))


def _install_failpoints(failpoints: Failpoints, role: str) -> None:
    def evaluate_failpoint(point: Point) -> None:
        match failpoints.trigger_failpoint(role, point):
            case "kill":
                os.kill(os.getpid(), signal.SIGKILL)
            case "kill_parent":
                os.kill(os.getppid(), signal.SIGKILL)
            case "freeze":
                os.kill(os.getpid(), signal.SIGSTOP)
            case "freeze_all":
                os.killpg(os.getppid(), signal.SIGSTOP)
            case "disconnect":
                raise OperationalError(None, None, ConnectionError("the reply to COMMIT was lost"))

    def add_failpoint_before(owner: object, name: str, point: Point) -> None:
        def wrapper(original: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
            evaluate_failpoint(point)
            return original(*args, **kwargs)

        _wrap_function(owner, name, wrapper)

    def save(original: Callable[..., None], *args: Any) -> None:
        original(*args)
        evaluate_failpoint("writing")

    def transact(original: Callable[..., Any], db: Database, work: Any, *args: Any, **kwargs: Any) -> Any:
        result = original(db, work, *args, **kwargs)
        if getattr(work, "__name__", None) in _UNCONFIRMED:
            evaluate_failpoint("committed")
        return result

    add_failpoint_before(admission, "prepare_request", "entering")
    add_failpoint_before(CallDispatcher, "_start_requests", "reserved")
    add_failpoint_before(CallDispatcher, "_settle_requests", "answered")
    _wrap_function(facts, "save_entities", save)
    _wrap_function(Database, "transact", transact)


def _duplicate_messages(failpoints: Failpoints) -> None:
    def put(original: Callable[..., None], channel: Channel, queue: str, message: Any, **kwargs: Any) -> None:
        original(channel, queue, message, **kwargs)
        if failpoints.is_duplicating:
            properties = message["properties"] | {"delivery_tag": str(uuid.uuid4())}
            original(channel, queue, message | {"properties": properties}, **kwargs)
            failpoints.record_event("duplicated")

    _wrap_function(Channel, "_put", put)


def _install_poison_item(failpoints: Failpoints) -> None:
    def plan(original: Callable[..., Any], policy: Any, item: Any) -> Any:
        if item.clues.get("domain") == POISON_DOMAIN:
            failpoints.record_event("poisoned")
            os.kill(os.getpid(), signal.SIGKILL)
        return original(policy, item)

    _wrap_function(stages, "plan_targets", plan)


def _disable_reservation() -> None:
    """Nothing is reserved before a request is sent: a cost counts only after its response."""

    def allocate_budget(
        original: Callable[..., Any], connection: Any, lease: Any, worst_case_costs: Any, **options: Any
    ) -> Any:
        original(connection, lease, [], **options)
        return allocations.Allocation(len(worst_case_costs))

    def reserve(original: Callable[..., Any], connection: Any, lease: Any, requests: Any, cap: int) -> Any:
        calls = original(connection, lease, [replace(it, max_cost=0) for it in requests], cap)
        by_key = {request.key: request for request in requests}
        return [replace(call, order=by_key[call.order.key]) for call in calls]

    _wrap_function(allocations, "allocate_budget", allocate_budget)
    _wrap_function(ledger, "reserve_calls", reserve)


def _disable_fencing() -> None:
    """A worker keeps calling vendors and writing regardless of its lease and its run's state."""
    _wrap_function(batches, "check_lease", lambda *_: None)


SAFEGUARD_DISABLERS = {"reservation": _disable_reservation, "fencing": _disable_fencing}
