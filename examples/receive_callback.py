"""Receive the end of a run at its `callback_url`. Needs `standardwebhooks`.

ENRICH_WEBHOOK_SECRET=$(enrich webhook-secret --tenant TENANT) python receive_callback.py PORT
"""

import os
import sys
from http.server import BaseHTTPRequestHandler, HTTPServer

from standardwebhooks import Webhook, WebhookVerificationError

MAX_BYTES = 31 * 1024

webhook = Webhook(os.environ["ENRICH_WEBHOOK_SECRET"])
seen = set()  # A callback can come twice. In a real service, keep these ids in its database.


class Receiver(BaseHTTPRequestHandler):
    def do_POST(self):
        try:
            body = self.rfile.read(min(abs(int(self.headers.get("Content-Length", 0))), MAX_BYTES))
            run = webhook.verify(body, dict(self.headers))  # The bytes as they came, before any parsing.
        except WebhookVerificationError, ValueError:
            self.send_error(401)
            return
        if run["id"] not in seen:
            seen.add(run["id"])
            print(run["id"], run["state"], run["cost_usd"], flush=True)
        self.send_response(204)
        self.end_headers()


HTTPServer(("127.0.0.1", int(sys.argv[1])), Receiver).serve_forever()
