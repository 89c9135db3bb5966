"""Fault injection. Only the harness's own fleet and servers are ever signalled."""

import random
import signal
import threading
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from itertools import cycle

import psutil  # type: ignore[import-untyped]

from benchmarks.faults.environment import FaultEnvironment
from benchmarks.faults.failpoints import Action, Point
from providers.sandbox.options import CallbackMode, FaultKind, Vendor
from store.runs.batches import LEASE_S
from workers.local.servers.lifecycle import ServerName, restart_server

FROZEN_S = LEASE_S + 3
_PAUSE_S = 0.3
_FAILPOINT_TIMEOUT_S = 40
_SUBMIT_TIMEOUT_S = 90
"""A job is submitted only after a profile lookup, and an injected fault can open the breaker of either."""
_PAID_ENDPOINTS: tuple[tuple[Vendor, str], ...] = (
    ("explorium", "match"),
    ("explorium", "bulk_enrich"),
    ("exa", "search"),
    ("parallel", "create"),
    ("hunter", "people/find"),
    ("fullenrich", "submit"),
    ("apollo", "organizations/enrich"),
    ("apollo", "people/match"),
    ("prospeo", "enrich-person"),
    ("hunter", "email-finder"),
    ("hunter", "email-verifier"),
    ("millionverifier", "verify"),
    ("zerobounce", "validate"),
)
# Suspended workers are never killed, so that they do resume.
_FAILPOINTS: dict[str, tuple[str, Point, Action]] = {
    "child killed between reserving and sending": ("worker", "reserved", "kill"),
    "child killed with unsaved results": ("worker", "answered", "kill"),
    "child killed while writing facts": ("worker", "writing", "kill"),
    "child frozen between reserving and sending": ("standby", "reserved", "freeze"),
    "child frozen inside a transaction": ("standby", "writing", "freeze"),
    "worker frozen with unsaved results": ("interactive", "answered", "freeze_all"),
    "worker's commit unconfirmed": ("worker", "committed", "disconnect"),
    "web's commit unconfirmed": ("web", "committed", "disconnect"),
}
_VENDOR_FAULTS: tuple[FaultKind, ...] = (
    "throttled",
    "hang",
    "reset",
    "malformed_200",
    "html_200",
    "error_500",
)
_MODEL_FAULTS: tuple[FaultKind, ...] = (
    "prose",
    "refusal",
    "cut_off",
    "unknown_label",
    "throttled",
    "reset",
    "hang",
)
_CALLBACK_FAULTS: dict[str, CallbackMode] = {"early": "early", "repeated": "twice", "lost": "never"}


class FaultInjector:
    def __init__(self, environment: FaultEnvironment, rng: random.Random) -> None:
        self._environment, self._rng = environment, rng
        self._injected_names: list[str] = []
        self._resume_threads: list[threading.Thread] = []
        self._callback_lock = threading.Lock()

    def inject_all(self) -> None:
        """Inject every fault once, in a seeded order.

        Faults that wait for a process overlap the later ones.
        """
        immediate_faults: dict[str, Callable[[], bool]] = {
            **{f"{name} killed": partial(self._kill, name) for name in ("maintenance", "beat", "web")},
            "Redis emptied": self._flush_redis,
            "Redis restarted": partial(self._restart, "valkey", self._rng.random() < 0.7),
            "Postgres restarted": partial(self._restart, "postgres", self._rng.random() < 0.5),
        }
        blocking_faults: dict[str, Callable[[], bool]] = {
            **{
                name: partial(self._inject_at_failpoint, *failpoint)
                for name, failpoint in _FAILPOINTS.items()
            },
            **{
                f"callback {name}": partial(self._inject_callback_fault, it)
                for name, it in _CALLBACK_FAULTS.items()
            },
        }
        self._inject_vendor_faults()
        names = [*immediate_faults, *blocking_faults]
        self._rng.shuffle(names)
        with ThreadPoolExecutor(len(blocking_faults)) as pool:
            pending: list[Future[None]] = []
            for name in names:
                time.sleep(_PAUSE_S)
                if name in blocking_faults:
                    pending.append(pool.submit(self._inject, name, blocking_faults[name]))
                else:
                    self._inject(name, immediate_faults[name])
            for each in pending:
                each.result()

    def inject_final_fault(self, number: int) -> None:
        """Inject the fault from which recovery time is measured.

        Its kind rotates by round; the first has both.
        """
        fault_index = number % 4
        if fault_index in (0, 1):
            self._inject(
                "worker killed in mid-call",
                partial(self._inject_at_failpoint, "worker", "answered", "kill_parent"),
            )
        if fault_index == 2:
            failpoint = partial(self._inject_at_failpoint, "worker", "entering", "kill_parent")
            self._inject("worker killed with a caller's message", failpoint)
        if fault_index == 0:
            self._inject("Redis emptied", self._flush_redis)
        if fault_index == 3:
            self._inject("Redis restarted", partial(self._restart, "valkey", True))

    def wait_for_resume(self) -> None:
        for thread in self._resume_threads:
            thread.join()

    def count_injected(self) -> Counter[str]:
        """A fault counts only if it was triggered."""
        faulted_endpoints = {
            (it.fault, it.vendor, it.endpoint) for it in self._environment.sandbox.requests() if it.fault
        }
        model_faults = {f"model {it.fault}" for it in self._environment.sandbox.requests("ai") if it.fault}
        return Counter(
            [*self._injected_names, *model_faults, *(f"vendor {kind}" for kind, _, _ in faulted_endpoints)]
        )

    def _inject(self, name: str, fault: Callable[[], bool]) -> None:
        if fault():
            self._injected_names.append(name)

    def _inject_vendor_faults(self) -> None:
        for index, kind in enumerate(_MODEL_FAULTS):
            self._environment.sandbox.fault("ai", kind, times=1, after=index, endpoint="chat")
        for kind, (vendor, endpoint) in zip(
            cycle(_VENDOR_FAULTS), self._rng.sample(_PAID_ENDPOINTS, len(_PAID_ENDPOINTS))
        ):
            times, after = self._rng.randint(1, 2), self._rng.randint(0, 2)
            self._environment.sandbox.fault(vendor, kind, times=times, after=after, endpoint=endpoint)

    def _kill(self, name: str) -> bool:
        pid = self._environment.poll_until(lambda: self._environment.fleet.pids.get(name))
        if pid:
            psutil.Process(pid).kill()
        return bool(pid)

    def _flush_redis(self) -> bool:
        self._environment.retry_through_outages(self._environment.redis.flushall)
        self._environment.redis_loss_count += 1
        return True

    def _restart(self, server: ServerName, crash: bool) -> bool:
        restart_server(self._environment.fleet.settings, server, crash=crash)
        self._environment.redis_loss_count += server == "valkey" and crash
        return True

    def _inject_callback_fault(self, mode: CallbackMode) -> bool:
        sandbox = self._environment.sandbox

        def count_submits() -> int:
            return sum(bool(it.questions) for it in sandbox.requests("fullenrich", "submit"))

        with self._callback_lock:
            sandbox.configure("fullenrich", callbacks=mode)
            before = count_submits()
            is_injected = self._environment.poll_until(
                lambda: count_submits() > before, _SUBMIT_TIMEOUT_S, interval_s=0.4
            )
            sandbox.configure("fullenrich", callbacks="mixed")
        return bool(is_injected)

    def _inject_at_failpoint(self, role: str, point: Point, action: Action) -> bool:
        failpoints = self._environment.failpoints
        name = failpoints.enable_failpoint(role, point, action)
        self._environment.poll_until(lambda: failpoints.get_triggering_pid(name), _FAILPOINT_TIMEOUT_S)
        failpoints.disable_failpoint(name)
        pid = failpoints.get_triggering_pid(name)
        if pid and action in ("freeze", "freeze_all"):
            worker = psutil.Process(self._environment.fleet.pids[role])
            frozen = [it for it in (worker, *worker.children()) if action == "freeze_all" or it.pid == pid]
            self._resume_threads.append(threading.Thread(target=self._resume_processes, args=(frozen,)))
            self._resume_threads[-1].start()
        return bool(pid)

    def _resume_processes(self, frozen: list[psutil.Process]) -> None:
        self._environment.closing.wait(FROZEN_S)
        for process in frozen:
            with suppress(psutil.NoSuchProcess):
                process.send_signal(signal.SIGCONT)
