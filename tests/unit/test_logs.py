"""Libraries' log lines keep their wording and lose their values."""

import json
import subprocess
import sys

PROGRAM = """
import errno, logging, warnings, structlog
from workers.logs import configure_logging

configure_logging()
log, who = logging.getLogger("library"), "ada" + "@firm.example"
log.error("Bad body: %s, try %d of %r\\nThe body was %s", {"email": who}, 3, KeyError(who), who)
log.error("Task %(name)s[%(id)s] failed: %(exc)s", {"name": "people.enrich", "id": who, "exc": who})
log.error(f"Exception in callback send({who!r})")
log.error(f"Refused {who} twice")
log.error(OSError(errno.EADDRINUSE, who))
log.info("Received %s", who)
warnings.warn(f"Unexpected value {who}")
try:
    raise ValueError(who) from KeyError(who)
except ValueError:
    with structlog.contextvars.bound_contextvars(run="run_1", batch=2):
        structlog.get_logger().exception("stage_failed")
configure_logging(quiet=True)
structlog.get_logger().info("run_accepted")
"""


def test_no_value_reaches_the_log():
    log = subprocess.run([sys.executable, "-c", PROGRAM], capture_output=True, text=True, check=True).stderr
    lines = [json.loads(line) for line in log.splitlines()]
    assert [line["event"] for line in lines] == [
        "Bad body: _, try 3 of KeyError",
        "Task people.enrich[_] failed: _",
        "Exception in callback",
        "Refused",
        "OSError (Address already in use)",
        "UserWarning",
        "stage_failed",
    ]
    assert (
        lines[-1].items() >= {"run": "run_1", "batch": 2, "error": "ValueError", "cause": "KeyError"}.items()
    )
    assert "ada" not in log
