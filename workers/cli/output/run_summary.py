"""A run's summary for the user: its cost, its failures, and the next step."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from decimal import Decimal

from config.vendors import get_key_variable
from enrich.answers import FAILURES
from enrich.contract import Item, Run
from enrich.models.admin import TenantBudget
from enrich.money import format_usd, to_cost_micros
from enrich.subjects import DEFAULT_TENANT, SUBJECTS
from workers.cli.terminal import format_count

_RERUN_ADVICE = "run the same command again"
_PAID_ONCE = "What was bought is kept, and is not paid for again."

_FAILURE_MESSAGES = {
    "unauthorized": (
        "the vendor refused the key",
        f"Correct {{key}} where the workers start, then {_RERUN_ADVICE}.",
    ),
    "out_of_credits": ("the account has no credits left", f"Top it up at the vendor, then {_RERUN_ADVICE}."),
    "unavailable": ("it was down or would not answer", f"Wait a few minutes, then {_RERUN_ADVICE}."),
    "throttled": ("the vendor kept throttling", f"Lower {{rate_limit}}, then {_RERUN_ADVICE}."),
    "unknown": (
        "calls were sent but no answer came",
        "They count as spent, and are not sent again for 14 days unless repeats are free.",
    ),
}
_DEAD_SITE = (
    "the company's own site could not be read",
    "That costs nothing. It is tried again after a day.",
)


def format_outcome(run: Run) -> str:
    counts = ", ".join(f"{number:,} {state}" for state, number in run.counts.items() if number)
    stopped = f", stopped by its {run.stopped_by}" if run.stopped_by else ""
    error = f" ({run.error})" if run.error else ""
    return f"{run.id} {run.state}{error}{stopped}: {counts}."


def format_cost_lines(run: Run, counts: ItemCounts) -> Iterator[str]:
    spent = {source: to_cost_micros(dollars) for source, dollars in counts.spent.items() if dollars}
    if unlisted := max(0, to_cost_micros(run.cost_usd) - sum(spent.values())):
        spent["unfinished items"] = unlisted
    yield f"Cost: ${run.cost_usd} of a ${run.max_cost_usd} cap."
    if spent:
        yield "Spent on " + ", ".join(f"{name} ${format_usd(micros)}" for name, micros in spent.items()) + "."
    if run.uncertain_usd:
        yield (
            f"${run.uncertain_usd} of that is uncertain: "
            "those calls were sent and have not been answered, so the vendor may not bill them."
        )


def format_failure_lines(counts: ItemCounts) -> Iterator[str]:
    """Yield one line for each source and failure kind, even if a later source filled the field."""
    for (source, failure), items in sorted(counts.failures.items()):
        description, remedy = _DEAD_SITE if source == "website" else _FAILURE_MESSAGES[failure]
        vendor = source.partition(".")[0]
        details = ", ".join(sorted(counts.details[source, failure] - {"breaker_open"}))
        yield (
            f"{source} failed for {format_count(items, 'item')}: "
            f"{description}{f' ({details})' if details else ''}. "
            + remedy.format(key=get_key_variable(vendor), rate_limit=f"ENRICH_{vendor.upper()}__RATE_LIMIT")
        )
    internal_failures: Counter[tuple[str, str | None]] = Counter()
    for name, states in counts.fields.items():
        for (state, reason), items in states.items():
            if state == "failed" and reason not in _FAILURE_MESSAGES:
                internal_failures[name, reason] += items
    for (name, reason), items in internal_failures.items():
        yield f"{name} failed for {format_count(items, 'item')} ({reason}). To retry, {_RERUN_ADVICE}."


def describe_next_step(run: Run, budget: TenantBudget) -> str | None:
    """Describe how to continue a run that just ended.

    The cap with the smaller remainder is the one that stopped it.
    """
    if run.state == "cancelled":
        return f"To finish the list, {_RERUN_ADVICE}. {_PAID_ONCE}"
    if run.stopped_by == "deadline":
        return f"The deadline passed. To go on, {_RERUN_ADVICE} with a longer --deadline. {_PAID_ONCE}"
    if run.stopped_by != "budget":
        return None
    if budget.monthly_cap_usd - budget.spent_usd < run.max_cost_usd - run.cost_usd:
        return (
            f"The monthly cap of tenant {budget.name} (${budget.monthly_cap_usd}, of which "
            f"${budget.spent_usd} is used) "
            "does not cover the most that the next item can cost. To go on, raise it with "
            f"`enrich tenants set {budget.name} --monthly-cap USD` and {_RERUN_ADVICE}. {_PAID_ONCE}"
        )
    return (
        f"The run's cap (${run.max_cost_usd}) does not cover the most that the next item can cost. "
        f"To go on, {_RERUN_ADVICE} with a higher --max-cost. {_PAID_ONCE}"
    )


def build_runs_command(verb: str, run_id: str, tenant: str) -> str:
    return f"enrich runs {verb} {run_id}" + ("" if tenant == DEFAULT_TENANT else f" --tenant {tenant}")


def describe_spend(run: Run) -> str:
    return f"It has cost ${run.cost_usd} of its ${run.max_cost_usd} cap."


_IMAGE_FIELDS = frozenset(subject.image_field for subject in SUBJECTS.values())


class ItemCounts:
    def __init__(self) -> None:
        self.fields: dict[str, Counter[tuple[str, str | None]]] = defaultdict(Counter)
        """For each field, how many items had each state and reason."""
        self.spent: dict[str, Decimal] = defaultdict(Decimal)
        """By source."""
        self.failures: Counter[tuple[str, str]] = Counter()
        """How many items each source failed, by outcome."""
        self.details: dict[tuple[str, str], set[str]] = defaultdict(set)
        self.has_images = False
        self._succeeded_count = self._failed_count = 0

    @property
    def has_only_failures(self) -> bool:
        """Whether the lookups of some item failed, and no item got a result from a source."""
        return self._failed_count > 0 and not self._succeeded_count

    def count_items(self, items: Iterable[Item]) -> Iterator[Item]:
        for item in items:
            self._add_item(item)
            yield item

    def _add_item(self, item: Item) -> None:
        for name, state in item.field_states.items():
            self.fields[name][state, item.reasons.get(name)] += 1
        self.has_images = self.has_images or not _IMAGE_FIELDS.isdisjoint(item.values)
        source_failures = set()
        for attempt in item.attempts:
            self.spent[attempt.source] += attempt.cost_usd
            if attempt.outcome in FAILURES:
                source_failures.add(failure := (attempt.source, attempt.outcome))
                self.details[failure].update(filter(None, [attempt.detail]))
        self.failures.update(source_failures)
        outcomes = {attempt.outcome for attempt in item.attempts} - {"missing_input"}
        # An unreadable website is common and free, so it does not outweigh a vendor's miss.
        has_failed = any(source != "website" for source, _ in source_failures) or outcomes <= FAILURES
        if has_failed and "accepted" not in outcomes:
            self._failed_count += bool(source_failures) or "failed" in item.field_states.values()
        else:
            self._succeeded_count += 1
