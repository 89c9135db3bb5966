"""Network settings that have standard names: certificate authorities, the vendor proxy and `rediss://`."""

import os
import ssl
from functools import cache
from urllib.parse import parse_qsl, quote, urlencode, urlsplit

lazy import certifi

_CERTIFICATE_MODES = ("required", "optional", "none")


def load_tls_context() -> ssl.SSLContext:
    """Trust `SSL_CERT_FILE`, else `SSL_CERT_DIR`, else certifi's bundle."""
    return _create_tls_context(os.environ.get("SSL_CERT_FILE"), os.environ.get("SSL_CERT_DIR"))


@cache
def _create_tls_context(file: str | None, directories: str | None) -> ssl.SSLContext:
    if directories and not file:
        if not any(map(os.path.isdir, directories.split(os.pathsep))):
            raise ValueError(f"SSL_CERT_DIR: {directories} is not a directory")
        return ssl.create_default_context(capath=directories)
    try:
        return ssl.create_default_context(cafile=file or certifi.where())
    except OSError as error:
        raise ValueError(f"SSL_CERT_FILE: cannot load certificates from {file}: {error}") from None


def get_https_proxy() -> str | None:
    """Return the URL in `https_proxy` or `HTTPS_PROXY`. As in curl, the scheme defaults to http."""
    if not (url := os.environ.get("https_proxy", os.environ.get("HTTPS_PROXY"))):
        return None
    try:
        return validate_proxy_url(url if "://" in url else f"http://{url}")
    except ValueError as error:
        raise ValueError(f"HTTPS_PROXY: {error}") from None


def validate_proxy_url(url: str) -> str:
    """The error never repeats `url`, which may contain a password."""
    try:
        parts = urlsplit(url)
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0:
            return url
    except ValueError:
        pass
    raise ValueError("expected http://[USER:PASSWORD@]HOST:PORT, or the same with https://")


def normalize_redis_url(url: str) -> str:
    """Give a `rediss://` URL an `ssl_cert_reqs` that redis-py, Kombu and Celery all read the same way.

    Without a recognised value, Kombu skips verification, and Celery's result backend raises.
    """
    if not url.startswith("rediss://"):
        return url
    address, _, query = url.partition("?")
    options = dict(parse_qsl(query))
    mode = options.get("ssl_cert_reqs", "required").lower().removeprefix("cert_")
    if mode not in _CERTIFICATE_MODES:
        raise ValueError(f"ssl_cert_reqs must be one of {', '.join(_CERTIFICATE_MODES)}")
    return f"{address}?{urlencode(options | {'ssl_cert_reqs': mode}, safe='/', quote_via=quote)}"
