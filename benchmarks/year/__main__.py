"""Simulate a year of 50,000 accounts, 20,000 contacts and $2,000, scaled down, on the real scheduler.

Two tenants track the same records with the same budget and tier windows. One has segments with priorities.
The other has none, so its scans take the oldest records first.

    python -m benchmarks.year --scale 0.01
"""

import argparse
import os
import random
import sys
import time
from collections import Counter
from contextlib import closing
from decimal import Decimal
from unittest.mock import patch

from benchmarks.speed.environment import Options, open_environment
from benchmarks.speed.figures import print_progress
from benchmarks.speed.tenant_client import TenantClient
from benchmarks.year.clock import advance_clock
from benchmarks.year.population import CHANGING_FIELDS, Member, change_members, create_members
from enrich.models.segments import Plan
from enrich.subjects import SUBJECTS
from providers.sandbox.options import VENDORS
from tasks.runtime import get_runtime
from tasks.tracking import scheduler
from tests.support.stack import wait_until

STEP_DAYS = 7
LAST_DAY = 364
WINDOW_DAYS = 21
REFRESH_DAYS = {"A": None, "B": 91, "C": None}

_STORED_VALUES = """
    SELECT r.ref, e.record #>> ARRAY['facts', :field, 'value'] FROM records r
    JOIN aliases a ON a.ref = r.entity_ref JOIN entities e ON e.id = a.entity
    WHERE r.tenant = :tenant AND r.subject = :subject
"""


class Strategy:
    def __init__(
        self, user: TenantClient, members: list[Member], budget_usd: Decimal, *, has_segments: bool
    ) -> None:
        self.user, self.members = user, members
        self.stored: dict[str, str] = {}
        self.outdated_days: Counter[str] = Counter()
        """By ref: the time without the current value, before the first fill included."""
        client = user.client
        client.set_tier_windows(firmographics=WINDOW_DAYS, profile=WINDOW_DAYS)
        for subject in SUBJECTS.values():
            items = [
                {"ref": it.ref, **it.identity, "segment": it.segment if has_segments else None}
                for it in members
                if it.subject == subject.name
            ]
            client.track(subject.name, items)  # type: ignore[arg-type]
            for priority, (name, days) in enumerate(REFRESH_DAYS.items() if has_segments else (), 1):
                client.set_segment(subject.name, name, priority, refresh_days=days)
            # Only the simulation makes a scan due.
            scan = {"monthly_budget_usd": 0, "cron": "0 0 29 2 *"}
            user.caller.http.put(f"/v1/{subject.name}/scan", json=scan).raise_for_status()
        self.plan: Plan = client.plan_year(budget_usd, order="cheapest", apply=True)

    def load_values(self) -> None:
        for subject, field in CHANGING_FIELDS.items():
            rows = self.user.caller.run_sql(_STORED_VALUES, subject=subject, field=field)
            self.stored |= {ref: value for ref, value in rows if value}

    def add_outdated_time(self, start_day: int, end_day: int) -> None:
        """The stored values were constant between the scans of `start_day` and `end_day`."""
        for member in self.members:
            later_values = [value for _, value in member.changes[1:]]
            stored = self.stored.get(member.ref)
            # Any value that is no later version is a vendor's wording of the first.
            version = later_values.index(stored) + 1 if stored in later_values else 0
            if stored is None:
                self.outdated_days[member.ref] += end_day - start_day
            elif version + 1 < len(member.changes):
                self.outdated_days[member.ref] += end_day - max(start_day, member.changes[version + 1][0])

    def count_job_changes(self) -> tuple[int, int]:
        """Return how many were reported, and how many of those did not happen."""
        employers = {member.ref: member.employers for member in self.members}
        reported_count = false_count = 0
        parameters, has_more = {"kind": "job_changed"}, True
        while has_more:
            page = (
                self.user.caller.http.get("/v1/people/changes", params=parameters).raise_for_status().json()
            )
            for change in page["changes"]:
                true_employers, old, new = employers[change["ref"]], change["old_value"], change["new_value"]
                is_true = old in true_employers and new in true_employers[true_employers.index(old) + 1 :]
                reported_count, false_count = reported_count + 1, false_count + (not is_true)
            parameters["cursor"], has_more = page["next_cursor"], page["has_more"]
        return reported_count, false_count


def run_due_scans(user: TenantClient) -> None:
    """Execute every scan, and then each continuation that an execution schedules."""

    def is_idle() -> bool:
        scheduler.run_tick()  # Beat also ticks, but only once a second.
        time.sleep(0.05)
        return not user.caller.run_sql(
            "SELECT FROM tracked_runs UNION ALL SELECT FROM scans WHERE next_at <= now()"
        )

    is_due = user.caller.run_sql("UPDATE scans SET next_at = now()")
    while is_due:
        wait_until(is_idle, timeout_s=600)
        is_due = user.caller.run_sql(
            "UPDATE scans SET next_at = now() WHERE next_at < now() + interval '1 hour'"
        )


def print_results(prioritized: Strategy, baseline: Strategy, budget_usd: Decimal) -> bool:
    """Return True if every target is met."""
    members, is_met = prioritized.members, True
    # A field that no vendor supplied to either tenant is missing all year, whatever the schedule.
    findable = [it for it in members if it.ref in prioritized.stored or it.ref in baseline.stored]
    print(f"{len(members):,} records, {len(findable):,} of them findable; budget ${budget_usd}")
    print(f"True job changes: {sum(len(it.employers[1:]) for it in members)}")
    outdated_shares = []
    for name, strategy in (("By priority", prioritized), ("Oldest first", baseline)):
        spend, planned = strategy.user.client.summarize_spend("2000-01-01"), strategy.plan.planned_usd
        reported_count, false_count = strategy.count_job_changes()
        print(f"{name}: spent ${spend.cost_usd:.2f} of ${planned:.2f} planned")
        print(f"  job changes: {reported_count} reported, {false_count} false")
        shares = {}
        for segment in REFRESH_DAYS:
            days = [strategy.outdated_days[it.ref] for it in findable if it.segment == segment]
            shares[segment] = sum(days) / len(days) / LAST_DAY
            segment_planned = sum(it.planned_usd for it in strategy.plan.segments if it.segment == segment)
            segment_spent = sum(it.cost_usd for it in spend.segments if it.segment == segment)
            costs = f", spent ${segment_spent:.2f} of ${segment_planned:.2f}" * (strategy is prioritized)
            print(f"  {segment}: out of date {shares[segment]:.2%} of the time{costs}")
        outdated_shares.append(shares["A"])
        is_met &= (
            not false_count and abs(spend.cost_usd - planned) <= planned / 10 and spend.cost_usd <= budget_usd
        )
    ratio = outdated_shares[0] / outdated_shares[1]
    print(f"Segment A is out of date {ratio:.2f} times as long as with oldest first (target: at most 0.5)")
    return is_met and ratio <= 0.5


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scale", type=float, default=0.01)
    parser.add_argument("--seed", type=int, default=7)
    arguments = parser.parse_args()
    options = Options(1, arguments.seed, arguments.scale, "")
    budget_usd, rng = round(Decimal(2000 * options.scale), 2), random.Random(options.seed)
    with open_environment(options) as benchmark:
        deployment = benchmark.create_deployment()
        deployment.start()
        deployment.set_as_current()
        for vendor in VENDORS:
            benchmark.sandbox.configure(vendor, repeats_free=False)
        members = create_members(benchmark.sandbox, options.scale_size(50_000), options.scale_size(20_000))
        strategies = [
            Strategy(benchmark.create_tenant(deployment), members, budget_usd, has_segments=it)
            for it in (True, False)
        ]
        with patch.dict(os.environ, deployment.env), closing(get_runtime()):
            for day in range(0, LAST_DAY, STEP_DAYS):
                print_progress(f"  day {day}")
                run_due_scans(strategies[0].user)
                change_members(benchmark.sandbox, members, rng, day, STEP_DAYS)
                for strategy in strategies:
                    strategy.load_values()
                    strategy.add_outdated_time(day, day + STEP_DAYS)
                deployment.runtime.db.transact(advance_clock, STEP_DAYS)
            run_due_scans(strategies[0].user)
        is_met = print_results(strategies[0], strategies[1], budget_usd)
    sys.exit(0 if is_met else 1)


if __name__ == "__main__":
    main()
