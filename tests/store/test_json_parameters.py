"""JSON parameters must stay aligned with their rows, or a result would be stored for another entity."""

import pytest

from enrich.answers import Candidate
from enrich.rules.waterfall.lookup_cache import LookupResult
from store.billing import lookup_cache
from store.database import build_json_lines_sql, execute_sql, to_json_lines

EDGE_CASE_VALUES = ["two\nlines\r\n", "\u2028\u0085", "\\n \\", '"{a,b}"', ":key %s", "null", "", "株式会社"]


@pytest.mark.parametrize("documents", [[], [None], [{}], [None, {"a": 1}, None], EDGE_CASE_VALUES])
def test_each_document_keeps_its_place(deployment, documents):
    sql = f"""
        SELECT document FROM ROWS FROM (generate_series(1, :count),
            {build_json_lines_sql("lines")}) row(place, document)
        ORDER BY place
    """
    rows = deployment.runtime.db.transact(
        lambda connection: execute_sql(
            connection, sql, count=len(documents), lines=to_json_lines(documents)
        ).all()
    )
    assert [row.document for row in rows] == documents


def test_each_cached_result_is_found_under_its_own_key(caller, deployment):
    db, tenant = deployment.runtime.db, caller.tenant.name
    candidates_by_key = {
        f"{tenant}-{-at}": (Candidate({"name": text}),) * at for at, text in enumerate(EDGE_CASE_VALUES)
    }
    db.transact(
        lookup_cache.save_secondary_entries,
        tenant,
        {key: (LookupResult(it, 1), None) for key, it in candidates_by_key.items()},
        60,
    )
    found = db.transact(lookup_cache.load_entries, candidates_by_key)
    assert {key: entry.result.candidates for key, entry in found.items()} == candidates_by_key
