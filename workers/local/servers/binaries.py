"""Server programs from conda-forge, installed once per user and shared by every home."""

import asyncio
import os
import shutil
import sys
from pathlib import Path

from workers.local.errors import LocalFleetError, wrap_os_errors
from workers.local.files import acquire_lock, make_private_directory


def get_cache_directory() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache").absolute() / "enrich"


def ensure_installed(package: str, major: int) -> Path:
    """Return the directory of a package's programs, installing it if necessary."""
    prefix = get_cache_directory() / f"{package}-{major}"
    # Packages have their prefix written into them, so an install cannot be staged and renamed.
    complete = prefix / ".complete"
    with wrap_os_errors(f"Cannot install {package} in {prefix} (XDG_CACHE_HOME moves that directory)"):
        if not complete.exists():
            make_private_directory(prefix.parent)
            with acquire_lock(prefix.with_suffix(".lock")):
                if not complete.exists():
                    _install_package(package, major, prefix)
                    complete.touch()
    return prefix / "bin"


def _install_package(package: str, major: int, prefix: Path) -> None:
    print(f"Downloading {package} {major} from conda-forge to {prefix} (once).", file=sys.stderr)
    shutil.rmtree(prefix, ignore_errors=True)
    downloads = prefix / ".downloads"
    try:
        asyncio.run(_download_package(f"{package} {major}.*", prefix, downloads))
    except Exception as error:  # py-rattler's errors share no other base class.
        raise LocalFleetError(
            f"Cannot install {package} {major} from conda-forge: {str(error).strip()}\n"
            "Check the network, choose another directory with XDG_CACHE_HOME, "
            "or set ENRICH_DATABASE_URL and ENRICH_REDIS_URL to servers of your own."
        ) from error
    finally:
        shutil.rmtree(downloads, ignore_errors=True)


async def _download_package(spec: str, prefix: Path, downloads: Path) -> None:
    import rattler  # Slow to import, and needed once.

    records = await rattler.solve(
        ["conda-forge"],
        [spec],
        gateway=rattler.Gateway(cache_dir=downloads / "index"),
        virtual_packages=rattler.VirtualPackage.detect(),
    )
    await rattler.install(records, prefix, cache_dir=downloads / "packages", show_progress=False)
