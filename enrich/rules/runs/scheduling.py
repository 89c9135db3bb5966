"""Which of a run's batches to publish next."""

from collections.abc import Sequence
from dataclasses import dataclass

BATCH_SIZE = 100
BATCH_SIZE_WITH_VALUES = 10
TENANT_QUEUE_COUNT = 8
"""Up to this many tenants with open runs have a queue each. Further tenants share the least loaded ones."""
OPEN_BATCHES_PER_SLOT = 10
"""A suspended batch frees its slot but keeps its budget allocation, so their number is bounded too."""
_CHORDS_PER_RUN = 4


@dataclass(frozen=True, slots=True)
class BatchState:
    id: int
    state: str
    stage: str
    is_due: bool
    waits_for: str | None = None


def get_chord_size(concurrency: int) -> int:
    """A run's slots are split over several chords, so that a slow batch delays only its own callback."""
    return max(1, concurrency // _CHORDS_PER_RUN)


def select_next_batches(batches: Sequence[BatchState], concurrency: int) -> list[BatchState]:
    """Select from the unfinished batches, in input order: the expired, then the resumed, then new ones."""
    active = [batch for batch in batches if batch.state in ("queued", "running")]
    suspended = [batch for batch in batches if batch.state == "parked"]
    expired = [batch for batch in active if batch.is_due]
    free_slots = max(0, concurrency - len(active))
    resumed = [batch for batch in suspended if batch.is_due][:free_slots]
    # More batches would only add to those that wait for a rate limit or for budget.
    blocked_count = sum(batch.waits_for != "job" for batch in suspended if batch not in resumed)
    open_limit = 1 if concurrency == 1 else concurrency * OPEN_BATCHES_PER_SLOT
    new_count = min(free_slots - len(resumed), open_limit - len(active) - len(suspended))
    if blocked_count >= concurrency or new_count < get_chord_size(concurrency):
        return expired + resumed
    return expired + resumed + [batch for batch in batches if batch.state == "pending"][:new_count]
