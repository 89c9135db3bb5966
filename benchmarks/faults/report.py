"""Formatting of the harness's output."""

from collections import Counter
from collections.abc import Iterator, Sequence

from benchmarks.faults.checks import CHECKS, get_check_name
from benchmarks.faults.rounds import RoundResult
from enrich.money import format_usd

_MAX_EXAMPLE_COUNT = 3


def format_round(number: int, outcome: RoundResult, seconds: float) -> str:
    round_state = outcome.round_state
    items = sum(len(it.items) for it in round_state.submitted_runs)
    resumed = f", resumed after {round_state.resumed_after_s:.1f} s" if round_state.resumed_after_s else ""
    summary = f"BROKEN: {', '.join(outcome.violations)}" if outcome.violations else "all checks hold"
    size = f"{items:,} items, {outcome.faults.total()} faults"
    return f"Round {number + 1}: {size}, {seconds:.0f} s{resumed}; {summary}"


def format_summary(outcomes: Sequence[RoundResult]) -> Iterator[str]:
    faults = sum((it.faults for it in outcomes), Counter[str]())
    yield f"\n{faults.total()} faults injected"
    yield from (f"{times:6}  {name}" for name, times in sorted(faults.items()))
    yield f"Also {sum(it.duplicate_message_count for it in outcomes):,} messages delivered twice"
    yield f"and {sum(it.poison_crash_count for it in outcomes)} processes killed by a poison item\n"
    yield from _format_workload(outcomes)
    yield ""
    for check in CHECKS:
        found = [violation for it in outcomes for violation in it.violations.get(get_check_name(check), [])]
        yield f"{'BROKEN' if found else 'holds':6}  {get_check_name(check).replace('_', ' ')}"
        yield from (f"          {violation}" for violation in found[:_MAX_EXAMPLE_COUNT])
        if len(found) > _MAX_EXAMPLE_COUNT:
            yield f"          and {len(found) - _MAX_EXAMPLE_COUNT} more"


def _format_workload(outcomes: Sequence[RoundResult]) -> Iterator[str]:
    rounds = [it.round_state for it in outcomes]
    submitted_runs = [each for it in rounds for each in it.submitted_runs]
    end_reasons = Counter(
        it.run.get("stopped_by") or it.run.get("state", "not accepted") for it in submitted_runs
    )
    states = Counter(item["state"] for it in submitted_runs for item in it.items)
    cost, uncertain = (sum(it.sum_micros(key) for it in rounds) for key in ("cost_usd", "uncertain_usd"))
    billed = sum(it.bill.micros for it in rounds)
    yield f"{len(submitted_runs):,} runs: {_format_counts(end_reasons)}"
    yield f"{states.total():,} items: {_format_counts(states)}"
    yield (
        f"Settled ${format_usd(cost - uncertain)}, billed ${format_usd(billed)}, "
        f"settled and uncertain ${format_usd(cost)}"
    )
    if waits := [it.resumed_after_s for it in rounds if it.resumed_after_s]:
        yield f"Slowest resumption: {max(waits):.1f} s"
    if (share := rounds[0].finished_flood_share) is not None:
        yield f"A run submitted after the flood ended before {1 - share:.0%} of the flood's runs"


def _format_counts(counts: Counter[str]) -> str:
    return ", ".join(f"{number:,} {name}" for name, number in counts.most_common())
