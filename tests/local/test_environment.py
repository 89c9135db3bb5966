"""The environment variables of the fleet's processes."""

import os

import pytest

from config.settings import Settings
from workers.local.processes.environment import build_fleet_environment


def test_a_process_reads_back_the_same_settings(tmp_path, monkeypatch):
    monkeypatch.setenv("ENRICH_PUBLIC_URL", "http://127.0.0.1:9")
    settings = Settings(
        home=tmp_path,
        port=9100,
        public_url=None,
        outbound_allow="10.0.0.0/8,::1/128",
        company_sources=(),
        max_cost_usd="0.25",
        flower_auth="ops:a,b c",
    )
    monkeypatch.setattr(os, "environ", build_fleet_environment(settings, {}))
    assert Settings() == settings


@pytest.mark.parametrize(
    ("setting", "given", "passed"),
    [
        ("home", "state", "{}/state"),
        ("media_url", "pictures", "{}/pictures"),
        ("media_url", "file://pictures", "{}/pictures"),
        ("media_url", "file:///srv/pictures", "/srv/pictures"),
        ("media_url", "s3://bucket/pictures", "s3://bucket/pictures"),
        ("database_url", "postgres://h/d?sslrootcert=ca.pem&a=b", "postgres://h/d?sslrootcert={}/ca.pem&a=b"),
        ("database_url", "postgres://h/d?sslrootcert=system", "postgres://h/d?sslrootcert=system"),
        (
            "redis_url",
            "rediss://h?ssl_ca_certs=my%20ca.pem",
            "rediss://h?ssl_ca_certs={}/my%20ca.pem&ssl_cert_reqs=required",
        ),
    ],
)
def test_relative_paths_keep_their_meaning(setting, given, passed, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    environment = build_fleet_environment(Settings(**{setting: given}), {})
    assert environment[f"ENRICH_{setting.upper()}"] == passed.format(tmp_path)


def test_vendor_keys_are_passed_on_but_not_another_celery_apps_broker(monkeypatch):
    monkeypatch.setenv("EXA_API_KEY", "key")
    monkeypatch.setenv("CELERY_BROKER_URL", "memory://")
    environment = build_fleet_environment(Settings(), {"ENRICH_PORT": "9"})
    assert (environment["EXA_API_KEY"], environment["ENRICH_PORT"]) == ("key", "9")
    assert "CELERY_BROKER_URL" not in environment


def test_a_relative_ssl_cert_file_becomes_absolute(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SSL_CERT_FILE", "ca.pem")
    assert build_fleet_environment(Settings(), {})["SSL_CERT_FILE"] == str(tmp_path / "ca.pem")
