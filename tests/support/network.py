"""Loopback TLS and TCP helpers."""

import asyncio
import ssl
import threading
from contextlib import suppress
from urllib.parse import urlsplit

import trustme


def create_trusted_server_context(monkeypatch, directory, host="127.0.0.1"):
    """Return a server context for `host`, and point `SSL_CERT_FILE` at its authority."""
    authority, context = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert(host).configure_cert(context)
    authority.cert_pem.write_to_path(directory / "ca.pem")
    monkeypatch.setenv("SSL_CERT_FILE", str(directory / "ca.pem"))
    return context


class TcpRelay:
    """Forwards to the port of `url`, and can terminate TLS. It discards all data while `is_hanging`."""

    def __init__(self, url, tls=None):
        self.is_hanging = False
        self._target_port, self._loop = urlsplit(url).port, asyncio.new_event_loop()
        self._server = self._loop.run_until_complete(
            asyncio.start_server(self._relay_connection, "127.0.0.1", 0, ssl=tls)
        )
        self.url = url.replace(f":{self._target_port}/", f":{self._server.sockets[0].getsockname()[1]}/")
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()

    def close(self):
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._server.close()
        self._server.abort_clients()
        self._loop.run_until_complete(
            asyncio.wait([self._loop.create_task(asyncio.sleep(0)), *asyncio.all_tasks(self._loop)])
        )
        self._loop.close()

    async def _relay_connection(self, reader, writer):
        target_reader, target_writer = await asyncio.open_connection("127.0.0.1", self._target_port)
        await asyncio.gather(
            self._copy_stream(reader, target_writer), self._copy_stream(target_reader, writer)
        )

    async def _copy_stream(self, reader, writer):
        with suppress(OSError):
            while data := await reader.read(65536):
                if not self.is_hanging:
                    writer.write(data)
        writer.close()
