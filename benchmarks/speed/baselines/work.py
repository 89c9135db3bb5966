"""One record's work, by the product's own rules and adapters. Only the engine around it differs."""

import asyncio
import time
from collections.abc import Callable, Sequence
from functools import cache

from config import load_settings
from enrich.answers import Clues
from enrich.contract import CompanyItem, CompanyRequest
from enrich.rules.facts import fact_merge
from enrich.rules.facts.entity_state import EntityState
from enrich.rules.facts.targets import Policy, RunItem, plan_targets
from enrich.rules.identity.request_parsing import read_item
from enrich.rules.runs.item_results import Json, build_item_result
from enrich.rules.waterfall.lookup_cache import LookupResult, build_entity_ref
from enrich.rules.waterfall.state_machine import ItemWaterfall
from enrich.rules.waterfall.steps import Step
from enrich.subjects import COMPANY
from providers.base import DirectEndpoint, Job, JobEndpoint, Reply
from providers.vendor_client import VendorClient
from tasks.runtime import Runtime

_SALT = b"baseline"


@cache
def load_components() -> tuple[Runtime, Policy, list[Step]]:
    """Of the runtime, only the adapters and their HTTP clients are used."""
    runtime = Runtime(load_settings())
    sources = runtime.catalog.get_order("company")
    policy = Policy(
        "company", COMPANY.basic, "missing", runtime.settings.tier_windows_s, time.time(), sources
    )
    return runtime, policy, runtime.catalog.build_callable_steps(sources, {})


def resolve_item(position: int, given: CompanyItem) -> RunItem:
    identity, known = read_item(CompanyRequest, given)
    return RunItem(position, build_entity_ref(_SALT, COMPANY, identity.key), identity.clues, known)


class Enrichment:
    """A record's waterfall.

    It caches its results, so that two steps that share one pay once, as in the product.
    """

    def __init__(self, item: RunItem) -> None:
        _, self._policy, steps = load_components()
        self._plan = plan_targets(self._policy, item)
        self._results: dict[tuple[str, ...], LookupResult] = {}
        self.waterfall = ItemWaterfall(self._policy, steps, item, self._plan.targets)

    def apply_reply(self, reply: Reply) -> None:
        waterfall = self.waterfall
        if reply.failure in (None, "opted_out"):
            result = LookupResult(reply.candidates, self._policy.evaluated_at, cost=reply.cost)
            self._results[self._get_lookup_key()] = result
            waterfall.apply_result(result, is_paid=True, cost=reply.cost)
        else:
            waterfall.apply_failure(reply.failure, cost=reply.cost, detail=reply.detail)
        while waterfall.next_lookup and (known := self._results.get(self._get_lookup_key())):
            waterfall.apply_result(known)

    def finish(self, call_source: Callable[[int, str, Clues, int], Reply]) -> Json:
        while lookup := self.waterfall.next_lookup:
            self.apply_reply(
                call_source(self.waterfall.item.position, lookup.step.name, lookup.inputs, lookup.step.price)
            )
        return self.build_result()

    def build_result(self) -> Json:
        waterfall_result = self.waterfall.build_result()
        written = fact_merge.apply_waterfall_result(self._policy, EntityState(), waterfall_result)
        return build_item_result(self._policy, self.waterfall.item, self._plan, waterfall_result, written)

    def _get_lookup_key(self) -> tuple[str, ...]:
        assert self.waterfall.next_lookup is not None
        return self.waterfall.next_lookup.step.endpoint, *self.waterfall.next_lookup.inputs.values()


async def fetch_replies(source: str, lookups: Sequence[Clues]) -> list[Reply]:
    runtime = load_components()[0]
    endpoint = runtime.catalog.with_keys[source].endpoint
    if isinstance(endpoint, DirectEndpoint):
        return await endpoint.ask(runtime.http, lookups)
    assert isinstance(endpoint, JobEndpoint)
    return await _run_job(runtime.http, endpoint, lookups)


async def _run_job(http: VendorClient, endpoint: JobEndpoint, lookups: Sequence[Clues]) -> list[Reply]:
    submitted = await endpoint.submit(http, Job("baseline", lookups), None)
    if isinstance(submitted, Reply):
        return [submitted] * len(lookups)
    while True:
        status = await endpoint.poll(http, Job("baseline", lookups, submitted))
        if status.replies is not None:
            return status.replies
        await asyncio.sleep(endpoint.settings.poll_interval_s)
