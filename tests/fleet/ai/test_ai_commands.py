import csv
import json
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.stack import EntityPicker

DESCRIPTIONS = {
    "A maker that builds robots for large warehouses.": "robotics",
    "A maker that builds robots for small warehouses.": "robotics",
    "A bakery that bakes bread for local shops.": "food",
    "A bakery that bakes bread beside a factory.": "robotics",
}


@pytest.mark.slow
def test_a_trial_a_list_and_a_search_after_a_restore(deploy, tmp_path):
    deployment, list_file, backup_file = deploy(only=()), tmp_path / "list.csv", tmp_path / "backup"
    picker = EntityPicker(deployment.sandbox)

    def run_enrich(*arguments):
        command = [Path(sys.executable).with_name("enrich"), *arguments]
        environment = deployment.env | {"HOME": str(Path.home())}
        result = subprocess.run(command, env=environment, capture_output=True, text=True)
        assert result.returncode == 0, result.stderr
        return result.stdout

    rows = [f"{picker.pick_company(description=text).domain},{label}" for text, label in DESCRIPTIONS.items()]
    list_file.write_text("\n".join(["domain,Answer", *rows]))
    labels = ("--label", "robotics=Builds robots", "--label", "food=Bakes bread")
    run_enrich("ai-fields", "set", "sector", "--kind", "label", "--inputs", "description", *labels)
    run_enrich("ai-fields", "set", "profile", "--kind", "embedding", "--inputs", "description")
    output = run_enrich("ai-fields", "try", "sector", "-f", list_file, "--expected", "Answer")
    assert "Accuracy: 75% (3 of 4)." in output

    output = run_enrich("company", "-f", list_file, "--fields", "ai.sector,ai.profile", "--format", "csv")
    results = list(csv.DictReader(output.splitlines()))
    assert [row["enriched_ai.sector"] for row in results] == ["robotics", "robotics", "food", "food"]
    assert len(deployment.sandbox.requests("ai", "chat")) == len(DESCRIPTIONS)

    run_enrich("backup", backup_file)
    run_enrich("restore", backup_file, "--yes")
    first, second = (row["enriched_entity"] for row in results[:2])
    similar = json.loads(run_enrich("similar", first, "--field", "ai.profile", "--json"))
    assert similar["items"][0]["entity"] == second
    indexes = deployment.create_caller().run_sql(
        "SELECT 1 FROM pg_indexes WHERE starts_with(indexname, 'ai_similar')"
    )
    assert len(indexes) == 1
