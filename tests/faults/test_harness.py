"""A short seeded round of the fault harness."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = [pytest.mark.slow, pytest.mark.timeout(900)]


def run_harness(*arguments):
    """Run the documented command in a subprocess, and return its exit status and output."""
    command = [sys.executable, "-m", "benchmarks.faults", *arguments]
    done = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True)
    return done.returncode, done.stdout + done.stderr


def test_a_round_of_every_fault_violates_no_invariant():
    status, report = run_harness("--seed", "1")
    assert status == 0, report
    expected_faults = [
        *("child killed", "worker killed", "beat killed", "web killed", "child frozen", "commit unconfirmed"),
        *("Redis emptied", "Redis restarted", "Postgres restarted", "callback lost", "vendor reset"),
        *("worker frozen", "vendor hang", "vendor throttled", "vendor malformed_200", "callback repeated"),
        *("wrong price", "changed replies", "long vendor outage", "long Postgres outage", "flooding tenant"),
        *(" budget", " cancelled", " deadline"),
    ]
    assert [fault for fault in expected_faults if fault not in report] == [], report
    assert "Also 0 messages" not in report
    assert "and 0 processes" not in report


@pytest.mark.parametrize(
    ("safeguard", "check"),
    [("reservation", "never over the cap"), ("fencing", "nothing after a cancellation")],
)
def test_the_harness_fails_without_a_safeguard(safeguard, check):
    status, report = run_harness("--calm", "--sabotage", safeguard, "--items", "300")
    shutil.rmtree(Path(re.search(r"log is (.*)", report)[1]).parent)
    assert (status, f"BROKEN  {check}" in report) == (1, True), report
