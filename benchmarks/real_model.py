"""Check AI fields against a real server: `python -m benchmarks.real_model LABELLED.jsonl`.

Set `ENRICH_AI__*` first. Each line of the file has a `text` and its `label`. The check sends the product's
own requests, and fails unless every reply is valid and within its reservation.
"""

import argparse
import asyncio
import json
from collections import Counter
from pathlib import Path

from enrich.models.ai import AiFieldDefinition
from enrich.rules.ai.prompts import build_lookup
from providers.base import Reply
from providers.vendor_client import VendorClient
from providers.vendors import openai_compatible
from providers.vendors.openai_compatible import ChatCompletions, Embeddings, ModelEndpoint
from tasks.ai.trials import select_sample


async def send_lookups(
    endpoint: ModelEndpoint, definition: AiFieldDefinition, texts: list[str]
) -> list[Reply]:
    replies = []
    async with VendorClient() as http:
        for text in texts:
            lookup = build_lookup("company", "sector", definition, {"description": text}, str(endpoint.model))
            (reply,) = await endpoint.ask(http, [lookup])
            if reply.cost > endpoint.get_max_cost(lookup):
                raise SystemExit(f"cost {reply.cost} exceeds the reservation {endpoint.get_max_cost(lookup)}")
            replies.append(reply)
    outcomes = Counter(reply.detail or "valid" for reply in replies)
    print(f"{endpoint.name}: {dict(outcomes)}, {sum(reply.cost for reply in replies)} micro-dollars")
    if any(reply.failure for reply in replies):
        raise SystemExit(1)
    return replies


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path)
    parser.add_argument("--sample", type=int, default=20)
    options, settings = parser.parse_args(), openai_compatible.load_settings()
    rows = [json.loads(line) for line in options.file.read_text("utf-8").splitlines()]
    sample = [rows[index] for index in select_sample(len(rows), options.sample)]
    texts = [row["text"] for row in sample]
    labels = {row["label"]: "" for row in rows}
    definition = AiFieldDefinition(kind="label", inputs=["description"], labels=labels)
    replies = asyncio.run(send_lookups(ChatCompletions(settings), definition, texts))
    values = [reply.candidates[0].values.get("value") for reply in replies]
    correct_count = sum(value == row["label"] for value, row in zip(values, sample, strict=True))
    print(f"{correct_count} of {len(sample)} correct among {len(labels)} labels, {values.count(None)} null")
    if settings.embedding_model:
        definition = AiFieldDefinition(kind="embedding", inputs=["description"])
        asyncio.run(send_lookups(Embeddings(settings), definition, texts))


if __name__ == "__main__":
    main()
