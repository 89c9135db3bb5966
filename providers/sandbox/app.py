"""The server process: every fake vendor and the control routes on one loopback port."""

import asyncio
import gc
import os
import signal
import socket
from collections.abc import Callable

import uvloop
from aiohttp import web

from providers.sandbox import control_api, gateway
from providers.sandbox.accounts import Accounts
from providers.sandbox.options import SandboxOptions
from providers.sandbox.vendors import (
    apollo,
    exa,
    explorium,
    fullenrich,
    hunter,
    media,
    millionverifier,
    model,
    parallel,
    prospeo,
    website,
    zerobounce,
)

_VENDOR_MODULES = (explorium, exa, parallel, hunter, fullenrich, apollo, prospeo, millionverifier, zerobounce)
_FAKE_VENDORS = [module.FAKE for module in (*_VENDOR_MODULES, media, website, model)]
_HOST = "127.0.0.1"
_BACKLOG = 4096
_PARENT_CHECK_S = 0.2


def run_server(
    options: SandboxOptions, port: int, on_ready: Callable[[str], None], parent: int | None = None
) -> None:
    """Serve until SIGINT or SIGTERM, or until the process `parent` is no longer this one's parent."""
    with socket.create_server((_HOST, port), backlog=_BACKLOG) as listener:
        uvloop.run(_serve(options, listener, on_ready, parent))


async def _serve(
    options: SandboxOptions, listener: socket.socket, on_ready: Callable[[str], None], parent: int | None
) -> None:
    accounts = Accounts(options, f"http://{_HOST}:{listener.getsockname()[1]}")
    runner = web.AppRunner(
        _create_application(accounts), access_log=None, handler_cancellation=True, shutdown_timeout=0.1
    )
    stop = asyncio.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, stop.set)
    await runner.setup()
    try:
        await web.SockSite(runner, listener, backlog=_BACKLOG).start()
        # The logs only grow, and collecting as often as usual would scan them again and again.
        gc.freeze()
        gc.set_threshold(50_000, 20, 100)
        on_ready(accounts.url)
        await _wait_until_stopped_or_orphaned(stop, parent)
    finally:
        accounts.close()
        await runner.cleanup()


def _create_application(accounts: Accounts) -> web.Application:
    application = web.Application()
    for vendor in _FAKE_VENDORS:
        application.add_routes(
            [gateway.build_route(accounts, vendor, endpoint) for endpoint in vendor.endpoints]
        )
    application.add_routes(control_api.build_routes(accounts))
    return application


async def _wait_until_stopped_or_orphaned(stop: asyncio.Event, parent: int | None) -> None:
    # A pipe cannot signal the parent's exit: the parent's forked workers keep its end open.
    stopped = asyncio.create_task(stop.wait())
    while not stopped.done() and parent in (None, os.getppid()):
        await asyncio.wait([stopped], timeout=_PARENT_CHECK_S)
