"""The warnings of an estimate."""

from collections.abc import Iterator, Mapping, Sequence
from decimal import Decimal

from enrich.models.costs import CostRange, Estimate, Notice
from enrich.rules.costs.hit_rates import ASSUMED_HIT_RATE

MIN_RELIABLE_OBSERVATIONS = 100


def build_notices(
    estimate: Estimate,
    *,
    deadline_s: float,
    without_key: Sequence[str],
    refused: Mapping[str, str],
    guesses_names: bool,
) -> list[Notice]:
    """`refused` holds the failure of each vendor's free key check."""
    notices = [*_check_history(estimate), *_check_caps(estimate), *_check_vendors(estimate, refused)]
    if estimate.seconds > deadline_s:
        notices.append(
            Notice(code="deadline", detail="The rate limits take longer than the deadline allows.")
        )
    if without_key:
        notices.append(Notice(code="no_key", detail=f"Left out for want of a key: {', '.join(without_key)}."))
    if guesses_names:
        detail = (
            "Some rows have only a name, and this order can settle one before any source has looked for "
            "namesakes. Such a match is unverified, unless the row's country agrees."
        )
        notices.append(Notice(code="namesakes", detail=detail))
    return notices


def _check_history(estimate: Estimate) -> Iterator[Notice]:
    if none := [each.vendor for each in estimate.vendors if not each.observed_answers]:
        detail = (
            f"No hit rate has been observed for {', '.join(none)}, so the expected cost assumes "
            f"{ASSUMED_HIT_RATE:.0%}. `enrich pilot` measures it."
        )
        yield Notice(code="no_history", detail=detail)
    if few := [
        each.vendor for each in estimate.vendors if 0 < each.observed_answers < MIN_RELIABLE_OBSERVATIONS
    ]:
        detail = f"The hit rate rests on fewer than {MIN_RELIABLE_OBSERVATIONS} answers for {', '.join(few)}."
        yield Notice(code="little_history", detail=detail)


def _check_caps(estimate: Estimate) -> Iterator[Notice]:
    if decision := _describe_shortfall(estimate.max_cost_usd, estimate.cost):
        yield Notice(code="run_cap", detail=f"The run's cap of ${estimate.max_cost_usd} {decision}")
    if decision := _describe_shortfall(estimate.monthly_left_usd, estimate.cost):
        detail = f"The ${estimate.monthly_left_usd} left under this month's cap {decision}"
        yield Notice(code="monthly_cap", detail=detail)


def _describe_shortfall(available: Decimal, cost: CostRange) -> str | None:
    if available < cost.expected_usd:
        return f"will not cover the expected cost. It pays for {available / cost.expected_usd:.1%} of it."
    return "covers the expected cost, but not the greatest." if available < cost.greatest_usd else None


def _check_vendors(estimate: Estimate, refused: Mapping[str, str]) -> Iterator[Notice]:
    for each in estimate.vendors:
        if refused.get(each.vendor) == "unauthorized":
            yield Notice(code="key_refused", detail=f"{each.vendor} refuses the key.")
        balance = Decimal(0) if refused.get(each.vendor) == "out_of_credits" else each.balance_usd
        if balance is not None and balance < each.expected_usd:
            detail = f"The balance at {each.vendor}, ${balance}, will not cover its ${each.expected_usd:.2f}."
            yield Notice(code="balance", detail=detail)
