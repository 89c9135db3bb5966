"""The invariants, as pure functions of a round's final state. Each yields its violations."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, get_args

from benchmarks.faults.callers import SubmittedRun
from benchmarks.faults.workload import MESSY, Workload
from enrich.answers import Failure
from enrich.money import format_usd, parse_usd
from enrich.rules.runs.item_results import Json
from enrich.subjects import COMPANY, SUBJECTS
from providers.sandbox.records import Bill

RESUME_WITHIN_S = 30
MAX_FINISHED_FLOOD_SHARE = 2 / 3
"""In order of arrival, nearly all of the flood would end before the run that was submitted after it."""
_RECORD_VENDORS = frozenset({"explorium", "exa", "hunter"})
_DOMAIN_KINDS = ("domain", "url", "domain_and_name")


@dataclass(frozen=True)
class RoundState:
    workload: Workload
    submitted_runs: Sequence[SubmittedRun]
    bill: Bill
    records: dict[str, Json]
    """The stored entities, by id."""
    run_ids: set[str]
    """Every run that the round's tenants have."""
    write_fingerprints: dict[str, Any]
    open_work_counts: dict[str, int]
    api_errors: Sequence[str]
    resumed_after_s: float | None
    finished_flood_share: float | None = None

    def sum_micros(self, key: str, tenant: str | None = None) -> int:
        return sum(
            parse_usd(it.run.get(key, "0")) for it in self.submitted_runs if tenant in (None, it.spec.tenant)
        )

    def sum_billed_micros(self, tenant: str) -> int:
        owners = self.workload.owners
        return sum(
            it.micros for it in self.bill.charges if owners.get(it.entity or it.question, MESSY) == tenant
        )

    def iterate_items(self) -> Iterator[tuple[SubmittedRun, Any, Json]]:
        for submitted in self.submitted_runs:
            for sample, item in zip(submitted.spec.samples, submitted.items, strict=False):
                yield submitted, sample, item


def check_every_run_ends(round_state: RoundState) -> Iterator[str]:
    yield from round_state.api_errors
    for submitted in round_state.submitted_runs:
        state, name = submitted.run.get("state"), f"{submitted.spec.tenant} run {submitted.run_id}"
        if state != ("cancelled" if submitted.fingerprint_at_cancellation else "completed"):
            yield f"{name}, sent by {submitted.spec.transport}, is {state or 'not accepted'}"
        elif [it["ref"] for it in submitted.items] != [it.row["ref"] for it in submitted.spec.samples]:
            yield f"{name} does not have one item for each row"
        elif +Counter(submitted.run["counts"]) != Counter(item["state"] for item in submitted.items):
            yield f"{name} counts {submitted.run['counts']}, which differs from its item states"
        elif state == "completed" and submitted.run["counts"]["cancelled"]:
            yield f"{name} completed with unfinished items"
        elif submitted.spec.transport == "celery" and (submitted.celery_result or {}).get("state") != state:
            yield f"{name} is not its Celery task's result"
    for run_id in round_state.run_ids - {submitted.run_id for submitted in round_state.submitted_runs}:
        yield f"{run_id} is a second run for one request"


def check_no_wrong_fact(round_state: RoundState) -> Iterator[str]:
    for _, sample, item in round_state.iterate_items():
        facts = round_state.records.get(item["entity"], {}).get("facts", {})
        stored = {name: fact["value"] for name, fact in facts.items()}
        if sample.truth and (
            wrong := {*sample.truth.wrong_fields(item["values"]), *sample.truth.wrong_fields(stored)}
        ):
            attempts = [(it["source"], it["outcome"]) for it in item["attempts"]]
            yield f"{sample.row} ({sample.kind}) has wrong {sorted(wrong)} after {attempts}"


def check_no_half_written_fact(round_state: RoundState) -> Iterator[str]:
    reported, name_only_identifiers = set(), set()
    for submitted, sample, item in round_state.iterate_items():
        record = round_state.records.get(item["entity"], {"facts": {}, "stamps": {}})
        tiers = SUBJECTS[submitted.spec.subject].tiers
        filled = {name for name, state in item["field_states"].items() if state in ("filled", "refreshed")}
        filled -= {name for name in filled if name.startswith("ai.")}
        filled.discard("email_check")  # It is about the row's own address, so it is never stored.
        if missing := filled - (record["facts"].keys() & item["values"].keys()):
            yield f"{sample.row} reports {sorted(missing)} as written, which it is not"
        if {tiers[name] for name in record["facts"]} != record["stamps"].keys():
            yield f"{sample.row} has facts and tier timestamps that do not match"
        if "pending" in item["field_states"].values():
            yield f"{sample.row} still has a pending field"
        if item["attempts"]:
            reported.add(item["entity"])
        if "name_only" in item["reasons"].values():
            name_only_identifiers |= {item["values"].get(name) for name in COMPANY.identifiers} - {None}
    for entity in round_state.records.keys() - reported:
        # A match by name alone is stored under the record's own identifier, not under the item's entity.
        if name_only_identifiers.isdisjoint(round_state.records[entity].get("clues", {}).values()):
            yield f"{entity} was written without any item's result"


def check_ledger_brackets_bill(round_state: RoundState) -> Iterator[str]:
    """settled <= the vendors' bill <= settled + uncertain, for each tenant."""
    for tenant in round_state.workload.monthly_caps:
        cost, billed = round_state.sum_micros("cost_usd", tenant), round_state.sum_billed_micros(tenant)
        settled = cost - round_state.sum_micros("uncertain_usd", tenant)
        if not settled <= billed <= cost:
            yield (
                f"{tenant} was billed {format_usd(billed)}, but the ledger "
                f"says {format_usd(settled)} to {format_usd(cost)}"
            )
    for submitted in round_state.submitted_runs:
        if sum(parse_usd(it["cost_usd"]) for it in submitted.items) != parse_usd(
            submitted.run.get("cost_usd", "0")
        ):
            yield f"{submitted.run_id} costs {submitted.run['cost_usd']}, which is not the sum of its items"


def check_never_over_the_cap(round_state: RoundState) -> Iterator[str]:
    for submitted in round_state.submitted_runs:
        cap, cost = submitted.spec.request["max_cost_usd"], submitted.run.get("cost_usd", "0")
        if parse_usd(cost) > parse_usd(cap):
            yield f"{submitted.spec.tenant} run {submitted.run_id} cost {cost} with a cap of {cap}"
    for tenant, monthly_cap in round_state.workload.monthly_caps.items():
        spent = max(round_state.sum_micros("cost_usd", tenant), round_state.sum_billed_micros(tenant))
        if spent > monthly_cap:
            yield f"{tenant} spent {format_usd(spent)} with a monthly cap of {format_usd(monthly_cap)}"


def check_never_paid_twice(round_state: RoundState) -> Iterator[str]:
    for charge in round_state.bill.bought_twice:
        yield f"{charge.vendor} {charge.endpoint} charged again for {charge.question!r}"


def check_no_invalid_ai_value(round_state: RoundState) -> Iterator[str]:
    for _, sample, item in round_state.iterate_items():
        is_usable = item["field_states"].get("ai.intent") in ("filled", "current")
        if item["values"].get("ai.intent") != ("robots" if is_usable else None):
            yield f"{sample.row} has the values {item['values']} with the states {item['field_states']}"


def check_nothing_left_open(round_state: RoundState) -> Iterator[str]:
    for description, number in round_state.open_work_counts.items():
        yield f"{number} {description}"


def check_nothing_after_a_cancellation(round_state: RoundState) -> Iterator[str]:
    for submitted in round_state.submitted_runs:
        expected = submitted.fingerprint_at_cancellation
        actual = round_state.write_fingerprints[submitted.spec.tenant]
        if expected not in (None, actual):
            yield f"{submitted.run_id} had {expected} when it was cancelled, and has {actual}"


def check_work_resumes(round_state: RoundState) -> Iterator[str]:
    if (round_state.resumed_after_s or 0) > RESUME_WITHIN_S:
        yield f"the last pending batch resumed after {round_state.resumed_after_s:.0f} s"


def check_only_poison_is_quarantined(round_state: RoundState) -> Iterator[str]:
    for _, sample, item in round_state.iterate_items():
        if ("internal_error" in item["reasons"].values()) != (sample.kind == "poison"):
            yield f"{sample.row} ({sample.kind}) ended {item['state']} with {item['reasons']}"


def check_no_fillable_row_failed(round_state: RoundState) -> Iterator[str]:
    """Check `name`, which every vendor's record has, for each company that was submitted by domain."""
    for submitted, sample, item in round_state.iterate_items():
        if sample.kind not in _DOMAIN_KINDS or item["field_states"].get("name") != "failed":
            continue
        healthy_vendors: frozenset[str] | None = submitted.spec.healthy_vendors
        if healthy_vendors is None and item["attempts"]:
            healthy_vendors = _RECORD_VENDORS - _find_vendors(item, get_args(Failure))
        if vendors := sample.truth.known_by & (healthy_vendors or set()):
            yield f"{sample.row} failed with {item['reasons']}, but {sorted(vendors)} could have filled it"


def check_no_failure_reported_as_a_miss(round_state: RoundState) -> Iterator[str]:
    for submitted, sample, item in round_state.iterate_items():
        if submitted.spec.healthy_vendors is not None and (
            vendors := sample.truth.known_by & _find_vendors(item, ("no_match", "rejected"))
        ):
            yield f"{sample.row} is a miss at {sorted(vendors)}, where it has a record"


def check_no_tenant_waits_for_a_flood(round_state: RoundState) -> Iterator[str]:
    if (round_state.finished_flood_share or 0) > MAX_FINISHED_FLOOD_SHARE:
        yield f"one tenant's run ended after {round_state.finished_flood_share:.0%} of another tenant's runs"


def _find_vendors(item: Json, outcomes: Sequence[str]) -> set[str]:
    """The vendors of the item's attempts that have one of `outcomes`."""
    return {it["source"].partition(".")[0] for it in item["attempts"] if it["outcome"] in outcomes}


CHECKS: tuple[Callable[[RoundState], Iterator[str]], ...] = (
    check_every_run_ends,
    check_no_wrong_fact,
    check_no_half_written_fact,
    check_ledger_brackets_bill,
    check_never_over_the_cap,
    check_never_paid_twice,
    check_no_invalid_ai_value,
    check_nothing_left_open,
    check_nothing_after_a_cancellation,
    check_work_resumes,
    check_only_poison_is_quarantined,
    check_no_fillable_row_failed,
    check_no_failure_reported_as_a_miss,
    check_no_tenant_waits_for_a_flood,
)


def get_check_name(check: Callable[[RoundState], Iterator[str]]) -> str:
    return check.__name__.removeprefix("check_")


def find_violations(round_state: RoundState) -> dict[str, list[str]]:
    return {get_check_name(check): found for check in CHECKS if (found := list(check(round_state)))}
