"""Adding conda-forge's pgvector to the embedded Postgres, also to one that was installed without it."""

import asyncio
import shutil
import sys
import tempfile
from pathlib import Path

lazy import rattler

from workers.local.files import acquire_lock


def install_pgvector(prefix: Path, postgres_major: int) -> None:
    """A failure is only reported, because Postgres runs everything but embeddings without it."""
    complete = prefix / ".pgvector-complete"
    if complete.exists():
        return
    try:
        with acquire_lock(prefix / ".pgvector.lock"), tempfile.TemporaryDirectory(dir=prefix) as downloads:
            if not complete.exists():
                print(f"Downloading pgvector from conda-forge to {prefix} (once).", file=sys.stderr)
                asyncio.run(_download(prefix, postgres_major, Path(downloads)))
                _mark_trusted(prefix)
                complete.touch()
    except Exception as error:  # py-rattler's errors share no other base class.
        print(f"Cannot install pgvector, so embeddings are unavailable: {error}", file=sys.stderr)


async def _download(prefix: Path, postgres_major: int, downloads: Path) -> None:
    """Copy only pgvector's own files, so that a running server's programs stay unchanged."""
    records = await rattler.solve(
        ["conda-forge"],
        [f"postgresql {postgres_major}.*", "pgvector >=0.8"],
        gateway=rattler.Gateway(cache_dir=downloads / "index"),
        virtual_packages=rattler.VirtualPackage.detect(),
    )
    selected = [record for record in records if record.name.normalized == "pgvector"]
    staging = downloads / "prefix"
    await rattler.install(selected, staging, cache_dir=downloads / "packages", show_progress=False)
    for directory in ("lib", "share"):
        shutil.copytree(staging / directory, prefix / directory, dirs_exist_ok=True)


def _mark_trusted(prefix: Path) -> None:
    """The database's owner is not a superuser, and may create only trusted extensions."""
    (control_file,) = prefix.glob("share/**/vector.control")
    if "trusted" not in (text := control_file.read_text()):
        control_file.write_text(f"{text}\ntrusted = true\n")
