"""Time Enrich against its targets and against what teams would build themselves."""

import argparse
import json
import signal
import sys
import time
import traceback
from collections.abc import Callable, Iterable
from dataclasses import asdict
from pathlib import Path

from benchmarks.speed import fairness, growth, latency, limits, memory, startup, storage, throughput
from benchmarks.speed.environment import BenchmarkEnvironment, Options, open_environment
from benchmarks.speed.features import (
    ai_fields,
    assistants,
    emails,
    files,
    history,
    reading,
    runs,
    segments,
    triggers,
)
from benchmarks.speed.figures import Figure, describe_hardware, print_figures, print_progress

Scenario = Callable[[BenchmarkEnvironment], Iterable[Figure]]

FEATURES: dict[str, Scenario] = {
    "basic": runs.measure_basic,
    "standard": runs.measure_standard,
    "people": runs.measure_people,
    "scans": triggers.measure_scans,
    "events": triggers.measure_events,
    "estimate": reading.measure_estimate,
    "report": reading.measure_report,
    "export": reading.measure_export,
    "erasure": reading.measure_erasure,
    "fill": files.measure_fill,
    "mcp": assistants.measure_mcp_tools,
    "ai": ai_fields.measure_ai_fields,
    "corrections": history.measure_corrections,
    "changes": history.measure_changes,
    "reviews": history.measure_reviews,
    "segments": segments.measure_segments,
    "emails": emails.measure_emails,
    "backup": files.measure_backup,
}
SCENARIOS: dict[str, Scenario] = {
    "uncached": throughput.measure_uncached,
    "cached": throughput.measure_cached,
    "single": latency.measure_single_item,
    "backfill": latency.measure_during_backfill,
    "fairness": fairness.measure_fairness,
    "limits": limits.measure_rate_limit_use,
    "growth": growth.measure_growth,
    "footprint": memory.measure_footprint,
    "storage": storage.measure_storage,
    "startup": startup.measure_startup,
    **FEATURES,
}
GROUPS = {"headline": ["uncached", "cached", "single"], "features": list(FEATURES)}


def _parse_scenario_names(given: str) -> list[str]:
    names = [name for part in given.split(",") for name in GROUPS.get(part, [part])]
    if unknown := [name for name in names if name not in SCENARIOS]:
        raise argparse.ArgumentTypeError(f"no scenario is named {unknown[0]}")
    return names


def _parse_setting(given: str) -> tuple[str, str]:
    name, equals, value = given.partition("=")
    if not equals or not name.startswith("ENRICH_") or name.endswith("_URL"):
        raise argparse.ArgumentTypeError("write it as ENRICH_CONCURRENCY=16; addresses cannot be changed")
    return name, value


def _parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.speed", description=__doc__)
    add = parser.add_argument
    add(
        "--only",
        type=_parse_scenario_names,
        default=SCENARIOS,
        help=f"with commas: {', '.join([*GROUPS, *SCENARIOS])}",
    )
    add("--repeats", type=int, default=3, help="how many passes a median is taken of (3)")
    add("--seed", type=int, default=1, help="of the sandbox's population (1)")
    add("--scale", type=float, default=1, help="multiplies every size; the targets are for 1")
    add(
        "--baselines",
        choices=("likely", "grid", "none"),
        default="likely",
        help="which of their settings to try: the few likeliest (the default) or all; or leave them out",
    )
    add(
        "--setting",
        type=_parse_setting,
        action="append",
        default=[],
        metavar="NAME=VALUE",
        help="for the fleet",
    )
    add("--json", type=Path, metavar="FILE", help="also write the figures, with every sample, here")
    arguments = parser.parse_args()
    if arguments.repeats < 1 or not 0 < arguments.scale <= 1:
        parser.error("--repeats must be at least 1, and --scale above 0 and at most 1")
    return arguments


def _run_scenarios(
    benchmark: BenchmarkEnvironment, names: Iterable[str]
) -> tuple[dict[str, list[Figure]], list[str]]:
    """A failing scenario does not discard the others' figures."""
    figures: dict[str, list[Figure]] = {}
    failed = []
    for name in names:
        print_progress(name)
        started, figures[name] = time.monotonic(), []
        try:
            for figure in SCENARIOS[name](benchmark):
                print_progress(f"  {figure.work}: {figure.format_cells()[2]}")
                figures[name].append(figure)
        except Exception:
            traceback.print_exc()
            failed.append(name)
            benchmark.stop()
        print_progress(f"  took {time.monotonic() - started:.0f} s")
    return figures, failed


def main() -> int:
    given, hardware = _parse_arguments(), describe_hardware()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    options = Options(given.repeats, given.seed, given.scale, given.baselines, dict(given.setting))
    with open_environment(options) as benchmark:
        figures, failed = _run_scenarios(benchmark, [name for name in SCENARIOS if name in given.only])
    for title, is_feature in (("Targets", False), ("Features", True)):
        if shown := [it for name in figures if (name in FEATURES) == is_feature for it in figures[name]]:
            print_figures(title, shown)
    print(hardware)
    print(", ".join(f"{name} {value}" for name, value in asdict(options).items() if value != {}))
    if options.scale < 1:
        print("The targets are for --scale 1, so these verdicts only show that the scenarios work.")
    if failed:
        print(f"Failed, and not measured to the end: {', '.join(failed)}")
    if given.json:
        results = {name: [figure.as_json() for figure in listed] for name, listed in figures.items()}
        document = {"hardware": hardware, "options": asdict(options), "figures": results, "failed": failed}
        given.json.write_text(json.dumps(document, indent=2) + "\n")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
