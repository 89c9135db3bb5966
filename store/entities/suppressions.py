"""The identities of erased people, as keyed hashes."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from itertools import batched
from typing import Annotated

from pydantic import Field
from sqlalchemy import Connection

from enrich.answers import Clues
from enrich.errors import EnrichError
from enrich.rules.identity.suppression import hash_identity_key, list_person_keys
from enrich.rules.tracking.events import find_mentioned_keys
from enrich.subjects import PEOPLE, Subject
from store.database import execute_sql
from store.tenants import Tenant

_LOCK = "hashtext('enrich.erasure ' || :tenant)"
_TEXTS_PER_QUERY = 2000
"""Parsing all of a long list between two statements could exceed the idle transaction timeout."""

Hex = Annotated[str, Field(pattern=r"^[0-9a-f]{64}$")]


@dataclass(frozen=True, slots=True)
class SuppressionList:
    key: Hex
    """Whoever holds the list can test a guessed identity against it."""
    digests: dict[str, list[Hex]]
    """By tenant."""


def check_suppressed(
    connection: Connection, tenant: Tenant, subject: Subject, inputs: Sequence[Clues]
) -> list[bool]:
    """Return, for each set of inputs, whether it is suppressed.

    The result is valid until the transaction ends.
    """
    if subject is not PEOPLE or not _has_any(connection, tenant.name):
        return [False] * len(inputs)
    keys = [list_person_keys(each) for each in inputs]
    found = filter_suppressed_keys(connection, tenant.name, {key for each in keys for key in each})
    return [not found.isdisjoint(each) for each in keys]


def filter_suppressed_keys(connection: Connection, tenant: str, identity_keys: Collection[str]) -> set[str]:
    if not _has_any(connection, tenant):
        return set()
    key = _get_hash_key(connection)
    by_digest = {hash_identity_key(key, each): each for each in identity_keys}
    sql = "SELECT digest FROM suppressions WHERE digest = ANY(:digests) AND tenant = :tenant"
    return {
        by_digest[each]
        for each in execute_sql(connection, sql, tenant=tenant, digests=list(by_digest)).scalars()
    }


def filter_mentioning(connection: Connection, tenant: str, texts: Iterable[str | None]) -> set[str]:
    """Return those of `texts` that contain an erased person's address or profile."""
    unchecked = {text for text in texts if text and ("@" in text or "/" in text)}
    if not (unchecked and _has_any(connection, tenant)):
        return set()
    found: set[str] = set()
    for chunk in batched(unchecked, _TEXTS_PER_QUERY, strict=False):
        keys = {text: find_mentioned_keys(text) for text in chunk}
        erased_keys = filter_suppressed_keys(connection, tenant, set().union(*keys.values()))
        found.update(text for text in chunk if not erased_keys.isdisjoint(keys[text]))
    return found


def list_tenants_with_suppressions(connection: Connection) -> list[str]:
    sql = "SELECT name FROM tenants WHERE EXISTS (SELECT FROM suppressions WHERE tenant = name) ORDER BY name"
    return list(execute_sql(connection, sql).scalars())


def acquire_shared_erasure_lock(connection: Connection, tenant: str) -> None:
    execute_sql(connection, f"SELECT pg_advisory_xact_lock_shared({_LOCK})", tenant=tenant)


def begin_erasure(connection: Connection, tenant: str) -> None:
    """Wait for the writes that have checked the list, and keep new ones waiting."""
    execute_sql(connection, f"SELECT pg_advisory_xact_lock({_LOCK})", tenant=tenant)


def add_identities(connection: Connection, tenant: str, identity_keys: Iterable[str]) -> None:
    key = _get_hash_key(connection)
    add_digests(connection, tenant, [hash_identity_key(key, each) for each in identity_keys])


def add_digests(connection: Connection, tenant: str, digests: Sequence[str]) -> None:
    sql = """
        INSERT INTO suppressions (tenant, digest) SELECT :tenant, unnest(CAST(:digests AS text[]))
        ON CONFLICT DO NOTHING
    """
    execute_sql(connection, sql, tenant=tenant, digests=list(digests))


def export_list(connection: Connection) -> SuppressionList:
    sql = "SELECT tenant, array_agg(digest ORDER BY digest) AS digests FROM suppressions GROUP BY tenant"
    return SuppressionList(
        _get_hash_key(connection).hex(), {row.tenant: row.digests for row in execute_sql(connection, sql)}
    )


def adopt_key(connection: Connection, key: bytes) -> None:
    """A new database takes the key of the list that it is given, unless it has erased someone already."""
    execute_sql(connection, "LOCK suppressions IN EXCLUSIVE MODE")
    sql = "UPDATE suppression_key SET key = :key WHERE key = :key OR NOT EXISTS (SELECT FROM suppressions)"
    if not execute_sql(connection, sql, key=key).rowcount:
        raise EnrichError(
            "invalid_request", "The list is another fleet's, and this one has a list of its own."
        )


def _get_hash_key(connection: Connection) -> bytes:
    return bytes(execute_sql(connection, "SELECT key FROM suppression_key").scalar_one())


def _has_any(connection: Connection, tenant: str) -> bool:
    acquire_shared_erasure_lock(connection, tenant)
    sql = "SELECT EXISTS (SELECT FROM suppressions WHERE tenant = :tenant)"
    return bool(execute_sql(connection, sql, tenant=tenant).scalar_one())
