"""The environment of the fleet's processes.

They run in the directory that holds our packages, because Celery and uvicorn import from their working
directory first and a user's `config.py` would shadow ours. So paths in settings are made absolute here.
"""

import os
import re
import secrets
import sysconfig
from collections.abc import Mapping
from pathlib import Path
from urllib.parse import quote, unquote

from config.settings import Settings
from workers.local.errors import wrap_os_errors
from workers.local.files import acquire_lock, make_private_directory, write_private_file

_CERTIFICATE_VARIABLES = ("SSL_CERT_FILE", "SSL_CERT_DIR")
_FILE_OPTION = re.compile(
    r"([?&](?:sslrootcert|sslcert|sslkey|sslcrl|passfile|ssl_ca_certs|ssl_certfile|ssl_keyfile)=)"
    r"(?!system(?:&|$))([^&]+)"
)


def build_fleet_environment(settings: Settings, extra: Mapping[str, str]) -> dict[str, str]:
    """This process's environment, overridden by every setting and then by `extra`."""
    # Celery prefers CELERY_BROKER_URL and its like, meant for the user's own app, to an app's settings.
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("CELERY_")}
    values = _make_settings_absolute(settings).model_dump(mode="json")
    return {
        **inherited,
        **{
            name: _make_paths_absolute(inherited[name])
            for name in _CERTIFICATE_VARIABLES
            if inherited.get(name)
        },
        **{f"ENRICH_{name.upper()}": _format_value(value) for name, value in values.items()},
        "PATH": os.pathsep.join([sysconfig.get_path("scripts"), *os.get_exec_path()]),
        "PYTHONUNBUFFERED": "1",
        **extra,
    }


def _format_value(value: object) -> str:
    if value == []:
        return ","  # An empty variable would count as unset.
    if isinstance(value, list):
        return ",".join(map(str, value))
    return "" if value is None else str(value)


def _make_settings_absolute(settings: Settings) -> Settings:
    return settings.model_copy(
        update={
            "media_url": settings.media_url and _make_location_absolute(settings.media_url),
            "database_url": settings.database_url and _make_file_options_absolute(settings.database_url),
            "redis_url": settings.redis_url and _make_file_options_absolute(settings.redis_url),
        }
    )


def _make_paths_absolute(paths: str) -> str:
    return os.pathsep.join(str(Path(path).absolute()) for path in paths.split(os.pathsep))


def _make_location_absolute(url: str) -> str:
    path = re.sub(r"^(file|local):(//)?", "", url)
    return url if "://" in path else str(Path(path).expanduser().absolute())


def _make_file_options_absolute(url: str) -> str:
    return _FILE_OPTION.sub(lambda option: option[1] + quote(str(Path(unquote(option[2])).absolute())), url)


def get_flower_login(settings: Settings) -> str:
    """`user:password`: ENRICH_FLOWER_AUTH, or else a random one that is made once and kept in the home."""
    if settings.flower_auth:
        return settings.flower_auth
    path = settings.home / "flower-login"
    with wrap_os_errors(f"Cannot keep Flower's login in {path} (ENRICH_FLOWER_AUTH sets one instead)"):
        make_private_directory(settings.home)
        with acquire_lock(path.with_suffix(".lock")):
            if not path.exists() or not path.read_text().strip():
                write_private_file(path, f"enrich:{secrets.token_urlsafe(18)}\n")
            return path.read_text().strip()
