"""Rehosted images, named by their content, in a local directory or an object store."""

import hashlib
import os
import re
import secrets
from collections.abc import Collection, Sequence
from contextlib import suppress
from pathlib import Path

import fsspec  # type: ignore[import-untyped]
from sqlalchemy import Connection

from config import SettingsError
from store.database import execute_sql, to_json_parameter

CONTENT_TYPES = {"png": "image/png", "jpg": "image/jpeg"}

_PATH = re.compile(rf"(?:[\w-][\w.-]{{0,127}}/){{1,4}}[0-9a-f]{{64}}\.({'|'.join(CONTENT_TYPES)})", re.ASCII)


class MediaStore:
    """Every method blocks. Make it after a fork: an object store's client does not survive one."""

    def __init__(self, location: str) -> None:
        self._files, self._root = _open_file_system(location)

    def save_file(self, directory: str, data: bytes, extension: str) -> str:
        """Return the path, `<directory>/<sha256>.<extension>`. The write is atomic."""
        path = f"{directory}/{hashlib.sha256(data).hexdigest()}.{extension}"
        if not _PATH.fullmatch(path):
            raise ValueError(f"cannot keep a {extension!r} file in the media directory {directory!r}")
        if "file" in self._files.protocol:
            _write_local(Path(self._root, path), data)
        else:
            self._files.pipe_file(f"{self._root}/{path}", data, ContentType=CONTENT_TYPES[extension])
        return path

    def read_file(self, path: str) -> bytes | None:
        """Return None if the file does not exist, or if `save_file` could not have returned `path`."""
        if not _PATH.fullmatch(path):
            return None
        try:
            return bytes(self._files.cat_file(f"{self._root}/{path}"))
        except FileNotFoundError, NotADirectoryError:
            return None

    def delete_file(self, path: str) -> None:
        if _PATH.fullmatch(path):
            with suppress(FileNotFoundError):
                self._files.rm_file(f"{self._root}/{path}")

    @staticmethod
    def get_content_type(path: str) -> str:
        return CONTENT_TYPES.get(path.rpartition(".")[2], "application/octet-stream")


def _open_file_system(location: str) -> tuple[fsspec.AbstractFileSystem, str]:
    if "://" not in location:
        return fsspec.filesystem("file"), str(Path(location).expanduser().absolute())
    scheme = location.partition("://")[0]
    try:
        files, root = fsspec.url_to_fs(location)
    except ImportError as error:
        advice = "install enrich-fleet[s3], the `s3` extra" if scheme in ("s3", "s3a") else error
        raise SettingsError(f"ENRICH_MEDIA_URL: {scheme}:// needs another package: {advice}") from None
    except ValueError:
        raise SettingsError(f"ENRICH_MEDIA_URL: not a {scheme}:// location that fsspec knows") from None
    return files, root.rstrip("/")


def _write_local(file: Path, data: bytes) -> None:
    """fsspec's own local writes are neither atomic nor private."""
    if file.exists():
        return
    _create_private_directory(file.parent)
    temporary_file = file.with_name(f".{secrets.token_hex(8)}.part")
    try:
        with os.fdopen(os.open(temporary_file, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as stream:
            stream.write(data)
            stream.flush()
            # Postgres will record that this file exists, and the image will not be fetched again.
            os.fsync(stream.fileno())
        temporary_file.replace(file)
    except BaseException:
        temporary_file.unlink(missing_ok=True)
        raise


def _create_private_directory(directory: Path) -> None:
    """`mkdir(parents=True)` would apply the mode to the last directory only."""
    if not directory.is_dir():
        _create_private_directory(directory.parent)
        directory.mkdir(mode=0o700, exist_ok=True)


def record_image_uses(connection: Connection, uses: Sequence[tuple[str, str]]) -> None:
    """Each use is an entity ref and a path."""
    sql = """
        INSERT INTO images SELECT value ->> 0, value ->> 1 FROM json_array_elements(CAST(:uses AS json))
        ON CONFLICT DO NOTHING
    """
    execute_sql(connection, sql, uses=to_json_parameter(sorted(uses)))


def release_images(connection: Connection, refs: Collection[str]) -> list[str]:
    """Delete these entities' image references, and return the paths that no other entity uses."""
    sql = """
        WITH released AS (DELETE FROM images WHERE ref = ANY(:refs) RETURNING path)
        SELECT DISTINCT path FROM released
        WHERE NOT EXISTS (SELECT FROM images WHERE path = released.path AND ref <> ALL(:refs))
    """
    return list(execute_sql(connection, sql, refs=list(refs)).scalars())
