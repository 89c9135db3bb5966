"""A loopback server that records the callbacks that it receives."""

import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


def serve_receivers():
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["content-length"]))
            self.server.received.append((dict(self.headers), body))
            self.send_response(self.server.statuses.pop(0) if self.server.statuses else 204)
            self.send_header("content-length", "0")
            for name, value in self.server.response_headers.items():
                self.send_header(name, value)
            self.end_headers()

        def log_message(self, *_):
            pass

    servers = []

    def listen(host="127.0.0.1", statuses=(), headers=None):
        server = ThreadingHTTPServer((host, 0), Handler)
        server.response_headers = headers or {}
        server.received, server.statuses, server.url = (
            [],
            list(statuses),
            f"http://{host}:{server.server_port}/hook",
        )
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        servers.append(server)
        return server

    yield listen
    for server in servers:
        server.shutdown()
        server.server_close()
