"""The cost forecast of a list.

Items in the same state are forecast once, so a long list is cheap to forecast.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from enrich.rules.costs.forecast import Forecast, Forecaster
from enrich.rules.facts.targets import RunItem
from enrich.rules.waterfall.state_machine import ItemWaterfall
from tasks.costs.dry_run import DryRun


@dataclass(frozen=True, slots=True)
class ForecastItem:
    """An item that lacks a field."""

    entity: str
    item: RunItem
    targets: tuple[str, ...]
    """Empty if no source may be called for the item."""
    cached: frozenset[object]
    """Its summary from `DryRun.summarize_cache`."""

    @property
    def is_untouched(self) -> bool:
        return not (self.cached or self.item.stored.clues)


@dataclass
class ListForecast:
    forecaster: Forecaster
    greatest: int = 0
    _by_entity: dict[str, Forecast] = field(default_factory=dict)
    """Rows about one entity share their lookup results, so only the most expensive row counts."""
    _least: dict[str, tuple[str, int]] = field(default_factory=dict)
    """For each entity: the kind of identity that it was given by, and the least that it can cost."""
    _forecasts: dict[object, Forecast] = field(default_factory=dict)
    _worst_cases: dict[object, int] = field(default_factory=dict)

    def add_items(self, dry_run: DryRun, pending: Sequence[ForecastItem]) -> None:
        waterfalls = {
            each.item.position: self._create_waterfall(each) for each in pending if not each.is_untouched
        }
        dry_run.advance_waterfalls(waterfalls.values())
        identifiers = self.forecaster.policy.subject.identifiers
        for each in pending:
            forecast, worst_case = self._forecast_item(dry_run, each, waterfalls.get(each.item.position))
            self.greatest += worst_case
            earlier = self._by_entity.setdefault(each.entity, forecast)
            if earlier is not forecast and forecast.expected > earlier.expected:
                self._by_entity[each.entity] = forecast
            kind = next((name for name in identifiers if name in each.item.clues), "name")
            _, least = self._least.get(each.entity, (kind, forecast.least))
            self._least[each.entity] = kind, min(least, forecast.least)

    @property
    def entity_count(self) -> int:
        return len(self._by_entity)

    @property
    def lookup_row_count(self) -> int:
        return sum(bool(forecast.lookup_counts) for forecast in self._by_entity.values())

    def get_total(self) -> Forecast:
        total = Forecast()
        for forecast, times in Counter(self._by_entity.values()).items():
            total.add(forecast, times)
        # The names, the domains and the LinkedIn pages of a list may all turn out to be the same companies.
        by_kind: Counter[str] = Counter()
        for kind, least in self._least.values():
            by_kind[kind] += least
        total.least = max(by_kind.values(), default=0)
        return total

    def _create_waterfall(self, pending: ForecastItem) -> ItemWaterfall:
        return ItemWaterfall(self.forecaster.policy, self.forecaster.steps, pending.item, pending.targets)

    def _forecast_item(
        self, dry_run: DryRun, pending: ForecastItem, waterfall: ItemWaterfall | None
    ) -> tuple[Forecast, int]:
        state_key: object = frozenset(pending.item.clues), pending.targets
        if waterfall is None:
            if state_key not in self._worst_cases:
                self._worst_cases[state_key] = self._create_waterfall(pending).get_worst_case_cost()
            worst_case = self._worst_cases[state_key]
        elif waterfall.next_lookup is None:
            state_key, worst_case = None, 0
        else:
            attempts = tuple(
                (each.source, each.outcome, frozenset(each.fields)) for each in waterfall.result.attempts
            )
            state_key, worst_case = (
                (state_key, frozenset(waterfall.inputs), attempts, pending.cached),
                waterfall.get_worst_case_cost(),
            )
        if state_key not in self._forecasts:
            self._forecasts[state_key] = self.forecaster.forecast_item(
                pending.item, pending.targets, dry_run.apply_cached_result
            )
        return self._forecasts[state_key], worst_case
