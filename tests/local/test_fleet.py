"""The supervisor, over small stand-in Procfiles."""

import os
import signal
import subprocess
import sys
import time
from contextlib import contextmanager

import psutil
import pytest
from celery import Celery

from config.settings import Settings
from tests.support.processes import list_process_tree, list_running, start_python
from tests.support.stack import wait_until
from workers.local.errors import LocalFleetError
from workers.local.files import CODE_ROOT
from workers.local.processes.fleet import open_fleet, read_procfile
from workers.local.servers.lifecycle import open_servers

pytestmark = pytest.mark.slow

UNUSED_DATABASE = "postgresql://127.0.0.1:1/unused"

IDLE = "sleep 600"
WITH_CHILD = "sh -c 'sleep 600 & echo ready; wait'"
IGNORES_SIGTERM_COMMAND = """sh -c 'trap "echo asked" TERM; echo ready; while :; do sleep 0.05; done'"""

# On SIGTERM it prints more than a pipe holds, and then needs the server, as a draining worker does.
DRAINING = """
import os, pathlib, signal, redis

signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM])
print("ready")
signal.sigwait([signal.SIGTERM])
print("draining\\n" * 20_000)
redis.Redis.from_url(os.environ["ENRICH_REDIS_URL"]).blpop("nothing", 0.3)
pathlib.Path(os.environ["ENRICH_HOME"], "drained").touch()
"""

CELERY_APP = """
import os, time
from celery import Celery

url = os.environ["ENRICH_REDIS_URL"]
app = Celery(broker=url, backend=url, task_acks_late=True)

@app.task(name="call")
def call():
    print("in flight")
    time.sleep(1.5)
    return "collected"
"""

UP = f"""
import signal, sys
from pathlib import Path
from config.settings import Settings
from workers.local.processes.fleet import open_fleet

signal.signal(signal.SIGHUP, signal.SIG_DFL)
home = Path(sys.argv[1])
settings = Settings(home=home, database_url="{UNUSED_DATABASE}", redis_url=None)
with open_fleet(settings, procfile=home / "Procfile", log=home / "log") as fleet:
    print(flush=True)
    fleet.wait()
"""


def write_procfile(directory, commands):
    (directory / "Procfile").write_text("".join(f"{name}: {line}\n" for name, line in commands.items()))
    return directory / "Procfile"


@pytest.fixture
def log(tmp_path):
    (tmp_path / "log").touch()
    return tmp_path / "log"


@pytest.fixture
def fleet_of(tmp_path, log):
    settings = Settings(home=tmp_path, database_url=UNUSED_DATABASE, redis_url="redis://127.0.0.1:1/0")

    def start(commands, **options):
        return open_fleet(settings, procfile=write_procfile(tmp_path, commands), **{"log": log, **options})

    return start


@pytest.fixture
def up(tmp_path, log):
    """A program that runs a fleet in the foreground, like `enrich up`."""

    @contextmanager
    def start(command):
        (tmp_path / "draining.py").write_text(DRAINING)
        write_procfile(tmp_path, {"job": command, "parent": WITH_CHILD})
        with start_python(UP, tmp_path) as program:
            program.stdout.readline()
            wait_until(lambda: log.read_text().count("ready") == 2)
            yield program

    return start


def test_release_ends_before_the_others_start_and_output_is_prefixed(fleet_of, capsys):
    commands = {
        "web": """sh -c 'cat "$ENRICH_HOME/migrated" >&2; printf "\\377 $WORD\\n"; exec sleep 600'""",
        "release": """sh -c 'sleep 0.1; echo yes > "$ENRICH_HOME/migrated"'""",
        "left-out": "echo never",
    }
    shown = []
    with fleet_of(commands, only=["release", "web"], env={"WORD": "given"}, log=None) as fleet:
        assert list(fleet.pids) == ["web"]
        wait_until(lambda: shown.append(capsys.readouterr().out) or "given\n" in "".join(shown))
    assert "".join(shown) == "web     | yes\nweb     | \ufffd given\n"


def test_a_failed_release_starts_nothing(fleet_of, log):
    commands = {"release": "sh -c 'echo no such table; exit 3'", "web": "echo started"}
    message = r"release process failed \(ended with status 3\):\n  no such table"
    with pytest.raises(LocalFleetError, match=message), fleet_of(commands):
        pytest.fail("entered")
    assert "started" not in log.read_text()


def test_an_unknown_process_name_is_refused(fleet_of):
    with (
        pytest.raises(LocalFleetError, match=r"named wbe\. There are: web"),
        fleet_of({"web": IDLE}, only=["wbe"]),
    ):
        pass


def test_processes_use_this_environment_and_not_the_users_modules(fleet_of, log, tmp_path, monkeypatch):
    (tmp_path / "config.py").write_text("raise SystemExit('shadowed')")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", os.defpath)
    with fleet_of({"release": "python -c 'import config, sys; print(sys.prefix, config.__file__)'"}):
        pass
    assert log.read_text() == f"release | {sys.prefix} {CODE_ROOT}/config/__init__.py\n"


def test_a_process_is_restarted_however_often_it_is_killed_and_its_orphans_end(fleet_of, log):
    with fleet_of({"worker": WITH_CHILD, "web": IDLE}) as fleet:
        web = fleet.pids["web"]
        for starts in (1, 2, 3):
            wait_until(lambda starts=starts: log.read_text().count("ready") == starts)
            worker, _orphan = old = list_process_tree(fleet.pids["worker"])
            worker.kill()
            wait_until(lambda old=old: not list_running(old))
        wait_until(lambda: log.read_text().count("ready") == 4)
        assert fleet.pids["web"] == web
        last = list_process_tree(fleet.pids["worker"]) + list_process_tree(web)
    wait_until(lambda: not list_running(last))
    assert log.read_text().count("worker | ended by signal 9; restarting") == 3


def test_a_process_that_keeps_failing_stops_the_fleet_with_its_last_lines(fleet_of):
    commands = {"web": "sh -c 'echo address already in use; exit 1'", "worker": IDLE}
    message = r"(?s)web process keeps failing at start.*address already in use"
    with pytest.raises(LocalFleetError, match=message), fleet_of(commands) as fleet:
        worker = psutil.Process(fleet.pids["worker"])
        fleet.wait()
    assert list_running([worker]) == []


def test_a_process_that_outstays_the_grace_is_killed_and_signal_handlers_are_restored(fleet_of, log):
    handler = signal.getsignal(signal.SIGINT)
    with fleet_of({"worker": IGNORES_SIGTERM_COMMAND}, grace_s=0.1) as fleet:
        wait_until(lambda: "ready" in log.read_text())
        worker = psutil.Process(fleet.pids["worker"])
    assert list_running([worker]) == []
    assert signal.getsignal(signal.SIGINT) is handler


@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGINT, signal.SIGHUP, signal.SIGKILL])
def test_work_drains_and_nothing_stays_however_the_supervisor_ends(up, tmp_path, ending):
    with up('python "$ENRICH_HOME/draining.py"') as program:
        processes = list_process_tree(program.pid)
        os.killpg(program.pid, ending)
        assert program.wait() == (-ending if ending == signal.SIGKILL else 0)
        wait_until(lambda: not list_running(processes))
    assert (tmp_path / "drained").exists()


def test_a_second_ctrl_c_forces_the_stop(up, log):
    with up(IGNORES_SIGTERM_COMMAND) as program:
        processes = list_process_tree(program.pid)
        program.send_signal(signal.SIGINT)
        wait_until(lambda: "asked" in log.read_text())
        time.sleep(0.6)  # A sooner signal would count as a duplicate of the first.
        program.send_signal(signal.SIGINT)
        assert program.wait(timeout=40) == 0
        wait_until(lambda: not list_running(processes))


def test_the_procfiles_worker_finishes_and_acknowledges_its_task_before_it_stops(tmp_path, log):
    (tmp_path / "stand_in.py").write_text(CELERY_APP)
    worker = read_procfile()["worker"].replace("workers.app", "stand_in")
    options = {"procfile": write_procfile(tmp_path, {"worker": worker}), "env": {"PYTHONPATH": str(tmp_path)}}
    with (
        open_servers(Settings(home=tmp_path, database_url=UNUSED_DATABASE, redis_url=None)) as settings,
        Celery(broker=settings.redis_url, backend=settings.redis_url, set_as_current=False) as caller,
    ):
        with open_fleet(settings, log=log, **options):
            call = caller.send_task("call", queue="enrich.backfill")
            wait_until(lambda: "in flight" in log.read_text())
        assert call.get(timeout=30) == "collected"
        assert not caller.backend.client.exists("enrich.backfill", "unacked")


def test_beat_loads_no_task_and_a_worker_has_every_one_that_it_sends():
    code = """
import sys
from workers.bare import app
assert "sqlalchemy" not in sys.modules
import workers.app
app.loader.import_default_modules()
print(*(entry["task"] in app.tasks for entry in app.conf.beat_schedule.values()))
"""
    servers = {
        "ENRICH_DATABASE_URL": "postgresql://127.0.0.1/none",
        "ENRICH_REDIS_URL": "redis://127.0.0.1:1",
    }
    found = subprocess.check_output([sys.executable, "-c", code], env=os.environ | servers, text=True)
    assert set(found.split()) == {"True"}
