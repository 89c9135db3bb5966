"""Inject faults into the real fleet while it pays the sandbox, and check every invariant after each round.

It starts its own servers, fleet and sandbox, and reads none of your keys or settings. Exits 1 on a violation.
"""

import argparse
import shutil
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.faults.environment import start_environment
from benchmarks.faults.hooks import SAFEGUARD_DISABLERS
from benchmarks.faults.report import format_round, format_summary
from benchmarks.faults.rounds import run_round


def _parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.faults", description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--rounds", type=int, default=1, help="each has about 24 faults (default: 1)")
    parser.add_argument("--items", type=int, default=600, help="over all rounds, at least (default: 600)")
    parser.add_argument(
        "--sabotage",
        dest="disabled_safeguard",
        choices=SAFEGUARD_DISABLERS,
        help="disable this safeguard, so that a check fails",
    )
    parser.add_argument(
        "--calm",
        dest="skips_crashes",
        action="store_true",
        help="only caps, cancellations and repeated messages",
    )
    parser.add_argument(
        "--patient",
        dest="has_full_leases",
        action="store_true",
        help="do not expire the poison batch's leases early",
    )
    parser.add_argument(
        "--outage-s",
        type=float,
        default=45,
        help="duration of the first round's long outages; 0 skips all scenarios (default: 45)",
    )
    parser.add_argument(
        "--keep", action="store_true", help="keep the log and the database even if every check passes"
    )
    arguments = parser.parse_args()
    if arguments.rounds < 1 or not 300 <= arguments.items / arguments.rounds <= 50_000:
        parser.error("give at least one round, and 300 to 50,000 items for each")
    if not 0 <= arguments.outage_s <= 400:
        parser.error("--outage-s must be from 0 to 400, so that backfills resume within ENRICH_OUTAGE_WAIT_S")
    return arguments


def main() -> int:
    arguments, outcomes = _parse_arguments(), []
    home, items = Path(tempfile.mkdtemp(prefix="enrich-faults-")), -(-arguments.items // arguments.rounds)
    print(f"Seed {arguments.seed}. The fleet's log is {home / 'fleet.log'}", flush=True)
    with start_environment(home, arguments.seed, arguments.disabled_safeguard) as environment:
        for number in range(arguments.rounds):
            started = time.monotonic()
            outage_s = 0 if arguments.skips_crashes or number else arguments.outage_s
            outcomes.append(
                run_round(
                    environment,
                    arguments.seed,
                    number,
                    items,
                    skips_crashes=arguments.skips_crashes,
                    has_full_leases=arguments.has_full_leases,
                    outage_s=outage_s,
                )
            )
            print(format_round(number, outcomes[-1], time.monotonic() - started), flush=True)
            if outcomes[-1].round_state.open_work_counts:
                break  # Later rounds would only wait for the same work.
    print(*format_summary(outcomes), sep="\n")
    has_violations = any(outcome.violations for outcome in outcomes)
    if not (has_violations or arguments.keep):
        shutil.rmtree(home)
    return int(has_violations)


if __name__ == "__main__":
    sys.exit(main())
