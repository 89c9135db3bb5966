"""Connections to Postgres and Redis that hang, are read-only or use TLS."""

from contextlib import closing

import psycopg
import pytest
from celery import Celery
from redis import Redis

from config import Settings
from tests.support.network import TcpRelay, create_trusted_server_context
from tests.support.stack import EntityPicker, build_domain_rows


@pytest.mark.slow
def test_a_hanging_or_read_only_postgres_gives_503_until_it_recovers(deploy):
    own_deployment = deploy(only=())
    caller, url = own_deployment.create_caller(), own_deployment.env["ENRICH_DATABASE_URL"]

    def get_statuses():
        submit = caller.http.post("/v1/company/runs", json={"items": [{"domain": "n/a"}]})
        return submit.status_code, caller.http.get("/healthz").status_code

    def set_read_only(value):
        with psycopg.connect(url, autocommit=True, options="-c default_transaction_read_only=off") as admin:
            admin.execute(f"ALTER DATABASE {admin.info.dbname} SET default_transaction_read_only = {value}")
            admin.execute(
                "SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity "
                "WHERE datname = current_database() AND usename = user AND pid <> pg_backend_pid()"
            )

    with closing(TcpRelay(url)) as relay:
        own_deployment.env["ENRICH_DATABASE_URL"] = relay.url
        with own_deployment.run_fleet(("web",)):
            relay.is_hanging = True
            assert get_statuses() == (503, 503)
            relay.is_hanging = False
            assert get_statuses() == (202, 200)
            set_read_only("on")
            assert get_statuses() == (503, 503)
            set_read_only("off")
            assert get_statuses() == (202, 200)


@pytest.mark.slow
def test_a_run_ends_over_a_plain_rediss_url(deploy, monkeypatch, tmp_path):
    own_deployment = deploy(only=())
    tls = create_trusted_server_context(monkeypatch, tmp_path)
    with closing(TcpRelay(own_deployment.env["ENRICH_REDIS_URL"], tls)) as relay:
        own_deployment.env["ENRICH_REDIS_URL"] = relay.url.replace("redis://", "rediss://")
        url = own_deployment.create_runtime().settings.redis_url
        caller, rows = (
            own_deployment.create_caller(),
            build_domain_rows(EntityPicker(own_deployment.sandbox).pick_companies(1)),
        )
        with own_deployment.run_fleet(), Celery(broker=url, backend=url, set_as_current=False) as app:
            assert caller.enrich(rows * 101)[0]["counts"]["complete"] == 101
            arguments = {"tenant": caller.tenant.name, "request": {"items": rows}}
            result = app.send_task("company.enrich", kwargs=arguments, queue="enrich")
            assert result.get(timeout=60)["counts"]["complete"] == 1
            del result


@pytest.mark.parametrize("problem", ["wrong_host", "unknown_authority"])
def test_every_redis_client_verifies_the_certificate(problem, shared_servers, monkeypatch, tmp_path):
    tls = create_trusted_server_context(
        monkeypatch, tmp_path, "other.test" if problem == "wrong_host" else "127.0.0.1"
    )
    if problem == "unknown_authority":
        monkeypatch.delenv("SSL_CERT_FILE")
    with closing(TcpRelay(shared_servers.redis_url, tls)) as relay:
        url = Settings(redis_url=relay.url.replace("redis://", "rediss://")).redis_url
        with Celery(broker=url, backend=url, set_as_current=False) as app:
            for connect in (Redis.from_url(url).ping, app.backend.client.ping, app.connection().connect):
                with pytest.raises(Exception, match="CERTIFICATE_VERIFY_FAILED"):
                    connect()
