"""What a process starts from: the Celery app, the web app, the CLI and the local fleet."""

import gc
import sys
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path

_OWN_PACKAGES = frozenset({"enrich", "config", "providers", "store", "tasks"})


class _OwnPackagesFirst:
    """Celery and uvicorn look first in the working directory, which may have a `config.py` or `tasks.py`."""

    def find_spec(self, name: str, *_: object) -> ModuleSpec | None:
        return (
            PathFinder.find_spec(name, [str(Path(__file__).parent.parent)]) if name in _OWN_PACKAGES else None
        )


sys.meta_path.insert(0, _OwnPackagesFirst())
# Imports, batches and long lists make many objects, and few cycles.
gc.set_threshold(100_000)
