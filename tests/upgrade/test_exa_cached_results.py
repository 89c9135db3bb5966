"""The upgrade removes what made version 0.1.0's cached Exa results match the wrong company."""

import json

from enrich.rules.identity.acceptance import evaluate_candidates
from enrich.subjects import COMPANY
from store import schema
from store.billing import lookup_cache
from store.database import execute_sql

IDENTIFIERS = {"domain": "zeta-labs.example", "linkedin_url": "https://www.linkedin.com/company/zeta"}


def build_candidate(vendor_id, **values):
    return {
        "values": {"name": "Zeta Holding", **IDENTIFIERS, **values},
        "clues": IDENTIFIERS,
        "names": ["Zeta Holding", "Alpha Robotics", "zeta labs"],
        "vendor_id": vendor_id,
        "echoed": False,
        "flaw": None,
    }


RELEASED_RESULTS = {
    "company": [build_candidate("exa:1", employee_range="11-50")],
    "showcase": [build_candidate("exa:2")],
    "other_vendor": [build_candidate("explorium:3")],
    "empty": [],
}


def migrate_released_results(connection):
    execute_sql(connection, "DROP SCHEMA public CASCADE; CREATE SCHEMA public")
    schema.upgrade_schema(connection, "0007")
    sql = """
        INSERT INTO answers (key, tenant, version, candidates, fetched_at)
        VALUES (:key, 'acme', 1, CAST(:candidates AS json), now())
    """
    for key, candidates in RELEASED_RESULTS.items():
        execute_sql(connection, sql, key=key, candidates=json.dumps(candidates))
    schema.upgrade_schema(connection)
    return {
        key: entry.result for key, entry in lookup_cache.load_entries(connection, RELEASED_RESULTS).items()
    }


def test_subsidiary_aliases_and_possible_showcase_pages_are_removed(deploy):
    results = deploy(only=()).runtime.db.transact(migrate_released_results)
    outcomes = [
        evaluate_candidates(COMPANY, {"name": name}, results["company"].candidates).outcome
        for name in ("Zeta Holding", "Alpha Robotics", "Zeta Labs")
    ]
    assert outcomes == ["accepted", "rejected", "accepted"]
    assert (results["showcase"], results["empty"].candidates) == (None, ())
    assert "Alpha Robotics" in results["other_vendor"].candidates[0].names
