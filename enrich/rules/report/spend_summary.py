"""The ledger's totals by month, segment and vendor."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from decimal import Decimal
from typing import Any, NamedTuple

from enrich.models.report import MonthSpend, SegmentSpend, SpendRow, SpendSummary
from enrich.money import to_dollars


class LedgerTotal(NamedTuple):
    """Amounts are micro-dollars. `subject` and `segment` are None for calls outside any segment."""

    month: str
    subject: str | None
    segment: str | None
    vendor: str
    calls: int
    cost: int
    uncertain: int


def convert_to_credits(cost_usd: Decimal, price_usd: Decimal | None) -> Decimal | None:
    """Return None for a vendor without a unit price."""
    return round(cost_usd / price_usd, 2) if price_usd else None


def summarize_spend(totals: Iterable[LedgerTotal], prices_usd: Mapping[str, Decimal]) -> SpendSummary:
    totals = list(totals)
    return SpendSummary(
        cost_usd=to_dollars(sum(total.cost for total in totals)),
        months=[MonthSpend(month=month, **sums) for (month,), sums in _sum_by(totals, lambda it: it[:1])],
        segments=[
            SegmentSpend(subject=subject, segment=segment, **sums)
            for (subject, segment), sums in _sum_by(totals, lambda it: it[1:3])
        ],
        rows=[
            SpendRow(
                month=month,
                subject=subject,
                segment=segment,
                vendor=vendor,
                credits=convert_to_credits(sums["cost_usd"], prices_usd.get(vendor)),
                **sums,
            )
            for (month, subject, segment, vendor), sums in _sum_by(totals, lambda it: it[:4])
        ],
    )


def _sum_by(
    totals: Iterable[LedgerTotal], get_key: Callable[[LedgerTotal], tuple[Any, ...]]
) -> Iterator[tuple[tuple[Any, ...], dict[str, Any]]]:
    """Yield the groups in key order, with None last."""
    groups = defaultdict(list)
    for total in totals:
        groups[get_key(total)].append(total)
    for key in sorted(groups, key=lambda key: [(part is None, part) for part in key]):
        yield (
            key,
            {
                "calls": sum(total.calls for total in groups[key]),
                "cost_usd": to_dollars(sum(total.cost for total in groups[key])),
                "uncertain_usd": to_dollars(sum(total.uncertain for total in groups[key])),
            },
        )
