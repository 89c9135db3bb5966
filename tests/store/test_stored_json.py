import json

import pytest
from pydantic import ValidationError

from enrich.rules.facts.entity_state import EntityState, Fact
from store.database import to_json_parameter
from store.entities.facts import ENTITY_STATE

STORED = EntityState({"name": Fact("Orvane", "exa.resolve", 5.0)}, {"identity": 5.0}, opted_out=True)


def test_a_stored_value_loads_unchanged_without_the_added_keys():
    document = json.loads(to_json_parameter(STORED))
    del document["ambiguous_at"]
    assert ENTITY_STATE.validate_json(json.dumps(document)) == STORED


@pytest.mark.parametrize("key", ["opted_out", "origin"], ids=["top level", "nested"])
def test_a_renamed_key_is_reported_as_missing_and_unknown(key):
    with pytest.raises(ValidationError) as raised:
        ENTITY_STATE.validate_json(to_json_parameter(STORED).replace(key, "renamed"))
    assert {error["loc"][-1] for error in raised.value.errors()} == {key, "renamed"}
