"""The embedded servers, for real."""

import os
import shutil
import signal
import socket
import stat
from contextlib import ExitStack
from urllib.parse import urlsplit

import psutil
import psycopg
import pytest
import redis

from config.settings import Settings
from tests.support.processes import list_process_tree, list_running, start_python
from tests.support.stack import wait_until
from workers.local.errors import LocalFleetError
from workers.local.servers.lifecycle import get_server_pid, open_servers, restart_server

pytestmark = pytest.mark.slow

NAMES = ("postgres", "valkey")
OWN_DATABASE = "postgresql://127.0.0.1:1/mine"
OWN_REDIS = "redis://127.0.0.1:1/0"

USER = """
import sys
from config.settings import Settings
from workers.local.servers.lifecycle import open_servers

with open_servers(Settings(home=sys.argv[1], database_url=None, redis_url=None)) as settings:
    print(settings.database_url, settings.redis_url)
    sys.stdin.read()
"""


def build_settings(home, **urls):
    return Settings(home=home, **{"database_url": None, "redis_url": None, **urls})


def run_sql(settings, statement):
    with psycopg.connect(settings.database_url, autocommit=True) as connection:
        cursor = connection.execute(statement)
        return cursor.fetchone()[0] if cursor.description else None


def run_valkey_command(settings, *command):
    with redis.Redis.from_url(settings.redis_url, decode_responses=True) as client:
        return client.execute_command(*command)


def list_processes(settings):
    """Both servers, with their supervisors and children."""
    return [
        each
        for name in NAMES
        for each in list_process_tree(psutil.Process(get_server_pid(settings, name)).ppid())
    ]


@pytest.fixture(scope="module")
def settings(tmp_path_factory):
    """A home with a long path with special characters, under a 0700 directory.

    Its servers have run before.
    """
    closed = tmp_path_factory.mktemp("closed")
    closed.chmod(0o700)
    settings = build_settings(closed / ("long " * 30) / 'Zoë\'s "$HOME"')
    with open_servers(settings) as running:
        run_sql(running, "CREATE TABLE kept AS SELECT 7 AS number")
    assert stat.S_IMODE(closed.stat().st_mode) == 0o700
    return settings


def test_urls_and_data_last_across_a_stop_that_leaves_no_process(settings, capsys):
    with open_servers(settings) as first:
        run_valkey_command(first, "SET", "message", "waiting")
        processes = list_processes(first)
    assert list_running(processes) == []
    with open_servers(settings) as second:
        assert (second.database_url, second.redis_url) == (first.database_url, first.redis_url)
        assert run_sql(second, "SELECT number FROM kept") == 7
        assert run_valkey_command(second, "GET", "message") == "waiting"
    assert capsys.readouterr().err == ""


def test_valkey_keeps_queued_messages_across_a_crash(tmp_path):
    with open_servers(build_settings(tmp_path, database_url=OWN_DATABASE)) as running:
        run_valkey_command(running, "RPUSH", "queue", "consumed", "queued")
        run_valkey_command(running, "LPOP", "queue")
        restart_server(running, "valkey", crash=True)
        assert run_valkey_command(running, "LRANGE", "queue", 0, -1) == ["queued"]


def test_valkey_imports_the_snapshot_of_the_previous_release(tmp_path):
    settings = build_settings(tmp_path, database_url=OWN_DATABASE)
    with open_servers(settings) as running:
        run_valkey_command(running, "RPUSH", "queue", "queued")
        run_valkey_command(running, "SAVE")
    shutil.rmtree(tmp_path / "valkey" / "appendonlydir")
    for expected in ("queued", None):
        with open_servers(settings) as running:
            assert run_valkey_command(running, "LPOP", "queue") == expected


def test_the_servers_are_durable_and_speak_unicode(settings):
    with open_servers(settings) as running:
        shown = [run_sql(running, f"SHOW {name}") for name in ("fsync", "synchronous_commit", "jit")]
        assert shown == ["on", "on", "off"]
        assert run_sql(running, "SELECT lower('ÉCOLE')") == "école"
        assert run_valkey_command(running, "INFO", "memory")["maxmemory_policy"] == "noeviction"


def test_other_local_users_are_kept_out(settings):
    with open_servers(settings) as running:
        database, broker = urlsplit(running.database_url), urlsplit(running.redis_url)
        for user in ("enrich", "postgres"):
            with pytest.raises(psycopg.OperationalError, match="password authentication failed"):
                psycopg.connect(running.database_url, user=user, password="guess")
        with (
            pytest.raises(redis.AuthenticationError),
            redis.Redis("127.0.0.1", broker.port, retry=None) as anonymous_client,
        ):
            anonymous_client.ping()
        assert run_sql(running, "SHOW listen_addresses") == "127.0.0.1"
        assert run_sql(running, "SHOW is_superuser") == "off"
        assert run_valkey_command(running, "CONFIG GET", "bind") == {"bind": "127.0.0.1"}
        visible = " ".join(" ".join(each.cmdline()) for each in list_running(list_processes(running)))
    visible += "".join(log.read_text() for log in settings.home.glob("*/server.log"))
    assert database.password not in visible
    assert broker.password not in visible
    assert [path for path in [settings.home, *settings.home.rglob("*")] if path.stat().st_mode & 0o077] == []


def test_only_the_missing_server_is_started_and_an_existing_home_keeps_its_mode(tmp_path):
    tmp_path.chmod(0o750)
    with open_servers(build_settings(tmp_path, database_url=OWN_DATABASE)) as running:
        assert running.database_url == OWN_DATABASE
        assert run_valkey_command(running, "PING")
    assert [path.name for path in tmp_path.iterdir()] == ["valkey"]
    assert stat.S_IMODE(tmp_path.stat().st_mode) == 0o750


def test_with_both_urls_set_nothing_is_made(tmp_path):
    settings = build_settings(tmp_path / "home", database_url=OWN_DATABASE, redis_url=OWN_REDIS)
    with open_servers(settings) as running:
        assert running == settings
    assert not settings.home.exists()


def test_concurrent_first_starts_share_one_new_database_until_the_last_leaves(tmp_path):
    settings = build_settings(tmp_path / "home")
    (settings.home / "postgres" / "data.new" / "left-by-an-interrupted-start").mkdir(parents=True)
    with ExitStack() as stack:
        errors = stack.enter_context((tmp_path / "stderr").open("a"))
        users = [stack.enter_context(start_python(USER, settings.home, stderr=errors)) for _ in range(3)]
        assert len({user.stdout.readline() for user in users}) == 1
        with open_servers(settings) as running:
            for user in users:
                user.communicate()
                assert user.returncode == 0
            assert run_sql(running, "SELECT 1") == 1
            processes = list_processes(running)
    assert list_running(processes) == []
    assert (tmp_path / "stderr").read_text().count("Making a new database") == 1


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_the_servers_do_not_outlive_their_user(settings, ending):
    restore_ctrl_c = "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)"
    with start_python(restore_ctrl_c + USER, settings.home) as user:
        user.stdout.readline()
        processes = list_process_tree(user.pid)
        assert {"postgres", "valkey-server"} <= {process.name() for process in processes}
        os.killpg(user.pid, ending)
        wait_until(lambda: not list_running(processes))


@pytest.mark.parametrize("crash", [False, True])
def test_a_server_that_stops_while_in_use_comes_back_at_its_url(settings, crash):
    with open_servers(settings) as running:
        run_valkey_command(running, "SET", "message", "waiting")
        started = run_sql(running, "SELECT pg_postmaster_start_time()")
        for name in NAMES:
            restart_server(running, name, crash=crash)
        assert run_sql(running, "SELECT pg_postmaster_start_time()") > started
        assert run_sql(running, "SELECT number FROM kept") == 7
        assert run_valkey_command(running, "GET", "message") == "waiting"


def test_a_stopped_server_cannot_be_restarted(tmp_path):
    with pytest.raises(LocalFleetError, match="No embedded valkey is running"):
        restart_server(build_settings(tmp_path), "valkey")


@pytest.mark.skipif(not psutil.LINUX, reason="only Linux ends a server with its keeper")
def test_a_killed_keeper_is_replaced(settings):
    with open_servers(settings) as running:
        old = list_processes(running)
        for name in NAMES:
            psutil.Process(get_server_pid(running, name)).parent().kill()
        wait_until(lambda: not list_running(old) and all(get_server_pid(running, name) for name in NAMES))
        assert run_sql(running, "SELECT number FROM kept") == 7
        new = list_processes(running)
    assert list_running(new) == []


def test_a_pid_file_that_names_another_live_process_does_not_block_a_start(settings):
    pid_file = settings.home / "postgres" / "data" / "postmaster.pid"
    with open_servers(settings):
        _, rest = pid_file.read_text().split("\n", 1)
    owner = pid_file.parent.stat().st_uid
    # Postgres itself ignores a pid that belongs to another user.
    with psutil.Popen(["sleep", "600"], user=owner) as unrelated_process:
        try:
            pid_file.write_text(f"{unrelated_process.pid}\n{rest}")
            with open_servers(settings) as running:
                assert run_sql(running, "SELECT number FROM kept") == 7
            assert unrelated_process.poll() is None
        finally:
            unrelated_process.kill()


def test_a_port_taken_since_last_time_is_given_up(settings):
    with open_servers(settings) as before:
        port = urlsplit(before.database_url).port
    with socket.create_server(("127.0.0.1", port)), open_servers(settings) as after:
        assert urlsplit(after.database_url).port != port
        assert run_sql(after, "SELECT number FROM kept") == 7


def test_a_copied_home_that_lost_its_password_still_opens(settings, tmp_path):
    home = shutil.copytree(settings.home, tmp_path / "restored")
    (home / "postgres" / "access.json").unlink()
    with open_servers(build_settings(home)) as running:
        assert run_sql(running, "SELECT number FROM kept") == 7


def test_a_server_that_cannot_start_is_quoted_and_its_data_kept(settings):
    version = settings.home / "postgres" / "data" / "PG_VERSION"
    original = version.read_text()
    version.write_text("12\n")
    try:
        with (
            pytest.raises(LocalFleetError, match=r"(?s)Cannot start postgres.*incompatible"),
            open_servers(settings),
        ):
            pass
    finally:
        version.write_text(original)
    assert get_server_pid(settings, "valkey") is None
    with open_servers(settings) as running:
        assert run_sql(running, "SELECT number FROM kept") == 7


def test_a_home_that_cannot_be_made_is_named(tmp_path):
    (tmp_path / "file").touch()
    with (
        pytest.raises(LocalFleetError, match="file/home"),
        open_servers(build_settings(tmp_path / "file" / "home")),
    ):
        pass


def test_deleting_the_home_while_in_use_strands_nothing(tmp_path):
    with open_servers(build_settings(tmp_path / "home", database_url=OWN_DATABASE)) as running:
        server = psutil.Process(get_server_pid(running, "valkey"))
        shutil.rmtree(running.home)
    assert list_running([server]) == []
