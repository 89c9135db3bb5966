import hashlib

import httpx
import pytest

FIELDS = ["industry", "logo"]


def test_a_logo_is_stored_by_content_and_served_by_the_web_process(deployment, caller, picker):
    url = caller.enrich_one({"domain": picker.pick_company().domain}, fields=FIELDS)["values"]["logo"]
    assert url.startswith(f"{deployment.runtime.settings.public_url}/media/")
    response = httpx.get(url, trust_env=False)
    assert (response.status_code, response.headers["content-type"]) == (200, "image/png")
    assert url.endswith(f"/{hashlib.sha256(response.content).hexdigest()}.png")
    assert caller.http.get(url).content == response.content
    assert httpx.get(url.replace(".png", "0.png"), trust_env=False).status_code == 404


@pytest.mark.parametrize(
    ("fault", "reason"),
    [("not_found", "image_http_404"), ("svg", "image_not_raster"), ("image_bomb", "image_too_many_pixels")],
)
def test_a_failed_logo_fails_alone_and_is_rehosted_later_from_the_cache(
    caller, picker, sandbox, fault, reason
):
    row = {"domain": picker.pick_company().domain}
    sandbox.fault("media", fault)
    item = caller.enrich_one(row, fields=FIELDS)
    assert (item["field_states"], item["reasons"]) == (
        {"industry": "filled", "logo": "failed"},
        {"logo": reason},
    )
    assert "logo" not in item["values"]
    sandbox.clear_faults()
    again = caller.enrich_one(row, fields=FIELDS)
    assert (again["field_states"]["logo"], again["cost_usd"]) == ("filled", "0.00")


def test_a_logo_that_was_not_requested_is_not_fetched(caller, picker, sandbox):
    caller.enrich_one({"domain": picker.pick_company().domain})
    assert sandbox.requests("media") == []
