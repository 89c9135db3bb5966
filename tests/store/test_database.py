import os
import shutil
import subprocess
from contextlib import closing

import pytest
from sqlalchemy import make_url
from sqlalchemy.exc import DBAPIError, OperationalError

from store import connection as connection_module
from store import database
from store.database import Database, execute_sql, is_outage, probe_write
from tests.support.network import TcpRelay
from tests.support.stack import wait_until
from workers.local.ports import find_free_port, is_port_free


def select_value(connection, expression):
    return execute_sql(connection, f"SELECT {expression}").scalar()


@pytest.fixture
def short_timeout(monkeypatch):
    monkeypatch.setattr(connection_module, "RESPONSE_TIMEOUT_S", 1)


@pytest.mark.slow
@pytest.mark.parametrize("hangs_in_transaction", [False, True])
def test_a_hanging_server_is_an_outage(hangs_in_transaction, shared_servers, short_timeout):
    with closing(TcpRelay(shared_servers.database_url)) as relay, closing(Database(relay.url)) as db:

        def start_hanging(connection):
            relay.is_hanging = True
            select_value(connection, "1")

        assert db.transact(select_value, "1") == 1
        relay.is_hanging = not hangs_in_transaction
        with pytest.raises(OperationalError, match="did not respond") as raised:
            db.transact(start_hanging)
        assert is_outage(raised.value)
        relay.is_hanging = False
        assert db.transact(select_value, "2") == 2


@pytest.mark.slow
def test_a_slow_statement_outlasts_the_response_timeout(shared_servers, short_timeout):
    with closing(Database(shared_servers.database_url)) as db:
        assert db.transact(select_value, "7 FROM pg_sleep(2.5)") == 7
        assert db.autocommit(select_value, "8 FROM pg_sleep(1.5)") == 8


def test_a_read_only_server_is_an_outage(shared_servers):
    url = f"{shared_servers.database_url}?options=-c%20default_transaction_read_only%3Don"
    with closing(Database(url)) as db:
        assert db.transact(select_value, "1") == 1
        with pytest.raises(OperationalError, match="read-only") as raised:
            db.transact(probe_write)
        assert is_outage(raised.value)


def test_the_idle_timeout_is_local_to_each_transaction(shared_servers):
    setting = "current_setting('idle_in_transaction_session_timeout')"
    with closing(Database(shared_servers.database_url)) as db:
        assert (db.transact(select_value, setting), db.autocommit(select_value, setting)) == ("15s", "0")


@pytest.fixture
def pgbouncer_url(shared_servers, tmp_path):
    """Transaction pooling that resets the server connection after each transaction."""
    if not shutil.which("pgbouncer"):
        pytest.skip("pgbouncer is not installed")
    url, port = make_url(shared_servers.database_url), find_free_port()
    (tmp_path / "pgbouncer.ini").write_text(
        f"[databases]\nenrich = host={url.host} port={url.port} user={url.username} password={url.password}\n"
        f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\nauth_type = any\n"
        "pool_mode = transaction\nserver_reset_query_always = 1\n"
    )
    user_option = ["--user", "nobody"] if os.geteuid() == 0 else []
    with subprocess.Popen(["pgbouncer", "--quiet", *user_option, tmp_path / "pgbouncer.ini"]) as process:
        try:
            wait_until(lambda: not is_port_free(port))
            yield url.set(port=port).render_as_string(hide_password=False)
        finally:
            process.kill()


@pytest.mark.slow
def test_an_idle_transaction_times_out_behind_pgbouncer(pgbouncer_url, monkeypatch):
    monkeypatch.setattr(database, "_IDLE_TRANSACTION_TIMEOUT", "500ms")
    with closing(Database(pgbouncer_url)) as db:
        db.transact(probe_write)
        with db.engine.connect() as frozen:
            select_value(frozen, "pg_advisory_xact_lock(1)")
            wait_until(lambda: db.transact(select_value, "pg_try_advisory_xact_lock(1)"), timeout_s=10)
            with pytest.raises(DBAPIError):
                select_value(frozen, "1")
