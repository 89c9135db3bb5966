"""The example in the docs, installed as a package, and the ways in which a plug-in can be wrong."""

import os
import re
import runpy
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

from enrich.rules.fields import FIELDS, select_fields
from enrich.rules.identity.request_parsing import parse_request
from providers import plugins
from providers.registry import BUILT_IN

DOCS = (Path(__file__).parents[2] / "docs" / "providers.md").read_text(encoding="utf-8")
FILES = dict(re.findall(r"```python\n# (\S+\.py)\n(.*?)```", DOCS, re.DOTALL))
MODULE = FILES["enrich_ledgerly.py"]
PROJECT = tomllib.loads(re.search(r"```toml\n(.*?)```", DOCS, re.DOTALL)[1])["project"]


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Lays the package out as an installer does."""

    def install_plugin(module=MODULE):
        (tmp_path / "enrich_ledgerly.py").write_text(module)
        info = tmp_path / f"enrich_ledgerly-{PROJECT['version']}.dist-info"
        info.mkdir()
        (info / "METADATA").write_text(f"Name: {PROJECT['name']}\nVersion: {PROJECT['version']}\n")
        ((group, entries),) = PROJECT["entry-points"].items()
        lines = [f"[{group}]", *(f"{name} = {target}" for name, target in entries.items())]
        (info / "entry_points.txt").write_text("\n".join(lines))
        monkeypatch.syspath_prepend(tmp_path)
        monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)

    for subject_name, fields in FIELDS.items():
        monkeypatch.setitem(FIELDS, subject_name, fields)  # Restores the registry after the test.
    yield install_plugin
    sys.modules.pop("enrich_ledgerly", None)


def run_python(code, *arguments, **env):
    command = [sys.executable, "-c", code, *arguments]
    return subprocess.run(command, env=os.environ | env, capture_output=True, text=True, check=False)


def test_the_example_loads_and_conforms(install, tmp_path):
    install()
    (tmp_path / "test_ledgerly.py").write_text(FILES["test_ledgerly.py"])
    example = runpy.run_path(str(tmp_path / "test_ledgerly.py"))
    assert plugins.load_plugin_sources(BUILT_IN) == [example["SOURCE"]]
    example["test_conformance"]()
    request = parse_request("company", {"items": [{}], "fields": ["is_listed"]})
    assert request.selected_fields == ("is_listed",)
    assert "is_listed" not in select_fields("company", "standard")


def test_a_process_uses_it_after_the_vendors_with_its_own_settings(install):
    install()
    code = (
        "from config import Settings;"
        "from tasks.source_catalog import Catalog; catalog = Catalog(Settings());"
        "steps = catalog.build_callable_steps(catalog.get_order('company'), {});"
        "print([(step.name, step.price) for step in steps])"
    )
    done = run_python(code, HUNTER_API_KEY="k", LEDGERLY_API_KEY="k", ENRICH_LEDGERLY__PRICE_USD="0.5")
    assert done.stdout.strip() == "[('hunter.company', 4900), ('ledgerly.company', 500000), ('website', 0)]"


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("from enrich.answers", "from ledgerly_sdk", "ModuleNotFoundError: No module named 'ledgerly_sdk'"),
        ("SOURCE = ", "OTHER = ", "has no attribute 'SOURCE'"),
        ("SOURCE = ", "SOURCE = Lookup; _ = ", "must be a Source"),
        ('"ledgerly.company"', '"website"', "Enrich already has a source named website"),
        ('"ledgerly.company"', '"cheapest"', "cannot name a source"),
        ('"ledgerly/1"', '"hunter/company/1"', "would share cached answers"),
        ('Vendor("ledgerly"', 'Vendor("hunter"', "would share its settings"),
        ('Vendor("ledgerly"', 'Vendor("Ledger Ly"', "named in lowercase"),
        ('"company",', '"firms",', "must be company or people"),
        ("async def ask", "async def look_up", "Lookup lacks ask"),
        ('Input(("domain",))', 'Input("domain")', "inputs must be a tuple"),
        ('{"industry", ', '{"industy", ', "names 'industy', which is no declared field"),
        ("declares=(IS_LISTED,),", "", "names 'is_listed', which is no declared field"),
        ('"is_listed", bool', '"country", bool', "the field country is already declared"),
        ('"is_listed", bool', '"ai.listed", bool', "must be named in"),
        ('tier="firmographics"', 'tier="yearly"', "must have the tier firmographics or identity"),
        ('tier="firmographics"', 'tier="identity", presets=("basic",)', "cannot join a preset"),
        ('tier="firmographics"', 'tier="identity", is_personal=True', "cannot be personal data"),
        (
            "SOURCE = ",
            'SOURCE = Source("a.b", "people", Lookup, frozenset({"email_check"})); _ = ',
            "must supply only email_check",
        ),
        ("SOURCE = ", "SOURCE = 2 * [it := ", "the plug-in ledgerly .* already has a source"),
    ],
)
def test_a_broken_or_clashing_plug_in_is_named(install, old, new, cause):
    assert old in MODULE
    install(MODULE.replace(old, new) + ("]" if "[" in new else ""))
    with pytest.raises(plugins.PluginError, match=f"from the package enrich-ledgerly.*{cause}"):
        plugins.load_plugin_sources(BUILT_IN)


def test_a_command_says_so_in_one_line(install, tmp_path):
    install("raise RuntimeError('no licence file')")
    done = run_python("from workers.cli import main; main()", "report", ENRICH_HOME=str(tmp_path / "home"))
    (line,) = done.stderr.splitlines()
    assert done.returncode == 2
    assert "enrich-ledgerly" in line and "no licence file" in line


def test_a_command_accepts_a_field_that_a_plug_in_declares(install):
    install()
    code = (
        "from workers.cli.options import build_request;"
        "print(*build_request('company', [{}], {'fields': ['is_listed']}).selected_fields)"
    )
    assert run_python(code).stdout.strip() == "is_listed"


def test_a_database_command_loads_plug_ins(install, tmp_path):
    install("raise RuntimeError")
    result = run_python("from workers.cli import main; main()", "runs", ENRICH_HOME=str(tmp_path / "home"))
    assert (result.returncode, "ledgerly" in result.stderr) == (2, True)
