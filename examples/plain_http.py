"""Enrich a company over HTTP, with nothing installed.

ENRICH_API_URL=... ENRICH_KEY=... python plain_http.py DOMAIN
"""

import json
import os
import sys
import uuid
from urllib.request import Request, urlopen


def call(path, body=None, headers=()):
    headers = {"Authorization": f"Bearer {os.environ['ENRICH_KEY']}", **dict(headers)}
    request = Request(os.environ["ENRICH_API_URL"] + path, body and json.dumps(body).encode(), headers)
    with urlopen(request, timeout=90) as response:
        return json.load(response)


# If the response is lost, resend the same key: it returns the same run.
headers = {"Content-Type": "application/json", "Idempotency-Key": str(uuid.uuid4())}
run = call("/v1/company/runs", {"items": [{"domain": sys.argv[1]}], "max_cost_usd": "1.00"}, headers)
while run["ended_at"] is None:
    run = call(f"/v1/runs/{run['id']}?wait=30")

for item in call(f"/v1/runs/{run['id']}/items")["items"]:
    print(json.dumps(item["values"]))
