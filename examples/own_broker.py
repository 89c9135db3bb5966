"""Enrich a company from a Celery app that has a broker of its own.

CELERY_BROKER_URL=... ENRICH_REDIS_URL=... python own_broker.py TENANT DOMAIN
"""

import json
import os
import sys

from celery import Celery

app = Celery("crm")  # Yours, on any broker.

# CELERY_BROKER_URL and CELERY_RESULT_BACKEND outrank an app's own `broker` and `backend`,
# so the connection and the backend are given outright.
url = os.environ["ENRICH_REDIS_URL"]
enrich = Celery("enrich", set_as_current=False)
enrich.backend_cls = url


def start_enrichment(tenant: str, domain: str) -> str:
    request = {"items": [{"domain": domain}], "include_values": True}
    with enrich.connection_for_write(url) as connection:
        arguments = {"tenant": tenant, "request": request}
        return enrich.send_task("company.enrich", queue="enrich", kwargs=arguments, connection=connection).id


if __name__ == "__main__":
    task_id = start_enrichment(*sys.argv[1:])
    run = enrich.AsyncResult(task_id).get(timeout=120)
    print(json.dumps(run["items"][0]["values"]))
