"""Private files and locks.

The kernel drops a `flock` when its last holder ends, so no crash or reboot leaves one stale.
A lock is held for as long as its file is open, by this process or a child that inherited it.
"""

import fcntl
import os
from io import FileIO
from pathlib import Path

# The checkout, or the site-packages directory that the wheel was installed in.
CODE_ROOT = Path(__file__).resolve().parents[2]


def make_private_directory(directory: Path) -> None:
    """Create a directory with mode 0700. An existing one keeps its permissions."""
    directory.mkdir(mode=0o700, parents=True, exist_ok=True)


def open_private_file(path: Path, mode: str) -> FileIO:
    return FileIO(path, mode, opener=lambda name, flags: os.open(name, flags, 0o600))


def write_private_file(path: Path, text: str) -> None:
    """Replace a file atomically. Concurrent writers must hold a lock."""
    temporary_path = path.with_name(f"{path.name}.new")
    with open_private_file(temporary_path, "w") as file:
        file.write(text.encode())
        os.fsync(file)
    temporary_path.replace(path)


def acquire_lock(path: Path, *, shared: bool = False) -> FileIO:
    """Block until the lock is acquired."""
    return _open_and_lock(path, fcntl.LOCK_SH if shared else fcntl.LOCK_EX)


def try_lock(path: Path, *, shared: bool = False) -> FileIO | None:
    try:
        return _open_and_lock(path, (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | fcntl.LOCK_NB)
    except BlockingIOError:
        return None


def can_lock(path: Path, *, shared: bool = False) -> bool:
    lock = try_lock(path, shared=shared)
    if lock:
        lock.close()
    return lock is not None


def _open_and_lock(path: Path, operation: int) -> FileIO:
    file = open_private_file(path, "a")
    try:
        fcntl.flock(file, operation)
    except BaseException:
        file.close()
        raise
    return file
