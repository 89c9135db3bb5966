"""A round's tenants and runs, generated from its seed.

The sandbox keeps one bill, as a vendor does. Each company and person belongs to one tenant only, so that
every charge can be attributed to a tenant.
"""

import json
import random
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import count, cycle, islice
from typing import Any, Literal

from benchmarks.faults.failpoints import POISON_DOMAIN
from enrich.models.ai import AiFieldDefinition
from enrich.money import format_usd
from providers.sandbox.dataset.population import Population
from providers.sandbox.options import Vendor
from providers.sandbox.samples import Sample, messy_companies, messy_people

Samples = Sequence[Sample[Any]]

MESSY = "messy"
"""The tenant with all unknown entities and namesakes, and so with every charge that names no entity."""
POISONED = "poisoned"
NO_CAP = 10**11

_COMPANY_SHARES = {MESSY: 30, "shared": 25, "capped": 12, "monthly": 12, "cancelled": 12, "late": 9}
_PEOPLE_SHARES = {MESSY: 35, "shared": 25, "capped-people": 15, "monthly": 10, "cancelled-people": 15}
_TIGHT_CAP_PER_ROW = {"company": 25_000, "people": 12_000}
"""About a third of what a row costs."""
_SMALL_RUN_ROW_COUNT = 1000
_FLOOD_RUN_COUNT = 30
_SOURCES: dict[Vendor, list[str]] = {
    "explorium": ["explorium.match", "explorium.firmographics"],
    "exa": ["exa.resolve"],
    "hunter": ["hunter.company"],
}
_FINDERS = ["hunter.person", "hunter.email", "apollo.person", "prospeo.email", "fullenrich.email"]
_PEOPLE_ORDERS: dict[str, str | list[str]] = {
    MESSY: "default",
    "shared": [*_FINDERS, "zerobounce.verify", "hunter.verify"],
    "monthly": [*_FINDERS, "hunter.verify"],
}
"""By tenant, so that each verifier is some tenant's first. The other tenants use `cheapest`."""
_FIELDS = {
    "company": ["name", "domain", "linkedin_url", "description", "industry", "country", "employee_range"],
    "people": ["full_name", "title", "employer", "location", "linkedin_url", "work_email"],
}
AI_FIELDS = {
    "intent": AiFieldDefinition(
        kind="label", inputs=["attributes.notes"], labels={"robots": "", "bread": ""}
    ),
    "notes_vector": AiFieldDefinition(kind="embedding", inputs=["attributes.notes"]),
}
_AI_ROW_COUNT = 120
_AI_TIGHT_CAP = 5000
"""About a third of what `_AI_ROW_COUNT` rows cost."""


@dataclass(frozen=True)
class RunSpec:
    tenant: str
    subject: str
    samples: Samples
    options: dict[str, Any]
    transport: Literal["http", "celery"] = "http"
    cancelled: bool = False
    healthy_vendors: frozenset[Vendor] | None = None
    """For a scenario: the vendors that are healthy, or recover within the time that the run may wait."""

    @property
    def request(self) -> dict[str, Any]:
        return {
            "items": [sample.row for sample in self.samples],
            "max_cost_usd": format_usd(NO_CAP),
            **self.options,
        }


@dataclass
class Workload:
    specs: list[RunSpec] = field(default_factory=list)
    monthly_caps: dict[str, int] = field(default_factory=dict)
    owners: dict[str, str] = field(default_factory=dict)
    """The tenant of each entity, by its key in the bill, and of each text sent to the model."""
    small_run_rows: dict[str, Samples] = field(default_factory=dict)
    scenario_specs: list[RunSpec] = field(default_factory=list)

    def generate_small_specs(self) -> Iterator[RunSpec]:
        """Yield small runs endlessly, so that every fault hits work in progress."""
        rows = {subject: cycle(samples) for subject, samples in self.small_run_rows.items()}
        for number in count():
            if number % 3 == 2:
                yield _create_ai_spec(self, MESSY, range(3 * number, 3 * number + 3))
            subject = "people" if number % 2 else "company"
            samples = [next(rows[subject]) for _ in range(3)]
            yield RunSpec(MESSY, subject, samples, {"preset": "standard"}, "celery" if number % 3 else "http")


def build_workload(population: Population, items: int, rng: random.Random) -> Workload:
    workload, people = Workload(), items // 3
    lists: dict[tuple[str, str], list[Sample[Any]]] = defaultdict(list)
    for subject, size, messy, shares in (
        ("company", items - people, messy_companies, _COMPANY_SHARES),
        ("people", people, messy_people, _PEOPLE_SHARES),
    ):
        samples: Samples = messy(population, size + _SMALL_RUN_ROW_COUNT, rng.getrandbits(32))
        for sample in samples[:size]:
            lists[_choose_owner(workload, sample, shares, rng), subject].append(sample)
        workload.small_run_rows[subject] = [
            sample for sample in samples[size:] if _choose_owner(workload, sample, {MESSY: 1}, rng) == MESSY
        ]
    for (tenant, subject), rows in sorted(lists.items()):
        workload.specs += _build_specs(tenant, subject, rows, rng)
        cap = len(rows) * _TIGHT_CAP_PER_ROW[subject] if tenant == "monthly" else NO_CAP
        workload.monthly_caps[tenant] = workload.monthly_caps.get(tenant, 0) + cap
    for tenant, cap in (("ai", NO_CAP), ("ai-capped", _AI_TIGHT_CAP)):
        workload.specs.append(_create_ai_spec(workload, tenant, range(_AI_ROW_COUNT), cap))
        workload.monthly_caps[tenant] = NO_CAP
    rng.shuffle(workload.specs)
    workload.specs.insert(0, _build_poison_spec(workload, population))
    workload.monthly_caps |= {POISONED: NO_CAP, MESSY: NO_CAP}
    return workload


def add_scenario_specs(workload: Workload, population: Population) -> None:
    """Add runs that request `name` for companies that are in no other run, and in the first vendor's data."""
    unowned = (
        company
        for company in population.companies()
        if company.namesake is None and company.key not in workload.owners
    )

    def add_spec(tenant: str, row_count: int, vendors: Sequence[Vendor], **options: Any) -> None:
        companies = list(islice((it for it in unowned if vendors[0] in it.known_by), row_count))
        workload.owners |= {company.key: tenant for company in companies}
        workload.monthly_caps[tenant] = NO_CAP
        samples = [Sample({"ref": it.key, "domain": it.domain}, it, "domain") for it in companies]
        options |= {"fields": ["name"], "order": [source for it in vendors for source in _SOURCES[it]]}
        healthy_vendors = frozenset(vendors[-1:])
        workload.scenario_specs.append(
            RunSpec(tenant, "company", samples, options, healthy_vendors=healthy_vendors)
        )

    add_spec("wrong-price", 150, ["hunter"], max_cost_usd="2")
    # An interactive run, which does not wait for the two vendors whose replies have changed.
    add_spec("changed-replies", 60, ["explorium", "exa", "hunter"])
    add_spec("vendor-outage", 300, ["exa"])
    add_spec("vendor-outage", 300, ["explorium"])
    add_spec("postgres-outage", 300, ["exa"])
    for _ in range(_FLOOD_RUN_COUNT):
        add_spec("flood", 200, ["exa"])
    add_spec("after-flood", 200, ["exa"])


def _create_ai_spec(workload: Workload, tenant: str, numbers: range, cap: int = NO_CAP) -> RunSpec:
    """Each row has its own notes, which name the tenant of the model's charge. No vendor is called."""
    samples: list[Sample[Any]] = []
    for number in numbers:
        notes = f"{tenant} row {number} asked about robots"
        workload.owners |= dict.fromkeys((notes, json.dumps({"attributes.notes": notes})), tenant)
        row: dict[str, Any] = {
            "ref": str(number),
            "domain": f"notes{number}.example",
            "attributes": {"notes": notes},
        }
        samples.append(Sample(row, None, "notes"))
    return RunSpec(
        tenant,
        "company",
        samples,
        {"fields": [f"ai.{name}" for name in AI_FIELDS], "max_cost_usd": format_usd(cap)},
    )


def _choose_owner(workload: Workload, sample: Sample[Any], shares: dict[str, int], rng: random.Random) -> str:
    truth = sample.truth
    if truth is None or not truth.known_by or getattr(truth, "namesake", None) is not None:
        return MESSY
    return workload.owners.setdefault(truth.key, rng.choices(list(shares), list(shares.values()))[0])


def _build_specs(tenant: str, subject: str, rows: Samples, rng: random.Random) -> list[RunSpec]:
    options: dict[str, Any] = {"fields": _FIELDS[subject]}
    if subject == "people":
        options["order"] = _PEOPLE_ORDERS.get(tenant, "cheapest")
        options["fields"] = [*_FIELDS[subject], *["email_check"] * (tenant != MESSY)]
    transport: Literal["http", "celery"] = rng.choice(("http", "celery"))
    match tenant.partition("-")[0]:
        case "capped":
            options["max_cost_usd"] = format_usd(len(rows) * _TIGHT_CAP_PER_ROW[subject])
        case "late":
            options |= {"deadline_s": 1, "concurrency": 1}
        case "cancelled":
            return [RunSpec(tenant, subject, rows, options, cancelled=True)]
        case "shared" | "monthly":
            # Two runs at once that overlap: they share calls in flight, and compete for one cap.
            third = len(rows) // 3
            return [
                RunSpec(tenant, subject, rows[: len(rows) - third], options, "http"),
                RunSpec(tenant, subject, rows[third:][::-1], options, "celery"),
            ]
    return [RunSpec(tenant, subject, rows, options, transport)]


def _build_poison_spec(workload: Workload, population: Population) -> RunSpec:
    companies = map(population.company, count())
    unowned = (it for it in companies if it.plain and "exa" in it.known_by and it.key not in workload.owners)
    healthy_company = next(unowned)
    workload.owners[healthy_company.key] = POISONED
    samples = [
        Sample({"ref": "poison", "domain": POISON_DOMAIN}, None, "poison"),
        Sample({"ref": "healthy", "domain": healthy_company.domain}, healthy_company, "domain"),
    ]
    return RunSpec(POISONED, "company", samples, {"fields": _FIELDS["company"]})
