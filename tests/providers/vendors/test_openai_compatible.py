import asyncio
import json

import pytest

from config import SettingsError
from enrich.models.ai import AiFieldDefinition
from enrich.rules.ai.prompts import build_lookup, parse_reply
from providers.http import Response
from providers.vendors import openai_compatible
from providers.vendors.openai_compatible import ChatCompletions, Embeddings, decode_embedding

USAGE = {"prompt_tokens": 90, "completion_tokens": 5}
REMOTE = {"BASE_URL": "https://models.example/v1", "MODEL": "small"}
PRICES = {"INPUT_PRICE_USD": "1", "OUTPUT_PRICE_USD": "4", "EMBEDDING_PRICE_USD": "0.5"}


def create_lookup(kind, text="Picking arms", model="small"):
    labels = {"robotics": ""} if kind == "label" else None
    definition = AiFieldDefinition(kind=kind, inputs=["description"], labels=labels)
    return build_lookup("company", "ai.segment", definition, {"description": text}, model)


def create_completion(**extra):
    return {"choices": [{"finish_reason": "stop", "message": {"content": '{"value": "robotics"}'}}], **extra}


@pytest.fixture
def load_settings(monkeypatch):
    def load_with(variables):
        for name, value in variables.items():
            monkeypatch.setenv(f"ENRICH_AI__{name}", value)
        return openai_compatible.load_settings()

    return load_with


@pytest.fixture
def get_reply(monkeypatch, load_settings):
    def parse_response(body, status=200, endpoint_type=ChatCompletions):
        async def return_response(*_args, **_kwargs):
            return Response(status, {}, body)

        monkeypatch.setattr(openai_compatible, "send", return_response)
        lookup = create_lookup("label" if endpoint_type is ChatCompletions else "embedding")
        return asyncio.run(endpoint_type(load_settings(REMOTE | PRICES)).ask(None, [lookup]))[0]

    return parse_response


@pytest.mark.parametrize(
    ("kind", "content"),
    [
        ("label", '{"value": "Robotics"}'),
        ("label", '{"value": "robotics", "why": "arms"}'),
        ("label", 'Sure! {"value": "robotics"}'),
        ("number", '{"value": true}'),
        ("number", '{"value": NaN}'),
        ("number", '{"value": "3"}'),
        ("boolean", '{"value": 1}'),
        ("text", '{"value": "a\\u0000"}'),
    ],
)
def test_a_reply_outside_the_schema_is_rejected(kind, content):
    with pytest.raises(ValueError, match=r"(?i)value"):
        parse_reply(content, json.loads(create_lookup(kind)["schema"]))


@pytest.mark.parametrize(("kind", "value"), [("number", 0), ("boolean", False), ("label", None)])
def test_falsy_values_are_kept(kind, value):
    assert parse_reply(json.dumps({"value": value}), json.loads(create_lookup(kind)["schema"])) is value


def test_the_digest_depends_on_case_and_model():
    lookups = create_lookup("text"), create_lookup("text", "picking arms"), create_lookup("text", model="b")
    assert len({lookup["digest"] for lookup in lookups}) == 3


def test_the_cost_comes_from_usage_or_else_from_the_reservation(get_reply, load_settings):
    assert get_reply(create_completion(usage=USAGE)).cost == 110
    assert get_reply(create_completion(usage=USAGE | {"cost": 0.0002})).cost == 200
    reserved = ChatCompletions(load_settings(REMOTE | PRICES)).get_max_cost(create_lookup("label"))
    assert get_reply(create_completion()).cost == reserved > 4000


@pytest.mark.parametrize(
    ("status", "error", "expected"),
    [
        (429, {"type": "insufficient_quota"}, "out_of_credits"),
        (429, {"code": 429}, "throttled"),
        (401, {}, "unauthorized"),
        (500, {}, "unknown"),
        (503, {}, "unavailable"),
        (200, {"code": 502}, "unknown"),
    ],
)
def test_errors_are_classified(get_reply, status, error, expected):
    assert get_reply({"error": error}, status).failure == expected


def test_an_embedding_is_normalized_and_a_zero_vector_is_rejected(get_reply):
    def parse_vector(vector):
        return get_reply({"data": [{"embedding": vector}], "usage": USAGE}, endpoint_type=Embeddings)

    assert decode_embedding(parse_vector([3, -4]).candidates[0].values["embedding"]) == pytest.approx(
        [0.6, -0.8]
    )
    assert (parse_vector([0, 0]).detail, parse_vector([0, 0]).cost) == ("invalid_reply", 45)


def test_a_remote_model_requires_prices(load_settings):
    with pytest.raises(SettingsError, match="ENRICH_AI__INPUT_PRICE_USD"):
        load_settings(REMOTE)
