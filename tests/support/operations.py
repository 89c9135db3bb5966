"""An operator's view of a deployment: its commands, its metrics and its log."""

import json
import os
from unittest.mock import patch

from prometheus_client.parser import text_string_to_metric_families
from structlog.testing import capture_logs
from typer.testing import CliRunner

from workers.cli import app
from workers.cli.errors import explain_error


def invoke_cli(env, *arguments):
    """Run `enrich ...` in this process, which saves a second of imports each time."""
    with patch.dict(os.environ, env), patch("workers.cli.connection.configure_logging"), capture_logs():
        result = CliRunner().invoke(app, list(map(str, arguments)))
    if result.exception and (explanation := explain_error(result.exception)):
        result.exit_code = explanation.exit_code
    return result


def run_doctor(env):
    """Return the doctor's exit status, and its check results that are not `ok`, by topic."""
    result = invoke_cli(env, "doctor", "--json")
    assert result.stdout, result.exception
    check_results = [json.loads(line) for line in result.stdout.splitlines()]
    problems = {}
    for it in check_results:
        if it["level"] != "ok":
            problems[it["topic"]] = (
                f"{problems.get(it['topic'], '')}{it['level']}: {it['detail']} {it['remedy']}"
            )
    return result.exit_code, problems


def scrape_metrics(admin):
    """Each sample, by its name and then its labels' values in the order of their names."""
    text = admin.http.get("/metrics").raise_for_status().text
    return {
        (sample.name, *(value for _, value in sorted(sample.labels.items()))): sample.value
        for family in text_string_to_metric_families(text)
        for sample in family.samples
    }
