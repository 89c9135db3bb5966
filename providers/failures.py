"""Default mapping of HTTP statuses to failures. An adapter handles its vendor's special cases first."""

import time
from email.utils import mktime_tz, parsedate_tz

from providers.base import Balance, Job, JobStatus, Reply
from providers.http import Response
from providers.reading import amount

DEFAULT_WAIT_S = 5
LONGEST_WAIT_S = 3600

MALFORMED = Reply(failure="unknown", detail="malformed_reply")
"""The vendor accepted the request and may have billed it, but its response cannot be parsed."""

DAILY_QUOTA_REACHED = Reply(failure="out_of_credits", detail="daily_quota")
"""Unlike a throttle, it lasts too long to wait for, so lookups go to the next source."""


def refused_input(detail: str) -> Reply:
    return Reply(failure="unavailable", detail=detail, this_question_only=True)


def throttled(response: Response, default_wait_s: float = DEFAULT_WAIT_S) -> Reply:
    requested_s = _parse_retry_after(response)
    wait_s = default_wait_s if requested_s is None else min(max(requested_s, 0), LONGEST_WAIT_S)
    return Reply(failure="throttled", detail=f"http_{response.status}", retry_after_s=wait_s)


def _parse_retry_after(response: Response) -> float | None:
    header = response.headers.get("retry-after", "")
    for stated in (header, (response.body or {}).get("retry_after")):
        if (seconds := amount(stated, at_most=10**9)) is not None:
            return float(seconds)
    date = parsedate_tz(header)
    try:
        return mktime_tz(date) - time.time() if date else None
    except ValueError, OverflowError:
        return None


def failure_of(response: Response) -> Reply:
    """Return the failure for a response that has no result. It is never a miss."""
    status, detail = response.status, f"http_{response.status}"
    if 200 <= status < 300:
        return MALFORMED
    if status in (400, 422):
        return refused_input(detail)
    # A 403 that is not JSON comes from a gateway, and says nothing about the key.
    if status == 401 or (status == 403 and response.body is not None):
        return Reply(failure="unauthorized", detail=detail)
    if status == 402:
        return Reply(failure="out_of_credits", detail=detail)
    if status == 429:
        return throttled(response)
    # Status 504 and above come from a gateway, and the vendor may still have processed the request.
    return Reply(failure="unknown" if status >= 504 else "unavailable", detail=detail)


def submit_failure_of(response: Response) -> Reply:
    """As `failure_of`, but a server fault may have come after the job was created."""
    if response.status >= 500:
        return Reply(failure="unknown", detail=f"http_{response.status}")
    return failure_of(response)


def failed_check(reply: Reply) -> Balance:
    """A key check is free, so its failure is `unavailable` and never `unknown`."""
    if reply.failure in ("throttled", "unauthorized", "out_of_credits"):
        return Balance(reply.failure)
    return Balance("unavailable")


def failed_poll(job: Job, result: Response | Reply) -> JobStatus:
    """Keep the job open after a failed poll, because the job may still complete and be billed."""
    reply = result if isinstance(result, Reply) else failure_of(result)
    return JobStatus(job.vendor_job_id, retry_after_s=reply.retry_after_s)
