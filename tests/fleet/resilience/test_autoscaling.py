"""The Procfile's worker starts pool processes on demand, and stops them when it is idle."""

import psutil
import pytest

from tests.support.stack import wait_until


@pytest.mark.slow
def test_the_pool_grows_with_a_backfill_and_shrinks_after_it(deploy):
    own_deployment = deploy(ENRICH_WORKER_PROCESSES="5", AUTOSCALE_KEEPALIVE="0.7")
    caller, worker = own_deployment.create_caller(), psutil.Process(own_deployment.fleet.pids["worker"])
    rows = [{"domain": f"d{index}.example"} for index in range(500)]
    for batch_rows in (rows, [{"domain": f"other-{row['domain']}"} for row in rows]):
        own_deployment.sandbox.hold("explorium")
        run_id = caller.start(batch_rows, max_cost_usd="400")
        own_deployment.sandbox.wait_for("explorium", held=10)
        assert len(worker.children()) >= 5
        own_deployment.sandbox.release()
        run = caller.wait(run_id)
        assert (run["state"], run["uncertain_usd"]) == ("completed", "0.00")
        wait_until(lambda: len(worker.children()) <= 3)
    assert '"level": "error"' not in own_deployment.log.read_text()
