"""A list of 15 million empty items is refused before it is parsed, on every route and queue."""

import json
import subprocess
import sys

import pytest
from celery import Celery

from enrich.contract import MAX_ITEMS
from enrich.models.bounces import MAX_BOUNCES_PER_CALL
from enrich.rules.json_limits import MAX_JSON_TOKENS, check_json_size
from tests.support.stack import wait_until

UNDER_MEMORY_LIMIT = """
import json, resource, sys
from kombu import serialization
from config import Settings
from enrich.errors import EnrichError
from workers import celery_app, consumer
from workers.web.bodies import parse_json

celery_app.create_app(Settings(database_url="postgres://127.0.0.1/unused", redis_url="redis://127.0.0.1"))
body = b'{"items":[' + b"{}," * 15_000_000 + b"{}]}"
resource.setrlimit(resource.RLIMIT_DATA, (600 * 2**20, 600 * 2**20))
try:
    parse_json(body)
except EnrichError as error:
    print(error.code)
print(serialization.loads(body, "application/json", "utf-8")[1]["request"].code)
try:
    consumer._load_envelope(body.decode())
except json.JSONDecodeError:
    print("unparsed")
"""


def test_every_parser_refuses_it_under_a_memory_limit():
    process = subprocess.run([sys.executable, "-c", UNDER_MEMORY_LIMIT], capture_output=True, text=True)
    assert process.stdout.split() == ["too_large", "too_large", "unparsed"], process.stderr


def test_the_largest_run_and_punctuation_inside_strings_are_within_the_limit():
    item = dict.fromkeys("abcdefghi", "x") | {"known": ["field"] * 16}
    assert check_json_size(json.dumps({"items": [item] * MAX_ITEMS})) is None
    assert check_json_size(json.dumps(['\\"' + "," * (MAX_JSON_TOKENS + 1)])) is None


@pytest.mark.parametrize(
    "path", ["company/runs", "people/estimate", "company/records", "company/records/delete", "events"]
)
def test_a_route_refuses_too_many_values(caller, path):
    response = caller.http.post(f"/v1/{path}", content=b'{"items":[' + b"{}," * 2_100_000 + b"{}]}")
    assert (response.status_code, response.json()["code"]) == (413, "too_large")
    assert "keys and values" in response.json()["detail"]


def test_the_bounce_route_accepts_its_maximum_address_count(caller):
    addresses = [f"ilse.tarn{index}@tarnvale.example" for index in range(MAX_BOUNCES_PER_CALL)]
    response = caller.http.post("/v1/people/bounces", json={"addresses": addresses})
    assert response.raise_for_status().json()["recorded"] == MAX_BOUNCES_PER_CALL


def test_a_celery_caller_gets_the_error(deployment, caller):
    redis_url = deployment.runtime.settings.redis_url
    with Celery(broker=redis_url, backend=redis_url, set_as_current=False) as app:
        kwargs = {"tenant": caller.tenant.name, "request": {"items": [{}] * 2_100_000}}
        result = app.send_task("company.enrich", kwargs=kwargs, queue="enrich")
        wait_until(result.ready)
        with pytest.raises(ValueError, match="too_large"):
            result.get()
