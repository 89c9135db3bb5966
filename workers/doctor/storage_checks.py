"""Checks of Postgres, Redis and the media store."""

import secrets
from collections.abc import Iterator

from redis import RedisError, ResponseError

from config import SettingsError
from store import schema
from store.database import CONNECTION_ERRORS
from store.runs import backlog
from tasks.runtime import Runtime
from workers.doctor.check_result import CheckResult, report_fault, report_ok, report_warning

_USAGE_WARNING_RATIO = 0.8


def check_postgres(runtime: Runtime) -> Iterator[CheckResult]:
    try:
        used, allowed = runtime.db.transact(backlog.get_connection_usage)
    except CONNECTION_ERRORS as error:
        cause = str(getattr(error, "orig", error)).strip().partition("\n")[0]
        remedy = "Start it, or correct ENRICH_DATABASE_URL. What depends on it was not checked."
        yield report_fault("postgres", f"It cannot be reached: {cause}", remedy)
        return
    usage = f"{used} of {allowed} connections are in use."
    if used >= _USAGE_WARNING_RATIO * allowed:
        yield report_warning("postgres", usage, "Raise max_connections, or run fewer worker processes.")
    else:
        yield report_ok("postgres", usage)
    yield _check_schema(runtime.db.transact(schema.get_schema_version))


def _check_schema(version: str | None) -> CheckResult:
    if version is None:
        return report_warning("schema", "The database is empty.", "Run `enrich migrate`.")
    if version == schema.LATEST:
        return report_ok("schema", f"Version {version} is the latest.")
    remedy = "Run `enrich migrate`." if version < schema.LATEST else "Upgrade this Enrich."
    return report_fault(
        "schema", f"It is at version {version}, and this Enrich needs {schema.LATEST}.", remedy
    )


def check_redis(runtime: Runtime) -> Iterator[CheckResult]:
    try:
        runtime.redis.ping()
    except RedisError as error:
        remedy = "Start it, or correct ENRICH_REDIS_URL. What depends on it was not checked."
        yield report_fault("redis", f"It cannot be reached: {error}", remedy)
        return
    yield report_ok("redis", "It answers.")
    yield _check_eviction(runtime)


def _check_eviction(runtime: Runtime) -> CheckResult:
    remedy = "Set `maxmemory-policy noeviction` on the server."
    try:
        memory = runtime.redis.info("memory")
    except ResponseError:
        memory = {}
    policy, limit = memory.get("maxmemory_policy"), memory.get("maxmemory")
    if policy is None:
        return report_warning("eviction", "Redis does not tell its eviction policy.", remedy)
    if policy != "noeviction":
        detail = f"With {policy}, a full Redis drops callers' messages or the vendors' rate counts."
        return (report_fault if limit else report_warning)("eviction", detail, remedy)
    if limit and memory["used_memory"] >= _USAGE_WARNING_RATIO * limit:
        return report_warning(
            "eviction", "Redis is nearly full, and will refuse messages.", "Raise `maxmemory`."
        )
    return report_ok("eviction", "The policy is noeviction.")


def check_media(runtime: Runtime) -> Iterator[CheckResult]:
    remedy = "Point ENRICH_MEDIA_URL at a directory or bucket that this user may write, read and delete in."
    probe = secrets.token_bytes(16)
    try:
        path = runtime.media.save_file("doctor", probe, "png")
        read_back = runtime.media.read_file(path)
        runtime.media.delete_file(path)
    except SettingsError as error:
        yield report_fault("media", str(error), remedy)
    except (
        Exception
    ) as error:  # Each object store has its own exception types, whose messages can contain a key.
        cause = getattr(error, "strerror", None) or type(error).__name__
        yield report_fault("media", f"A test file could not be kept: {cause}.", remedy)
    else:
        if read_back == probe:
            yield report_ok("media", "A test file was written, read and deleted.")
        else:
            yield report_fault("media", "A test file was written and could not be read.", remedy)
