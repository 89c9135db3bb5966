"""`enrich-client`, built as a package index or an installer would build it."""

import subprocess
import sys
import tarfile
import tomllib
import zipfile
from importlib.metadata import PathDistribution, distribution
from pathlib import Path

import pytest
from packaging.requirements import Requirement

ROOT = Path(__file__).parents[2]

IMPORT_EVERYTHING = """
import importlib, importlib.util, pkgutil, sys
sys.path[:0] = sys.argv[1:]
import enrich
for module in pkgutil.iter_modules(enrich.__path__):
    importlib.import_module(f"enrich.{module.name}")
enrich.Client("http://127.0.0.1", "key").close()
print([name for name in ("config", "tasks", "enrich.rules", "celery") if importlib.util.find_spec(name)])
"""


def build_package(project, target, directory):
    command = [sys.executable, "-m", "hatchling", "build", "-t", target, "-d", directory]
    subprocess.run(command, cwd=project, check=True, capture_output=True)
    [built] = directory.iterdir()
    return built


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    return build_package(ROOT / "client", "wheel", tmp_path_factory.mktemp("wheel"))


def link_requirements(package, directory):
    """Put what the package asks for in `directory`, and nothing else."""
    for requirement in map(Requirement, package.requires or ()):
        if requirement.marker is None or requirement.marker.evaluate({"extra": ""}):
            needed = distribution(requirement.name)
            assert needed.version in requirement.specifier
            for top in {file.parts[0] for file in needed.files} - {"..", "__pycache__"}:
                if not (directory / top).exists():
                    (directory / top).symlink_to(needed.locate_file(top))
            link_requirements(needed, directory)


def test_it_imports_with_only_httpx_and_pydantic(wheel, tmp_path):
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(tmp_path)
    version = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
    metadata = tmp_path / f"enrich_client-{version}.dist-info"
    assert set(tmp_path.iterdir()) == {tmp_path / "enrich", metadata}
    assert (tmp_path / "enrich" / "py.typed").exists()
    package = PathDistribution(metadata)
    assert {Requirement(line).name for line in package.requires} == {"httpx", "pydantic"}
    link_requirements(package, tmp_path)
    command = [sys.executable, "-I", "-S", "-c", IMPORT_EVERYTHING, tmp_path]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.stderr, done.stdout) == ("", "[]\n")


def test_the_sdist_builds_the_same_files_away_from_the_repository(wheel, tmp_path):
    with tarfile.open(build_package(ROOT / "client", "sdist", tmp_path / "sdist")) as archive:
        archive.extractall(tmp_path / "unpacked", filter="data")
    [project] = (tmp_path / "unpacked").iterdir()
    with (
        zipfile.ZipFile(build_package(project, "wheel", tmp_path / "wheel")) as again,
        zipfile.ZipFile(wheel) as first,
    ):
        assert sorted(again.namelist()) == sorted(first.namelist())
        assert again.read("enrich/client.py") == (ROOT / "enrich" / "client.py").read_bytes()
