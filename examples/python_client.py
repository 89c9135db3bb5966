"""Enrich companies with `enrich-client`.

ENRICH_API_URL=... ENRICH_KEY=... python python_client.py DOMAIN...
"""

import json
import os
import sys

from enrich import Client

with Client(os.environ["ENRICH_API_URL"], os.environ["ENRICH_KEY"]) as client:
    run = client.company([{"domain": domain} for domain in sys.argv[1:]], max_cost_usd="1.00")
    for item in client.items(client.wait(run)):
        print(json.dumps(item.values))
