"""No sequence of holds, reservations and settlements passes a cap. On real Postgres, with no workers."""

import uuid
from contextlib import suppress

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from store import tenants
from store.billing import allocations, ledger
from store.billing.ledger import CallRequest, InsufficientAllocation, Settlement
from store.runs import batches
from store.runs.batches import RunEnded
from tasks.pipeline import run_progress

RUN_CAP, MONTHLY_CAP = 100, 160

batch = st.integers(0, 3)
actions = st.lists(
    st.one_of(
        st.tuples(st.just("hold"), batch, st.lists(st.integers(0, 60), max_size=4)),
        st.tuples(st.just("reserve"), batch, st.tuples(st.integers(1, 3), st.integers(1, 30))),
        st.tuples(st.just("settle"), st.integers(0, 50), st.sampled_from([0, 0.5, 1, None])),
        st.tuples(st.sampled_from(["close", "cancel"]), batch, st.none()),
    ),
    min_size=15,
    max_size=40,
)


class LedgerModel:
    """Two runs of one tenant, each with two leased batches."""

    def __init__(self, deployment):
        self.caller, self.db, self.calls, self.billed = (
            deployment.create_caller(),
            deployment.runtime.db,
            [],
            {},
        )
        self.db.transact(tenants.set_monthly_cap, self.caller.tenant.name, MONTHLY_CAP)
        rows = [{"domain": f"d{number}.example"} for number in range(101)]
        for _ in range(2):
            self.caller.admit_run(deployment.runtime, rows, max_cost_usd=f"0.{RUN_CAP:06d}")
        queued = self.caller.run_sql(
            "UPDATE batches SET state = 'queued', wanted = 0 WHERE tenant = :tenant RETURNING id"
        )
        self.leases = [
            self.db.transact(batches.claim_batch, batch_id, "resolve_identities")
            for (batch_id,) in sorted(queued)
        ]

    def hold(self, at, needs):
        self.db.transact(
            allocations.allocate_budget, self.leases[at], needs, max_item_cost=1, default_monthly_cap=0
        )

    def reserve(self, at, order):
        (count, price), lease = order, self.leases[at]
        orders = [
            CallRequest(uuid.uuid4().hex, 0, lease.first_position, "s", {}, max_cost=price)
            for _ in range(count)
        ]
        self.calls += [
            (lease, call, price) for call in self.db.transact(ledger.reserve_calls, lease, orders, 0)
        ]

    def settle(self, at, share):
        """The same call may be settled again and again, also after it was given up as unknown."""
        if self.calls:
            lease, call, price = self.calls[at % len(self.calls)]
            cost = int(price * (share or 0))
            settlement = Settlement(call.id, "unknown" if share is None else "answered", cost)
            self.db.transact(
                lambda it: (ledger.lock_batches(it, [lease.id]), ledger.settle_calls(it, [settlement]))
            )
            if share is not None:
                self.billed.setdefault(call.id, cost)

    def close(self, at, _):
        self.db.transact(batches.close_batch, self.leases[at])

    def cancel(self, at, _):
        self.db.transact(run_progress.end_run, self.leases[at].run_id, "cancelled")

    def check(self):
        totals = self.caller.run_sql("""
            SELECT run_id, sum(allowed), sum(spent), sum(uncertain),
                   (SELECT coalesce(sum(allowed), 0) FROM monthly_spend WHERE tenant = :tenant)
            FROM batches WHERE tenant = :tenant GROUP BY run_id
        """)
        for run_id, allowed, spent, uncertain, month in totals:
            calls = [(call.id, price) for lease, call, price in self.calls if lease.run_id == run_id]
            assert spent == sum(self.billed.get(call, price) for call, price in calls)
            assert uncertain == sum(price for call, price in calls if call not in self.billed)
            assert spent <= allowed <= RUN_CAP
            assert month == sum(row[1] for row in totals) <= MONTHLY_CAP


@pytest.fixture
def idle(deploy):
    return deploy(only=())


@settings(derandomize=True, deadline=None, max_examples=25, suppress_health_check=list(HealthCheck))
@given(actions)
def test_no_sequence_of_reservations_and_settlements_passes_a_cap(idle, steps):
    model = LedgerModel(idle)
    for name, *arguments in steps:
        with suppress(InsufficientAllocation, RunEnded, batches.LeaseLost):
            getattr(model, name)(*arguments)
        model.check()


def test_a_late_settlement_counts_in_the_month_in_which_its_call_was_sent(idle):
    model = LedgerModel(idle)
    model.hold(0, [60])
    model.reserve(0, (1, 30))
    for table, column in (("batches", "month"), ("monthly_spend", "month"), ("calls", "sent_at")):
        model.caller.run_sql(f"UPDATE {table} SET {column} = {column} - interval '1 month'")
    with pytest.raises(InsufficientAllocation):
        model.reserve(0, (1, 10))
    model.hold(0, [20])
    model.reserve(0, (1, 10))
    model.settle(0, 0.5)
    model.close(0, None)
    assert model.caller.run_sql("SELECT allowed FROM monthly_spend ORDER BY month") == [(15,), (10,)]


def test_an_unknown_call_counts_at_a_higher_reported_cost(idle):
    model = LedgerModel(idle)
    model.hold(0, [30])
    model.reserve(0, (1, 30))
    [(_, call, _)] = model.calls
    model.db.transact(ledger.settle_calls, [Settlement(call.id, "unknown", 90)])
    assert model.caller.run_sql("SELECT sum(spent), sum(uncertain) FROM batches") == [(90, 90)]


def test_an_interruption_of_sweeps_starts_one_grace_period(idle):
    def sweep_after(seconds):
        shift = f"interval '{seconds} seconds'"
        caller.run_sql(
            f"UPDATE sweep_state SET swept_at = swept_at - {shift}, grace_until = grace_until - {shift}"
        )
        return idle.runtime.db.transact(ledger.record_sweep)

    caller = idle.create_caller()
    assert [sweep_after(seconds) for seconds in (0, 1, 120, 1, 60, 1)] == [
        True,
        True,
        False,
        False,
        True,
        True,
    ]
