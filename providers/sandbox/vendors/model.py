"""A fake OpenAI-compatible server. It matches words, and bills a token for every four characters."""

import json
import math
import re
import zlib
from typing import Any

from aiohttp import web

from providers.sandbox.gateway import (
    FakeCall,
    FakeEndpoint,
    FakeResponse,
    FakeVendor,
    Refusal,
    build_json_response,
    generate_id,
    get_bearer_token,
)
from providers.sandbox.options import MODEL_PRICES_USD

_DIMENSIONS = 64
_REFUSALS: dict[Refusal, tuple[int, str]] = {
    "bad_key": (401, "invalid_api_key"),
    "no_credits": (429, "insufficient_quota"),
    "throttled": (429, "rate_limit_exceeded"),
    "error_500": (500, "server_error"),
    "error_503": (503, "server_overloaded"),
}


async def _complete_chat(call: FakeCall) -> FakeResponse:
    call.take_slots()
    try:
        body = json.loads(call.body)
        system, text = (message["content"] for message in body["messages"])
        schema = body["response_format"]["json_schema"]["schema"]["properties"]["value"]["anyOf"][0]
        (output_limit,) = (body[key] for key in ("max_completion_tokens", "max_tokens") if key in body)
    except ValueError, LookupError, TypeError:
        return _build_error(400, "invalid_request_error")
    value = "no such label" if call.fault == "unknown_label" else _choose_value(schema, system, text)
    content = "It seems to be a fine company." if call.fault == "prose" else json.dumps({"value": value})
    output_tokens, finish_reason = _count_tokens(content), "stop"
    if call.fault == "cut_off" or output_tokens > output_limit:
        content, output_tokens, finish_reason = content[:-2], output_limit, "length"
    message: dict[str, str | None] = {"role": "assistant", "content": content, "refusal": None}
    if call.fault == "refusal":
        message |= {"content": None, "refusal": "I cannot help with that."}
    input_tokens = _count_tokens(system + text)
    cost = input_tokens * MODEL_PRICES_USD["input"] + output_tokens * MODEL_PRICES_USD["output"]
    reply = {
        "id": f"chatcmpl-{generate_id()}",
        "object": "chat.completion",
        "model": body.get("model"),
        "choices": [{"index": 0, "finish_reason": finish_reason, "message": message}],
    }
    usage = {"prompt_tokens": input_tokens, "completion_tokens": output_tokens}
    return _charge(call, text, math.ceil(cost), reply, usage)


async def _embed(call: FakeCall) -> FakeResponse:
    call.take_slots()
    try:
        body = json.loads(call.body)
        (text,) = body["input"]
        words = _split_words(text)
    except ValueError, LookupError, TypeError:
        return _build_error(400, "invalid_request_error")
    vector = [0.01] * _DIMENSIONS
    for word in words:
        vector[zlib.crc32(word.encode()) % _DIMENSIONS] += 1
    data = [{"object": "embedding", "index": 0, "embedding": vector}]
    reply, tokens = {"object": "list", "model": body.get("model"), "data": data}, _count_tokens(text)
    cost = math.ceil(tokens * MODEL_PRICES_USD["embedding"])
    return _charge(call, text, cost, reply, {"prompt_tokens": tokens})


def _choose_value(schema: dict[str, Any], system: str, text: str) -> object:
    """A label is the one whose line in the prompt shares most words with the data, or null if none does."""
    words = set(_split_words(text))
    if "enum" in schema:
        lines = dict(re.findall(r"^- (.+?): (.*)$", system, re.MULTILINE))
        scores = {it: len(words & {*_split_words(f"{it} {lines.get(it, '')}")}) for it in schema["enum"]}
        return max(scores, key=scores.__getitem__) if any(scores.values()) else None
    return {"string": text[:80], "number": len(words), "boolean": len(words) % 2 == 0}[schema["type"]]


def _charge(
    call: FakeCall, text: str, cost: int, reply: dict[str, Any], usage: dict[str, int]
) -> FakeResponse:
    behaviour = call.vendor_account.behaviour
    call.require_credit(cost * behaviour.price_factor)
    call.charge(call.log_lookup(text, None), cost * behaviour.price_factor)
    usage = {name: count * behaviour.price_factor for name, count in usage.items()}
    usage["total_tokens"] = sum(usage.values())
    return build_json_response(reply | {"usage": usage} if behaviour.reports_cost else reply)


def _split_words(text: str) -> list[str]:
    return re.findall(r"\w{4,}", text.lower())


def _count_tokens(text: str) -> int:
    return math.ceil(len(text) / 4)


def _build_error(status: int, code: str, headers: dict[str, str] | None = None) -> FakeResponse:
    return build_json_response(
        {"error": {"message": code, "type": code, "param": None, "code": code}}, status, headers
    )


def _refuse_key(_: web.Request) -> FakeResponse:
    return _build_error(*_REFUSALS["bad_key"])


def _refuse(call: FakeCall, refusal: Refusal) -> FakeResponse:
    headers = {"Retry-After": str(call.retry_after_s)} if refusal == "throttled" else None
    return _build_error(*_REFUSALS[refusal], headers)


FAKE = FakeVendor(
    "ai",
    (
        FakeEndpoint("chat", "POST", "/ai/v1/chat/completions", _complete_chat, paid=True),
        FakeEndpoint("embeddings", "POST", "/ai/v1/embeddings", _embed, paid=True),
    ),
    get_bearer_token,
    _refuse_key,
    _refuse,
)
