"""The geometry of the SVG charts. Lengths are percentages, so that a chart fills any width."""

import math
from collections.abc import Mapping
from decimal import Decimal

type Amount = Decimal | int


def get_percentage(part: Amount, total: Amount) -> float:
    return round(min(100 * float(part) / float(total), 100), 2) if total else 0


def get_axis_maximum(largest: Amount) -> Decimal:
    """Return a round amount that is at least `largest`, and whose half is round too."""
    if largest <= 0:
        return Decimal(1)
    magnitude = Decimal(10) ** math.floor(math.log10(largest))
    return next(step * magnitude for step in (1, 2, 3, 4, 6, 8, 10) if step * magnitude >= largest)


def stack_segments(amounts: Mapping[str, Amount], total: Amount) -> list[tuple[str, float, float]]:
    """Return the name, offset and length of each amount that is not zero."""
    segments, offset = [], 0.0
    for name, amount in amounts.items():
        if amount:
            segments.append((name, round(offset, 2), length := get_percentage(amount, total)))
            offset += length
    return segments
