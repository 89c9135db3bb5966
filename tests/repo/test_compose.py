"""The container files cannot be built in a test, but they can be kept in step with the project."""

import os
import subprocess
import tomllib

import pytest
import yaml

from workers.local.files import CODE_ROOT
from workers.local.processes.fleet import read_procfile


def test_compose_runs_every_process_of_the_procfile():
    services = yaml.safe_load((CODE_ROOT / "compose.yaml").read_text())["services"]
    assert {it["command"] for it in services.values() if "build" in it} == read_procfile().keys()


def test_the_image_holds_all_that_the_wheel_does():
    project = tomllib.loads((CODE_ROOT / "pyproject.toml").read_text())
    needed = {
        *project["tool"]["hatch"]["build"]["targets"]["wheel"]["only-include"],
        project["project"]["readme"],
    }
    assert {f"!{name}" for name in needed} <= set((CODE_ROOT / ".dockerignore").read_text().split())


def test_compose_keeps_valkey_data_in_a_volume():
    compose = yaml.safe_load((CODE_ROOT / "compose.yaml").read_text())
    valkey = compose["services"]["valkey"]
    assert "--appendonly yes" in valkey["command"]
    assert valkey["volumes"] == ["valkey:/data"]
    assert "valkey" in compose["volumes"]


@pytest.mark.parametrize(
    ("environment", "expected"),
    [
        ({}, ["127.0.0.1", "8400"]),
        ({"PORT": "5000"}, ["", "5000"]),  # An empty host makes uvicorn bind every IPv4 and IPv6 address.
        ({"PORT": "5000", "ENRICH_HOST": "127.0.0.1"}, ["127.0.0.1", "5000"]),
    ],
)
def test_the_web_process_binds_every_address_only_if_port_is_set(environment, expected, tmp_path):
    (tmp_path / "uvicorn").write_text('#!/bin/sh\nprintf "%s\\n" "$@"\n')
    (tmp_path / "uvicorn").chmod(0o700)
    environment = environment | {"PATH": f"{tmp_path}:{os.defpath}"}
    command = [CODE_ROOT / "scripts/run-process", "web"]
    arguments = subprocess.check_output(command, env=environment, text=True).splitlines()
    assert [arguments[arguments.index(flag) + 1] for flag in ("--host", "--port")] == expected
