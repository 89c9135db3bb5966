"""What a report covers."""

import re
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from enrich.errors import EnrichError

_DATE = re.compile(r"\d{4}-\d\d-\d\d")
_YEARS = range(1970, 3000)


@dataclass(frozen=True, slots=True)
class ReportScope:
    """One run, or the time from `since` up to `until`."""

    tenant: str
    run_id: str | None = None
    since: datetime | None = None
    until: datetime | None = None


def parse_period(tenant: str, since: str | None, until: str | None, now: datetime) -> ReportScope:
    """By default the month so far, in UTC like the monthly cap. A day given as `until` is included."""
    end = parse_time("until", until) if until else now
    if until and _DATE.fullmatch(until):
        end += timedelta(days=1)
    last = end - timedelta(microseconds=1)
    start = parse_time("since", since) if since else datetime(last.year, last.month, 1, tzinfo=UTC)
    if start >= end:
        raise EnrichError("invalid_request", f"since must be earlier than {'until' if until else 'now'}.")
    return ReportScope(tenant, since=start, until=end)


def parse_time(name: str, text: str) -> datetime:
    try:
        timestamp = datetime.fromisoformat(text) if _DATE.match(text) else None
    except ValueError:
        timestamp = None
    if timestamp is None or timestamp.year not in _YEARS:
        raise EnrichError(
            "invalid_request", f"{name} must be a day or a time, as in 2027-01-31 or 2027-01-31T09:00Z."
        )
    return timestamp.astimezone(UTC) if timestamp.tzinfo else timestamp.replace(tzinfo=UTC)
