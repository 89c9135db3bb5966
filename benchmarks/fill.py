"""Fill a 40-column export as CSV and as xlsx, and check that every original cell is read back.

    python -m benchmarks.fill 12500 50000

Each size and format runs in a new process. The results are synthetic, so no fleet is measured.
"""

import resource
import sys
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory

from enrich.contract import Item
from enrich.subjects import COMPANY
from workers.lists.cells import TypedCell
from workers.lists.fill import FilledTable
from workers.lists.reader import FileOptions, read_list
from workers.lists.writer import TableFormat, encode_table

COLUMNS = ["Record ID", "Company Name", "Website", "Industry", *(f"Property {n}" for n in range(36))]
FIELDS = ("industry", "description")


def build_rows(row_count: int) -> Iterator[list[str]]:
    for n in range(row_count):
        properties = [f"+44 20 7946 {n % 10_000:04}", TypedCell(f"{n:06}", n, "000000"), f"-{n}.5%", ""]
        properties += [f"{n:020}", f"=A{n}", f'Müller, "{n}"', "Customer", TypedCell(str(n), n)]
        yield [str(n), f"Firm {n}", f"firm{n}.example", "Retail" if n % 2 else "", *properties * 4]


def write_export(path: Path, table_format: TableFormat, row_count: int) -> None:
    with path.open("wb") as file:
        file.writelines(encode_table(table_format, COLUMNS, build_rows(row_count)))


def fill_export(source: Path, output: Path, table_format: TableFormat) -> str:
    partition = read_list(COMPANY, source.read_bytes(), FileOptions(fill_fields=FIELDS))
    values, states = dict.fromkeys(FIELDS, "Filled"), dict.fromkeys(FIELDS, "filled")
    results = (
        Item.model_construct(
            entity=f"cmp_{n}", state="complete", values=values, field_states=states, reasons={}
        )
        for n in range(len(partition.rows))
    )
    table = FilledTable(partition, FIELDS)
    with output.open("wb") as file:
        file.writelines(encode_table(table_format, table.columns, table.iterate_rows(results), bom="auto"))
    usages = [resource.getrusage(who) for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN)]
    cpu_s = sum(usage.ru_utime + usage.ru_stime for usage in usages)
    return f"{cpu_s:.1f} s of CPU, {max(usage.ru_maxrss for usage in usages) / 1024:.0f} MiB at most"


def check_output(output: Path, row_count: int) -> None:
    partition = read_list(COMPANY, output.read_bytes(), FileOptions())
    for row, expected in zip(partition.rows, build_rows(row_count), strict=True):
        expected[3] = expected[3] or "Filled"
        if row[: len(COLUMNS)] != expected:
            raise SystemExit(f"expected {expected!r}, got {row!r}")


def main(row_counts: list[int]) -> None:
    table_formats: tuple[TableFormat, ...] = ("csv", "xlsx")
    with TemporaryDirectory() as directory, ProcessPoolExecutor(1, max_tasks_per_child=1) as pool:
        source, output = Path(directory, "source"), Path(directory, "output")
        for table_format in table_formats:
            for row_count in row_counts:
                pool.submit(write_export, source, table_format, row_count).result()
                usage = pool.submit(fill_export, source, output, table_format).result()
                pool.submit(check_output, output, row_count).result()
                print(f"{table_format}, {row_count:,} rows: {usage}; every cell read back", flush=True)


if __name__ == "__main__":
    main([int(argument) for argument in sys.argv[1:]] or [12_500, 50_000])
