"""The console from a built wheel, and from `enrich demo --console`."""

import os
import re
import signal
import subprocess
import sys
import zipfile
from contextlib import closing
from pathlib import Path

import pytest

from tests.support.console import ConsoleClient, get_text

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[3]
RUN_FROM_WHEEL = """
import sys, workers.cli
assert workers.cli.__file__.startswith(sys.argv.pop(1)), workers.cli.__file__
workers.cli.main()
"""


@pytest.mark.timeout(400)
def test_demo_serves_the_console_from_a_wheel(tmp_path):
    subprocess.run(
        [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path], cwd=ROOT, check=True
    )
    [wheel], package_directory = tmp_path.glob("*.whl"), tmp_path / "site-packages"
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(package_directory)
    command = [sys.executable, "-c", RUN_FROM_WHEEL, str(package_directory), "demo", "--console"]
    environment = os.environ | {"PYTHONPATH": str(package_directory), "BROWSER": "true"}
    with subprocess.Popen(command, cwd=tmp_path, env=environment, stdout=subprocess.PIPE, text=True) as demo:
        try:
            link = next(line for line in demo.stdout if line.startswith("Console: "))
            console = ConsoleClient(*re.search(r"(http://[^/]+).*#key=(\S+)", link).groups())
            with closing(console.http):
                assert "Target accounts.csv" in get_text(console.get("/"))
                assert "Choose this one" in get_text(console.get("/console/reviews"))
                assert "Employees" in get_text(console.get("/console/changes")).partition("Before")[2]
                assert (
                    console.get("/console/static/console.css").headers["Content-Type"].startswith("text/css")
                )
        finally:
            demo.send_signal(signal.SIGINT)
            output = demo.stdout.read()
    assert (demo.returncode, "data is gone" in output) == (0, True)
