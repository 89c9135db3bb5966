"""Enrich a company through Celery. Needs only `celery[redis]`.

ENRICH_REDIS_URL=... python send_task.py TENANT DOMAIN
"""

import json
import os
import sys

from celery import Celery

tenant, domain = sys.argv[1:]
url = os.environ["ENRICH_REDIS_URL"]
enrich = Celery(broker=url, backend=url)

request = {"items": [{"ref": "crm-17", "domain": domain}], "include_values": True}
result = enrich.send_task("company.enrich", queue="enrich", kwargs={"tenant": tenant, "request": request})

run = result.get(timeout=120)  # Or keep result.id, and read it later.
print(json.dumps(run["items"][0]["values"]))
