"""Takes the client's code from the service's `enrich` package, without its rules."""

from pathlib import Path

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class SharedCode(BuildHookInterface):
    def initialize(self, version, build_data):
        root = Path(self.root)
        is_sdist = (root / "PKG-INFO").exists()
        package = (root if is_sdist else root.parent) / "enrich"
        for file in (*package.glob("*.py"), *package.glob("models/*.py"), package / "py.typed"):
            build_data["force_include"][str(file)] = file.relative_to(package.parent).as_posix()
