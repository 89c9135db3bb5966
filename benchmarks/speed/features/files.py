"""The features that only the CLI offers: filling an export, and backups."""

from collections.abc import Iterator
from functools import cache, partial
from pathlib import Path

from benchmarks.speed.command import run_command
from benchmarks.speed.environment import BenchmarkEnvironment
from benchmarks.speed.features import runs
from benchmarks.speed.features.case import Case, time_interfaces
from benchmarks.speed.figures import Figure, require
from store.backup.archive import TABLE_PREFIX, open_archive
from workers.lists.table import read_table

_PROPERTIES = {f"Property {number}": f"0{number}" for number in range(37)}


def measure_fill(benchmark: BenchmarkEnvironment) -> Iterator[Figure]:
    """The companies are cached, so the time is that of the file and of a cached run."""

    def build_rows(case: Case) -> list[dict[str, str]]:
        return [
            {"Record ID": it["ref"], "Website": it["domain"], "Description": "", **_PROPERTIES}
            for it in case.items
        ]

    def prepare(size: int) -> Case:
        case = runs.get_enriched_case(benchmark, "company", size)
        for suffix in ("csv", "xlsx"):
            case.write_table(f"export.{suffix}", build_rows(case))
        return case

    def fill_export(suffix: str, case: Case) -> Path:
        source, output = case.directory / f"export.{suffix}", case.directory / f"filled.{suffix}"
        case.run_cli("company", "--file", source, "--fields", "description", "--fill", "--output", output)
        return output

    def check(case: Case, output: Path) -> None:
        filled_count = 0
        for row, original in zip(
            read_table(output.read_bytes(), ["Website"]).rows, build_rows(case), strict=True
        ):
            cells = dict(zip(original, row.cells, strict=False))
            require(cells | {"Description": ""} == original, f"expected {original}, got {cells}")
            filled_count += bool(cells["Description"])
        require(filled_count >= len(case.items) / 4, f"only {filled_count} descriptions were filled")

    interfaces = {f"CLI, {suffix}": partial(fill_export, suffix) for suffix in ("csv", "xlsx")}
    return time_interfaces(benchmark, "Fill a 40-column export", runs.LARGE_SIZE, prepare, interfaces, check)


def measure_backup(benchmark: BenchmarkEnvironment) -> Iterator[Figure]:
    """A backup has every tenant, so it starts from a database with only the warm-up run."""
    deployment = benchmark.start_fleet()

    @cache
    def prepare(size: int) -> Case:
        case = Case(benchmark, "company", size, deployment)
        runs.run_by_client(case)
        return case

    def check(case: Case, _: str) -> None:
        with open_archive(case.directory / "backup.zip") as (archive, _manifest):
            for table in ("entities", "items", "calls"):
                row_count = archive.read(TABLE_PREFIX + table).count(b"\n")
                expected = case.query_integer(f"SELECT count(*) FROM {table}")
                require(row_count == expected, f"the backup has {row_count} of {expected} rows of {table}")

    def create_backup(case: Case) -> str:
        return run_command(deployment.env, "backup", case.directory / "backup.zip")[1]

    return time_interfaces(benchmark, "Backup", runs.LARGE_SIZE, prepare, {"CLI": create_backup}, check)
