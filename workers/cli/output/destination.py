"""The output destination. It is validated before anything is spent, and a file is replaced atomically."""

import io
import os
import secrets
import shutil
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal, TextIO

from enrich.errors import EnrichError
from workers.cli.options import FormatName
from workers.lists.listing import TextStyle
from workers.lists.writer import Rows, encode_table

_FORMATS: dict[str, FormatName] = {
    ".csv": "csv",
    ".tsv": "csv",
    ".xlsx": "xlsx",
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
    ".txt": "table",
}
_UNSUPPORTED_WORKBOOKS = (".xlsm", ".xls", ".ods")


@dataclass(frozen=True)
class Destination:
    format: FormatName
    path: Path | None = None
    """None for stdout."""
    fill: Literal["all_rows", "changed_rows"] | None = None
    """Write the input list with its blanks filled, in place of result columns beside it."""

    @contextmanager
    def open_stream(self) -> Iterator[TextIO]:
        if self.path is None:
            if isinstance(sys.stdout, io.TextIOWrapper) and self.format != "table":
                sys.stdout.reconfigure(encoding="utf-8", errors="replace")
            yield sys.stdout
            sys.stdout.flush()
        elif _is_stream(self.path):
            with _open_text_file(self.path, "a") as stream:
                yield stream
        else:
            with _replace_atomically(self.path.resolve()) as stream:
                yield stream

    def write_table(self, columns: Sequence[str], rows: Rows, style: TextStyle | None = None) -> None:
        """Write CSV, xlsx or JSON Lines. `style` is the input's.

        A CSV file gets a BOM if the input had one or Excel needs one. A program that reads stdout gets none.
        """
        assert self.format != "table", "write_table requires the format csv, xlsx or jsonl"
        style = style or TextStyle()
        delimiter = "\t" if self.path and self.path.suffix.lower() == ".tsv" else style.delimiter
        bom: bool | Literal["auto"] = self.path is not None and (style.has_bom or "auto")
        with self.open_stream() as stream:
            stream.buffer.writelines(encode_table(self.format, columns, rows, delimiter=delimiter, bom=bom))

    def avoid_overwrite(self, label: str) -> Destination:
        """Return a sibling path for an incomplete result, if the output file already has content."""
        if self.path and self.path.is_file() and self.path.stat().st_size:
            return replace(self, path=self.path.with_stem(f"{self.path.stem}.{label}"))
        return self


def validate_destination(
    format_name: FormatName | None,
    path: Path | None,
    source: Path | None = None,
    default: FormatName = "table",
) -> Destination:
    """`source` is the file that the input comes from."""
    if path is None or str(path) == "-":
        if format_name == "xlsx" and sys.stdout.isatty():
            raise EnrichError(
                "invalid_request", "--format xlsx cannot be shown in a terminal. Add --output FILE."
            )
        return Destination(format_name or default)
    suffix = path.suffix.lower()
    format_name = format_name or (_FORMATS.get(suffix) if suffix else default)
    if suffix in _UNSUPPORTED_WORKBOOKS:
        raise _build_output_error(path, "the only workbooks that are written are .xlsx files")
    if format_name is None:
        raise _build_output_error(
            path, "its name does not say which format to write. Add --format csv, xlsx, jsonl or table"
        )
    try:
        _check_writable(path, source)
    except OSError as error:
        raise _build_output_error(path, f"it cannot be written ({error.strerror})") from None
    return Destination(format_name, path)


def _check_writable(path: Path, source: Path | None) -> None:
    if path.is_dir():
        raise _build_output_error(path, "it is a directory")
    if path.exists() and not os.access(path, os.W_OK):
        raise _build_output_error(path, "it is read-only")
    if _is_stream(path):
        return
    if source and source.exists() and path.exists() and path.samefile(source):
        raise _build_output_error(path, "it is the input file. Choose another name")
    temporary_path = _build_temporary_path(path.resolve())
    temporary_path.touch(exist_ok=False)
    temporary_path.unlink()


def _build_output_error(path: Path, cause: str) -> EnrichError:
    return EnrichError("invalid_request", f"--output {path}: {cause}.")


def _is_stream(path: Path) -> bool:
    """A pipe or a device, which must be written to and not replaced."""
    return path.exists() and (not path.is_file() or path.absolute().parent in (Path("/dev"), Path("/dev/fd")))


def _build_temporary_path(path: Path) -> Path:
    return path.with_name(f".enrich-{secrets.token_hex(6)}.part")


def _open_text_file(path: Path, mode: str) -> TextIO:
    return io.TextIOWrapper(io.BufferedWriter(io.FileIO(path, mode)), "utf-8", "replace", newline="")


@contextmanager
def _replace_atomically(path: Path) -> Iterator[TextIO]:
    temporary_path = _build_temporary_path(path)
    try:
        with _open_text_file(temporary_path, "x") as stream:
            if path.exists():
                shutil.copymode(path, temporary_path)
            yield stream
            stream.flush()
            os.fsync(stream)
        temporary_path.replace(path)
    finally:
        temporary_path.unlink(missing_ok=True)
