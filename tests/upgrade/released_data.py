"""Loading the fixture that `create_fixture.py` wrote, as if it had been written a minute ago."""

import json
import re
import shutil
import time
from datetime import UTC, date, datetime, timedelta
from pathlib import Path

import psycopg

FIXTURE_DIRECTORY = Path(__file__).with_name("a4ee2fc")
DOWNTIME_S = 60
"""Longer than a batch's lease, and shorter than the open job's poll interval."""

_TIMESTAMP = re.compile(r"\d{4}-\d\d-\d\d([ T])\d\d:\d\d:\d\d")
_DATE_LITERAL = re.compile(r"'(\d{4}-\d\d-\d\d)'")
_EPOCH_SECONDS = re.compile(r"\b\d{10}(?=\.\d)")


def shift_times(text, offset_s):
    """Move timestamps, epoch seconds and dates forward. The first day of a month becomes this month's."""
    offset, today = timedelta(seconds=offset_s), datetime.now(UTC).date()

    def shift_date(match):
        return f"'{today.replace(day=1) if date.fromisoformat(match[1]).day == 1 else today}'"

    text = _TIMESTAMP.sub(lambda match: (datetime.fromisoformat(match[0]) + offset).isoformat(match[1]), text)
    text = _EPOCH_SECONDS.sub(lambda match: str(int(match[0]) + offset_s), text)
    return _DATE_LITERAL.sub(shift_date, text)


def load_released_data(deployment):
    """Replace the deployment's database and media with the release's, unmigrated. Return the manifest."""
    text = (FIXTURE_DIRECTORY / "manifest.json").read_text()
    original = json.loads(text)
    offset_s = int(time.time()) - DOWNTIME_S - original["dumped_at"]
    with psycopg.connect(deployment.env["ENRICH_DATABASE_URL"]) as connection:
        connection.execute("DROP SCHEMA public CASCADE; CREATE SCHEMA public")
        connection.execute(shift_times((FIXTURE_DIRECTORY / "database.sql").read_text(), offset_s))
    shutil.copytree(FIXTURE_DIRECTORY / "media", deployment.runtime.settings.media_location)
    text = text.replace(original["public_url"], deployment.env["ENRICH_PUBLIC_URL"])
    return json.loads(shift_times(text, offset_s))
