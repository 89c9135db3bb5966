"""The backup file: a ZIP archive of a manifest, each table in COPY's text format, and the media files."""

import os
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import Literal
from zipfile import ZIP_DEFLATED, BadZipFile, ZipFile

from pydantic import BaseModel, Field, ValidationError

from enrich.errors import EnrichError

MANIFEST_NAME = "manifest.json"
TABLE_PREFIX = "tables/"
MEDIA_PREFIX = "media/"


class Manifest(BaseModel):
    format: Literal[1] = 1
    revision: str = Field(pattern=r"^[0-9]{4}$")
    created_at: datetime
    tables: dict[str, list[str]]
    """The columns of each table, in the order of its file."""
    sequences: dict[str, int]


@contextmanager
def create_archive(path: Path) -> Iterator[ZipFile]:
    """Write a file of mode 0600, which replaces `path` only when it is complete."""
    if not path.parent.is_dir() or (path.exists() and not path.is_file()):
        raise EnrichError("invalid_request", f"{path} must be a regular file in an existing directory.")
    with tempfile.NamedTemporaryFile(dir=path.parent, prefix=f".{path.name}.", delete_on_close=False) as file:
        with ZipFile(file, "w", ZIP_DEFLATED, compresslevel=1) as archive:
            yield archive
        file.flush()
        os.fsync(file.fileno())
        Path(file.name).replace(path)


@contextmanager
def open_archive(path: Path) -> Iterator[tuple[ZipFile, Manifest]]:
    """Raise `invalid_request` for a damaged file, also when a checksum fails inside the block."""
    try:
        with ZipFile(path) as archive:
            yield archive, _read_manifest(archive)
    except (BadZipFile, zlib.error, EOFError) as error:
        raise EnrichError("invalid_request", f"{path} is not an intact Enrich backup: {error}") from None


def _read_manifest(archive: ZipFile) -> Manifest:
    try:
        manifest = Manifest.model_validate_json(archive.read(MANIFEST_NAME))
        for table in manifest.tables:
            archive.getinfo(TABLE_PREFIX + table)
    except KeyError as error:
        raise BadZipFile(error.args[0]) from None
    except ValidationError:
        raise BadZipFile(f"{MANIFEST_NAME} has an unknown format") from None
    return manifest
