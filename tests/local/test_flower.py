"""Flower, started by the Procfile's own line."""

import stat
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import httpx
import pytest

from config.settings import Settings, SettingsError, load_settings
from tests.support.stack import wait_until
from workers.local.ports import find_free_port
from workers.local.processes.environment import get_flower_login
from workers.local.processes.fleet import open_fleet


def test_a_login_is_made_once_and_kept_private(tmp_path):
    settings = Settings(home=tmp_path / "home", flower_auth=None)
    with ThreadPoolExecutor(4) as pool:
        (login,) = set(pool.map(get_flower_login, [settings] * 4))
    assert stat.S_IMODE((settings.home / "flower-login").stat().st_mode) == 0o600
    assert login != get_flower_login(Settings(home=tmp_path / "other", flower_auth=None))


@pytest.mark.parametrize("login", ["hunter2", ":hunter2", "hunter2:", "ops:hunter2é"])
def test_an_unusable_login_is_refused_without_being_shown(login, monkeypatch):
    monkeypatch.setenv("ENRICH_FLOWER_AUTH", login)
    with pytest.raises(SettingsError, match="ENRICH_FLOWER_AUTH") as error:
        load_settings()
    assert "hunter2" not in str(error.value)


def test_flower_requires_the_login_and_changes_nothing(tmp_path):
    settings = Settings(
        home=tmp_path,
        database_url="postgresql://127.0.0.1:1/unused",
        redis_url=None,
        flower_port=find_free_port(),
        flower_auth="ops:one,two:three",
    )
    login = ("ops", "one,two:three")
    with (
        open_fleet(settings, only=["flower"]) as fleet,
        httpx.Client(base_url=settings.flower_url, trust_env=False, timeout=30) as flower,
    ):

        def is_up():
            fleet.raise_if_failed()
            with suppress(httpx.ConnectError):
                return flower.get("/healthcheck").is_success

        wait_until(is_up)
        for page in ("/", "/tasks", "/api/tasks", "/metrics"):
            assert flower.get(page).status_code == 401
            assert flower.get(page, auth=("ops", "one")).status_code == 401
            assert flower.get(page, auth=login).status_code == 200
        assert flower.post("/api/task/revoke/any", auth=login).status_code == 403
