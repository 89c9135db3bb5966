"""Calling one method of an endpoint against a mock vendor with scripted replies."""

import asyncio

from providers.mock_server import serve_samples
from providers.vendor_client import VendorClient


def call_endpoint(kind, method, *script, args=()):
    """Give the method's result, and the requests that it sent."""

    async def run_scenario():
        async with serve_samples(*script) as vendor, VendorClient() as http:
            return await getattr(vendor.create_endpoint(kind), method)(http, *args), vendor.requests

    return asyncio.run(run_scenario())
