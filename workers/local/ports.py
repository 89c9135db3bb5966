"""Loopback ports."""

import secrets
import socket

LOOPBACK = "127.0.0.1"

# Below the ephemeral port range, so that no outgoing connection takes the port during a restart.
_PORTS = range(20_000, 32_768)


def is_port_free(port: int) -> bool:
    try:
        socket.create_server((LOOPBACK, port)).close()
    except OSError:
        return False
    return True


def find_free_port() -> int:
    """A loopback port that nothing listens on."""
    for _ in range(1000):
        if is_port_free(port := secrets.choice(_PORTS)):
            return port
    raise OSError(f"no port can be opened on {LOOPBACK}")
