"""Money is integer micro-dollars internally, and a decimal string of dollars in the API."""

from decimal import ROUND_CEILING, ROUND_FLOOR, Decimal

MICROS_PER_DOLLAR = 1_000_000


def to_cost_micros(dollars: Decimal) -> int:
    """Round up, so that a cost is never understated."""
    return int((dollars * MICROS_PER_DOLLAR).to_integral_value(ROUND_CEILING))


def to_cap_micros(dollars: Decimal) -> int:
    """Round down, so that a cap is never raised."""
    return int((dollars * MICROS_PER_DOLLAR).to_integral_value(ROUND_FLOOR))


def format_usd(micros: int) -> str:
    """`7000` is `"0.007"`; whole cents keep two decimals, as in `"5.00"`."""
    dollars, fraction = divmod(abs(micros), MICROS_PER_DOLLAR)
    return f"{'-' if micros < 0 else ''}{dollars}.{f'{fraction:06d}'.rstrip('0'):0<2}"


def parse_usd(dollars: str) -> int:
    """Return the micro-dollars of a string from `format_usd`."""
    return int(Decimal(dollars) * MICROS_PER_DOLLAR)


def split_charge(total: int, weights: list[int]) -> list[int]:
    """Divide `total` by `weights` without a rounding remainder. All-zero weights divide it evenly."""
    if not any(weights):
        weights = [1] * len(weights)
    shares, left, weight_left = [], total, sum(weights)
    for weight in weights:
        share = left * weight // weight_left if weight else 0
        shares.append(share)
        left, weight_left = left - share, weight_left - weight
    return shares


def to_dollars(micros: int) -> Decimal:
    return Decimal(format_usd(micros))
