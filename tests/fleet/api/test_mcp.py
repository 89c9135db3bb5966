"""`enrich mcp`, driven over stdio by the SDK's client."""

import asyncio
import sys
from pathlib import Path

from mcp import Client, StdioServerParameters

from enrich.money import parse_usd
from tests.support.history import put_correction
from tests.support.stack import build_domain_rows


def run_session(caller, scenario):
    environment = {"ENRICH_API_URL": caller.runtime.settings.api_url, "ENRICH_KEY": caller.key}
    command = str(Path(sys.executable).with_name("enrich"))

    async def connect():
        async with Client(StdioServerParameters(command=command, args=["mcp"], env=environment)) as client:
            await scenario(client)

    asyncio.run(connect())


async def call_tool(client, name, **arguments):
    result = await client.call_tool(name, arguments)
    assert not result.is_error, result.content
    return result.structured_content


async def get_tool_error(client, name, **arguments):
    result = await client.call_tool(name, arguments)
    assert result.is_error
    return result.content[0].text


def test_assistant_estimates_enriches_and_reads(caller, picker, sandbox):
    namesakes = picker.pick_namesakes(same_country=True)
    company, *others = picker.pick_companies(26)
    request = {"subject": "company", "items": build_domain_rows([company]), "fields": ["name"]}

    async def scenario(client):
        tools = (await client.list_tools()).tools
        assert [tool.name for tool in tools if not tool.annotations.read_only_hint] == ["enrich_items"]

        estimate = await call_tool(client, "estimate_cost", **request)
        assert parse_usd(estimate["cost"]["expected_usd"]) > 0
        assert "max_cost_usd" in await get_tool_error(client, "enrich_items", **request)
        assert "invalid_request" in await get_tool_error(
            client, "estimate_cost", **request | {"fields": ["nmae"]}
        )
        assert sandbox.bill().micros == 0

        run = await call_tool(client, "enrich_items", **request, max_cost_usd=1, wait_s=50)
        assert run["items"][0]["values"] == {"name": company.name}
        assert parse_usd(run["cost_usd"]) == sandbox.bill().micros
        stored = await call_tool(client, "lookup_entity", subject="company", item=request["items"][0])
        assert stored["values"]["name"] == company.name
        assert stored == await call_tool(client, "lookup_entity", entity=run["items"][0]["entity"])

        put_correction(caller, stored["entity"], "name", "Quillmoor").raise_for_status()
        [change] = (await call_tool(client, "list_changes", subject="company", field="name"))["changes"]
        assert (change["old_value"], change["new_value"]) == (company.name, "Quillmoor")

        caller.enrich_one({"name": namesakes[0].name}, fields=["domain"])
        [review] = (await call_tool(client, "list_reviews", subject="company"))["reviews"]
        assert {it["values"]["domain"] for it in review["candidates"]} == {it.domain for it in namesakes}

        sandbox.hold("explorium")
        longer = request | {"items": build_domain_rows(others)}
        open_run = await call_tool(client, "enrich_items", **longer, max_cost_usd="5", wait_s=0)
        assert "items" not in open_run
        sandbox.release()
        first = await call_tool(client, "get_run", run_id=open_run["run_id"], wait_s=50)
        second = await call_tool(client, "get_run", run_id=open_run["run_id"], cursor=first["next_cursor"])
        assert (len(first["items"]), len(second["items"]), second["next_cursor"]) == (20, 5, None)

    run_session(caller, scenario)
