"""What a caller sees while a server is down."""

import socket
import threading
from contextlib import closing, suppress
from urllib.parse import urlsplit

import pytest

from tests.support.stack import EntityPicker, build_domain_rows, wait_until
from workers.local.ports import find_free_port


class TcpProxy:
    """A TCP proxy to a server, which can be disconnected."""

    def __init__(self, url):
        self._server, self._port, self._sockets = urlsplit(url), find_free_port(), []
        self.url = url.replace(f":{self._server.port}/", f":{self._port}/")
        self.start_listening()

    def start_listening(self):
        listener = socket.create_server(("127.0.0.1", self._port))
        self._sockets.append(listener)
        threading.Thread(target=self._accept, args=(listener,), daemon=True).start()

    def close(self):
        while self._sockets:
            with suppress(OSError), closing(self._sockets.pop(0)) as each:
                each.shutdown(socket.SHUT_RDWR)

    def _accept(self, listener):
        with suppress(OSError):
            while True:
                ends = listener.accept()[0], socket.create_connection(("127.0.0.1", self._server.port))
                self._sockets += ends
                for pair in (ends, ends[::-1]):
                    threading.Thread(target=self._forward_data, args=pair, daemon=True).start()

    def _forward_data(self, source, target):
        with suppress(OSError):
            target.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while data := source.recv(65536):
                target.sendall(data)


@pytest.fixture
def proxied_deployment(deploy):
    """A web process that connects through proxies, and workers that connect directly."""
    own_deployment = deploy(only=("worker", "beat"))
    with (
        closing(TcpProxy(own_deployment.env["ENRICH_DATABASE_URL"])) as postgres,
        closing(TcpProxy(own_deployment.env["ENRICH_REDIS_URL"])) as redis,
    ):
        own_deployment.env |= {"ENRICH_DATABASE_URL": postgres.url, "ENRICH_REDIS_URL": redis.url}
        with own_deployment.run_fleet(("web",)):
            yield own_deployment, postgres, redis


@pytest.mark.slow
def test_a_submit_is_accepted_without_redis_and_refused_clearly_without_postgres(proxied_deployment):
    own_deployment, postgres, redis = proxied_deployment
    caller, rows = (
        own_deployment.create_caller(),
        build_domain_rows(EntityPicker(own_deployment.sandbox).pick_companies(1)),
    )
    caller.enrich([{"domain": "warm.example"}], fields=["domain"])

    redis.close()
    small, large = caller.start(rows), caller.start(rows * 101)
    assert caller.run_sql("SELECT stage FROM batches WHERE run_id = :id", id=small) == [
        ("resolve_identities",)
    ]
    caller.run_sql("UPDATE batches SET due_at = now() WHERE run_id = :id", id=small)
    assert [caller.wait(run_id)["counts"]["complete"] for run_id in (small, large)] == [1, 101]

    postgres.close()
    for response in (caller.http.post("/v1/company/runs", json={"items": rows}), caller.http.get("/healthz")):
        assert (response.status_code, response.json()["code"]) == (503, "unavailable")
    postgres.start_listening()
    wait_until(lambda: caller.http.get("/healthz").is_success)
    assert caller.run_sql("SELECT count(*) FROM runs WHERE tenant = :tenant") == [(3,)]
