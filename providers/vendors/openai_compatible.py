"""Chat completions and embeddings at any OpenAI-compatible server."""

import base64
import json
import math
import struct
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import replace
from decimal import Decimal
from typing import ClassVar

from config.ai import AiSettings, load_ai_settings
from enrich.answers import Candidate, Clues, Input, Value
from enrich.money import to_cost_micros
from enrich.rules.ai.prompts import CHAT_SOURCE, EMBEDDING_SOURCE, parse_reply
from providers.base import DirectEndpoint, Reply, Source, Vendor
from providers.failures import MALFORMED, failure_of, refused_input
from providers.http import Response, api_key, send
from providers.reading import amount, as_list, as_text, dig, parse_reported_cost
from providers.vendor_client import VendorClient

VENDOR = Vendor("ai", "http://127.0.0.1:8080/v1", "off", "0", needs_key=False, timeout_s=60)

_QUEUE_SIZE = 8
"""The most requests that one batch has in flight. A local server would time out on a hundred."""
_TEMPLATE_TOKENS = 128
"""Reserved for what a server's chat template adds."""
_TOKEN_GRANULARITY = 256
"""Reservations are rounded up to this, so that lookups of similar size are reserved in one statement."""
_MAX_TOKENS = 10**8
_MAX_DIMENSIONS = 16_000
_QUOTA_ERRORS = (
    "insufficient_quota",
    "credit_balance_exhausted",
    "organization_spend_limit_exceeded",
    "project_spend_limit_exceeded",
    "organization_usage_limit_exceeded",
)


def load_settings() -> AiSettings:
    return load_ai_settings(base_url=VENDOR.base_url, timeout_s=VENDOR.timeout_s, queue_size=_QUEUE_SIZE)


def decode_embedding(value: Value) -> list[float]:
    packed = base64.b64decode(str(value))
    return list(struct.unpack(f"<{len(packed) // 4}f", packed))


class ModelEndpoint(DirectEndpoint):
    """Its price depends on the lookup, so `get_max_cost` replaces `price`."""

    vendor = VENDOR
    inputs = (Input(("text",)),)
    bills_misses = True
    path: ClassVar[str]
    settings: AiSettings

    @property
    @abstractmethod
    def model(self) -> str | None: ...

    @abstractmethod
    def get_cost(self, input_tokens: int, output_tokens: int) -> int:
        """Return micro-dollars."""

    @abstractmethod
    def _build_body(self, lookup: Clues) -> dict[str, object]: ...

    @abstractmethod
    def _parse_body(self, lookup: Clues, body: Mapping[str, object]) -> Reply: ...

    def get_max_cost(self, lookup: Clues) -> int:
        """No tokenizer makes more than one token of a byte."""
        token_count = count_input_bytes(lookup) + _TEMPLATE_TOKENS
        rounded = math.ceil(token_count / _TOKEN_GRANULARITY) * _TOKEN_GRANULARITY
        return self.get_cost(rounded, self.settings.max_output_tokens)

    async def ask(self, http: VendorClient, questions: Sequence[Clues]) -> list[Reply]:
        (lookup,) = questions
        key = api_key(self.settings)
        headers = {"Authorization": f"Bearer {key}"} if key else {}
        response = await send(http, self.settings, self.path, headers=headers, body=self._build_body(lookup))
        if isinstance(response, Reply):
            reply = response
        elif response.status != 200 or response.body is None:
            reply = _parse_failure(response)
        else:
            reply = self._parse_body(lookup, response.body)
            if reply.failure != "unknown":
                reply = replace(reply, cost=self._parse_cost(lookup, response.body.get("usage")))
        # A free call cannot be paid for twice, so nothing needs to block its retry.
        is_free = not self.get_max_cost(lookup)
        return [replace(reply, failure="unavailable") if reply.failure == "unknown" and is_free else reply]

    def _parse_cost(self, lookup: Clues, usage: object) -> int:
        """Without usable `usage`, the call counts at its reservation."""
        if (reported := parse_reported_cost(dig(usage, "cost"))) is not None:
            return to_cost_micros(reported)
        input_tokens = amount(dig(usage, "prompt_tokens"), _MAX_TOKENS)
        output_tokens = amount(dig(usage, "completion_tokens"), _MAX_TOKENS) if "schema" in lookup else 0
        if not input_tokens or output_tokens is None:
            return self.get_max_cost(lookup)
        return self.get_cost(int(input_tokens), int(output_tokens))


class ChatCompletions(ModelEndpoint):
    name = "ai/chat/1"
    path = "/chat/completions"

    @property
    def model(self) -> str | None:
        return self.settings.model

    def get_cost(self, input_tokens: int, output_tokens: int) -> int:
        input_price, output_price = self.settings.input_price_usd, self.settings.output_price_usd
        return math.ceil(input_tokens * (input_price or 0) + output_tokens * (output_price or Decimal(0)))

    def _build_body(self, lookup: Clues) -> dict[str, object]:
        schema = {"name": "field", "strict": True, "schema": json.loads(lookup["schema"])}
        return {
            "model": lookup["model"],
            "messages": [
                {"role": "system", "content": lookup["system"]},
                {"role": "user", "content": lookup["text"]},
            ],
            "response_format": {"type": "json_schema", "json_schema": schema},
            "store": False,
            self.settings.output_limit_parameter: self.settings.max_output_tokens,
        }

    def _parse_body(self, lookup: Clues, body: Mapping[str, object]) -> Reply:
        choice = next(iter(as_list(body.get("choices"))), None)
        if body.get("error") or dig(choice, "error") or not isinstance(dig(choice, "message"), dict):
            return refused_input("invalid_reply") if body.get("usage") else MALFORMED
        if dig(choice, "message", "refusal") or dig(choice, "finish_reason") == "content_filter":
            return refused_input("refusal")
        if dig(choice, "finish_reason") == "length":
            return refused_input("truncated_reply")
        try:
            value = parse_reply(as_text(dig(choice, "message", "content")), json.loads(lookup["schema"]))
        except ValueError, RecursionError:
            return refused_input("invalid_reply")
        return Reply((Candidate({} if value is None else {"value": value}),))


class Embeddings(ModelEndpoint):
    name = "ai/embeddings/1"
    path = "/embeddings"

    @property
    def model(self) -> str | None:
        return self.settings.embedding_model

    def get_cost(self, input_tokens: int, output_tokens: int) -> int:
        return math.ceil(input_tokens * (self.settings.embedding_price_usd or Decimal(0)))

    def _build_body(self, lookup: Clues) -> dict[str, object]:
        return {"model": lookup["model"], "input": [lookup["text"]], "encoding_format": "float"}

    def _parse_body(self, lookup: Clues, body: Mapping[str, object]) -> Reply:
        """The vector is scaled to length 1, so that it fits the half-precision index."""
        data = as_list(body.get("data"))
        raw_vector = as_list(dig(data[0], "embedding")) if len(data) == 1 else []
        vector = [it for it in raw_vector if isinstance(it, int | float) and abs(it) < 1e30]
        if (
            len(vector) != len(raw_vector)
            or len(vector) > _MAX_DIMENSIONS
            or not (norm := math.hypot(*vector))
        ):
            return refused_input("invalid_reply") if body.get("usage") else MALFORMED
        packed = struct.pack(f"<{len(vector)}f", *(component / norm for component in vector))
        return Reply((Candidate({"embedding": base64.b64encode(packed).decode()}),))


ENDPOINTS: dict[str, type[ModelEndpoint]] = {CHAT_SOURCE: ChatCompletions, EMBEDDING_SOURCE: Embeddings}
MODEL_SOURCES = {name: Source(name, "company", endpoint, frozenset()) for name, endpoint in ENDPOINTS.items()}
"""They serve both subjects, and are in no waterfall."""


def count_input_bytes(lookup: Clues) -> int:
    return sum(len(lookup.get(part, "").encode()) for part in ("system", "text", "schema"))


def _parse_failure(response: Response) -> Reply:
    error, detail = dig(response.body, "error"), f"http_{response.status}"
    if response.status == 429 and (
        dig(error, "type") in _QUOTA_ERRORS or dig(error, "code") in _QUOTA_ERRORS
    ):
        return Reply(failure="out_of_credits", detail=detail)
    if response.status == 403 and dig(error, "metadata", "flagged_input"):
        return refused_input("refusal")
    # No server documents whether these are billed. 501 and 503 are returned before any work.
    if response.status in (500, 502):
        return Reply(failure="unknown", detail=detail)
    return failure_of(response)
