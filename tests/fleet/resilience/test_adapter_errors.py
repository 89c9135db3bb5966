"""An adapter's exception is `unknown` only if a request was sent before it."""

from unittest.mock import patch

import pytest

from enrich.money import parse_usd
from store.runs import batches
from tasks.pipeline import canvas, stages
from tests.support.stack import EntityPicker, build_domain_rows, list_outcomes

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(
    ("target", "expected_outcome", "expected_cost"),
    [
        ("providers.vendors.exa._build_search", "unavailable", 0),
        ("providers.vendors.exa._parse_candidate", "unknown", 7000),
    ],
    ids=["before sending", "after sending"],
)
def test_an_adapter_error_is_charged_only_after_sending(deploy, target, expected_outcome, expected_cost):
    own_deployment = deploy(only=("web",))
    caller, rows = (
        own_deployment.create_caller(),
        build_domain_rows(EntityPicker(own_deployment.sandbox).pick_companies(1)),
    )
    run_id = caller.start(rows, fields=["founded_year"], order=["exa.firmographics"])
    [(batch_id,)] = caller.run_sql("SELECT id FROM batches")
    with patch(target, side_effect=KeyError("name")):
        for stage in stages.STAGES:
            canvas.execute_stage(
                own_deployment.runtime,
                own_deployment.runtime.db.transact(batches.claim_batch, batch_id, stage),
                stage,
            )
    [item] = caller.list_items(run_id)
    assert list_outcomes(item) == [("exa.firmographics", expected_outcome)]
    assert parse_usd(item["cost_usd"]) == own_deployment.sandbox.bill().micros == expected_cost
