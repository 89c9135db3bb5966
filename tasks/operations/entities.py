"""Reading what is stored about an entity. It costs nothing and writes nothing."""

import re
import time
from datetime import UTC, datetime

from enrich.contract import REQUESTS
from enrich.errors import EnrichError
from enrich.models.entities import Entity, Tier
from enrich.rules.facts.entity_state import EntityState
from enrich.rules.identity.acceptance import can_show_stored_facts
from enrich.rules.identity.request_parsing import read_item
from enrich.rules.identity.resolution import Identity, InvalidIdentity
from enrich.rules.waterfall.lookup_cache import build_entity_ref
from enrich.subjects import SUBJECTS, Subject, SubjectName
from store import tier_windows
from store.ai.values import load_entity_values
from store.entities import facts
from tasks.ai.reading import get_ai_facts
from tasks.database_runtime import DatabaseRuntime
from tasks.operations.authorization import Principal
from tasks.run_queries import link_images

_REF = re.compile(r"(\w{3})_[0-9a-f]{20}")
_NOT_FOUND = "There is no such entity."
_BY_PREFIX = {subject.ref_prefix: subject for subject in SUBJECTS.values()}


def parse_subject(ref: str) -> Subject | None:
    """Return the subject of `ref`, or None if it is not an entity ref."""
    match = _REF.fullmatch(ref)
    return _BY_PREFIX.get(match[1]) if match else None


def get_entity(runtime: DatabaseRuntime, principal: Principal, ref: str) -> Entity:
    tenant, subject = principal.require("runs:read"), parse_subject(ref)
    found = runtime.db.transact(facts.find_entity, tenant, ref) if subject else None
    if not (subject and found):
        raise EnrichError("not_found", _NOT_FOUND)
    return _build_entity(runtime, tenant.name, subject, *found)


def look_up_entity(
    runtime: DatabaseRuntime, principal: Principal, subject_name: SubjectName, item: object
) -> Entity:
    tenant, subject = principal.require("runs:read"), SUBJECTS[subject_name]
    identity = parse_identity(subject, item)
    found = runtime.db.transact(
        facts.find_entity, tenant, build_entity_ref(tenant.salt, subject, identity.key)
    )
    if not found or not can_show_stored_facts(subject, identity.clues, found[1]):
        raise EnrichError("not_found", _NOT_FOUND)
    return _build_entity(runtime, tenant.name, subject, *found)


def parse_identity(subject: Subject, raw_item: object) -> Identity:
    try:
        return read_item(REQUESTS[subject.name], raw_item)[0]
    except InvalidIdentity as error:
        raise EnrichError("invalid_request", str(error)) from None


def _build_entity(
    runtime: DatabaseRuntime, tenant: str, subject: Subject, entity: str, state: EntityState
) -> Entity:
    shown = {
        name: state.facts[name] for name in subject.fields if name in state.facts and not state.opted_out
    }
    shown |= get_ai_facts(state, runtime.db.autocommit(load_entity_values, [entity])[entity])
    values = {name: fact.value for name, fact in shown.items()}
    link_images(runtime.settings, values)
    windows_s = runtime.db.transact(tier_windows.get_windows_s, tenant, runtime.settings.tier_windows_s)
    now = time.time()
    return Entity(
        entity=entity,
        subject=subject.name,
        values=values,
        sources={name: fact.source for name, fact in shown.items()},
        freshness={
            tier: Tier(
                state="current" if now - at < windows_s[tier] else "stale",
                verified_at=datetime.fromtimestamp(at, UTC),
            )
            for tier, at in state.stamps.items()
        },
        opted_out=state.opted_out,
    )
