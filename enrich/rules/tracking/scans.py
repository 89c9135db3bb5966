"""A scan's schedule, the size of one execution, and its lag."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from itertools import takewhile

from cronsim import CronSim, CronSimError

from enrich.contract import MAX_ITEMS, Refresh
from enrich.errors import EnrichError
from enrich.models.tracking import RecordState, ScanOptions, TriggerOptions
from enrich.rules.identity.request_parsing import parse_request
from enrich.rules.runs.scheduling import BATCH_SIZE
from enrich.subjects import Subject
from enrich.validation import parse_model

_CRON_FIELDS = 5
_OVERDUE = timedelta(minutes=5)
_MIN_RECORD_COST = 1000
"""In micro-dollars. It keeps a nearly exhausted budget from starting large runs that can pay for nothing."""


@dataclass(frozen=True, slots=True)
class ScanProgress:
    next_at: datetime
    left_behind: int
    """The number of records that were due at the last execution and are still due."""
    out_of_money: bool
    refusal: str | None
    has_open_run: bool = False
    vendor_fault_count: int = 0
    """The number of records whose last run failed because of a vendor."""


def parse_trigger_options[T: TriggerOptions](model: type[T], subject: Subject, body: object) -> T:
    options = parse_model(model, body)
    get_requested_fields(subject, options)
    return options


def get_requested_fields(subject: Subject, options: TriggerOptions) -> tuple[str, ...]:
    return parse_request(subject.name, {"items": [{}], **options.run_options}).selected_fields


def get_next_execution_time(cron: str, after: datetime) -> datetime:
    """Count from `after` rather than from the last execution, so that missed executions collapse into one."""
    try:
        if len(cron.split()) == _CRON_FIELDS:
            return next(CronSim(cron, after.astimezone(UTC)))
        cause = "it needs five fields"
    except CronSimError as error:
        cause = str(error).lower()
    except StopIteration:
        cause = "it never comes"
    raise EnrichError("invalid_request", f"cron: {cause}. For every six hours, give `0 */6 * * *`.")


def get_refreshable_states(refresh: Refresh) -> tuple[RecordState, ...]:
    """Processed records that a scan takes again once they are due."""
    return ("incomplete", "complete", "failed") if refresh == "stale" else ("incomplete",)


def get_execution_size(options: ScanOptions, remaining_budget: int) -> int:
    return options.size or min(MAX_ITEMS, max(BATCH_SIZE, remaining_budget // _MIN_RECORD_COST))


def describe_lag(options: ScanOptions, progress: ScanProgress, now: datetime) -> str | None:
    """Describe why the scan lags and how to fix it. The text follows the scan's name."""
    if now - progress.next_at > _OVERDUE:
        return "has missed its turn: start the fleet's beat and workers with `enrich up`"
    if backlog := _describe_backlog(options, progress):
        return backlog
    if progress.vendor_fault_count:
        return (
            f"cannot refresh {progress.vendor_fault_count:,} of its records because a vendor is failing: "
            "`enrich records list --state failed` shows the reasons, and `enrich records retry` retries now"
        )
    return None


def _describe_backlog(options: ScanOptions, progress: ScanProgress) -> str | None:
    if not progress.left_behind:
        return None
    waiting = (
        f"left {progress.left_behind:,}{' or more' * (progress.left_behind >= MAX_ITEMS)} records waiting"
    )
    if progress.refusal:
        return (
            f"{waiting}, because its run was refused ({progress.refusal}): fix that, then `enrich scans run`"
        )
    if progress.out_of_money:
        return (
            f"{waiting} for lack of money: raise its budget with `enrich scans set --budget`, "
            "or the tenant's cap with `enrich tenants set --monthly-cap`"
        )
    if options.size and progress.left_behind > options.size * _count_daily_executions(
        options.cron, progress.next_at
    ):
        return (
            f"{waiting}, more than it takes in a day: take all that are due with `enrich scans set --size 0`"
        )
    if not options.size and not progress.has_open_run and progress.left_behind >= BATCH_SIZE:
        return (
            f"{waiting}, because its run ended before it reached them: raise the vendors' rate limits, "
            "or give it more turns with `enrich scans set --cron`"
        )
    return None


def _count_daily_executions(cron: str, first: datetime) -> int:
    later = takewhile(lambda at: at - first < timedelta(days=1), CronSim(cron, first.astimezone(UTC)))
    return 1 + sum(1 for _ in later)
