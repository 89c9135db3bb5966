"""The programs in examples/, run as their readers would run them."""

import json
import os
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import httpx
import pytest

from tests.support.operations import invoke_cli
from tests.support.stack import build_domain_rows, wait_until
from workers.local.ports import find_free_port

EXAMPLES = Path(__file__).parents[3] / "examples"
OWN_BROKER = {"CELERY_BROKER_URL": "memory://", "CELERY_RESULT_BACKEND": "cache+memory://"}


def start(name, *arguments, **env):
    program = [sys.executable, EXAMPLES / f"{name}.py", *map(str, arguments)]
    env = os.environ | {"no_proxy": "127.0.0.1"} | env
    return subprocess.Popen(program, env=env, stdout=subprocess.PIPE, text=True)


@pytest.mark.parametrize("name", ["send_task", "own_broker", "plain_http", "python_client"])
def test_an_example_prints_the_companys_values(deployment, caller, picker, name):
    settings, company = deployment.runtime.settings, picker.pick_company()
    env = {
        "ENRICH_REDIS_URL": settings.redis_url,
        "ENRICH_API_URL": settings.api_url,
        "ENRICH_KEY": caller.key,
    }
    tenant = [caller.tenant.name] if name in ("send_task", "own_broker") else []
    with start(
        name, *tenant, company.domain, **env, **(OWN_BROKER if name == "own_broker" else {})
    ) as example:
        values = json.load(example.stdout)
    assert (values["domain"], "industry" in values, company.wrong_fields(values) or None) == (
        company.domain,
        True,
        None,
    )


def test_the_receiver_takes_a_signed_callback_and_no_other(deployment, caller, picker):
    secret = invoke_cli(deployment.env, "webhook-secret", "--tenant", caller.tenant.name).stdout.strip()
    url = f"http://127.0.0.1:{(port := find_free_port())}/"

    def post_unsigned():
        with suppress(httpx.ConnectError):
            return httpx.post(url, json={"id": "run_1"}, trust_env=False).status_code

    with start("receive_callback", port, ENRICH_WEBHOOK_SECRET=secret) as receiver:
        try:
            assert wait_until(post_unsigned) == 401
            run_id = caller.start(build_domain_rows(picker.pick_companies(1)), callback_url=url)
            assert receiver.stdout.readline() == f"{run_id} completed 0.087\n"
        finally:
            receiver.kill()
