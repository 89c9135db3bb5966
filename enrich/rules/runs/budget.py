"""Which items of a batch may make paid calls. All amounts are micro-dollars."""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Funds:
    """The budget that is available to one batch, read under the tenant's lock."""

    allocated: int
    """Allocated to this batch, and not yet spent."""
    run_remaining: int
    month_remaining: int
    required_earlier: int
    """What earlier batches of the run may still request. They have priority."""
    is_run_stopped: bool


@dataclass(frozen=True, slots=True)
class AllocationDecision:
    item_count: int
    allocated: int
    unfunded: int


def plan_allocation(worst_case_costs: Sequence[int], funds: Funds) -> AllocationDecision:
    """Fund items in order while each one's worst case fits. A cheaper item never precedes an earlier one."""
    remaining = min(funds.run_remaining, funds.month_remaining)
    unclaimed = 0 if funds.is_run_stopped else max(0, remaining - funds.required_earlier)
    # After an overcharge or a lowered cap, `remaining` is negative and reduces the existing allocation.
    available = funds.allocated + min(unclaimed, remaining)
    allocated = item_count = 0
    for cost in worst_case_costs:
        if cost and allocated + cost > available:
            break
        allocated, item_count = allocated + cost, item_count + 1
    return AllocationDecision(item_count, allocated, sum(worst_case_costs) - allocated)
