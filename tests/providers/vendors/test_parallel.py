import pytest

from enrich.answers import Candidate
from providers.base import Job, JobStatus, Reply
from providers.conformance import JOB_TOKEN, Sample, exchange
from providers.mock_server import API_KEY
from providers.vendors.parallel import TaskRun
from tests.support.vendors.scripted import call_endpoint
from tests.support.vendors.vendor_samples import (
    DOMAIN,
    NAME,
    PAGE,
    RUN_ID,
    build_parallel_basis,
    build_parallel_run,
    build_parallel_script,
    fetch_scripted_reply,
)

BY_NAME = {"name": NAME, "country": "US"}
BOTH = {"domain": DOMAIN, "linkedin_url": PAGE}
SITE = f"https://{DOMAIN}/"
ARTICLE = "https://trade-news.example/kilns"


def get_candidate(*basis, lookup=BY_NAME, domain=DOMAIN, page=None):
    reply = fetch_scripted_reply(TaskRun, lookup, *build_parallel_script(domain, page, list(basis)))
    assert reply.cost == 5000
    return reply.candidates[0]


def poll_job(*script):
    return call_endpoint(TaskRun, "poll", *script, args=[Job(JOB_TOKEN, [BY_NAME], RUN_ID)])[0]


@pytest.mark.parametrize(
    ("lookup", "sent"),
    [(BY_NAME, {"company_name": NAME, "country": "United States"}), ({"domain": DOMAIN}, {"domain": DOMAIN})],
)
def test_exact_requests(lookup, sent):
    _, requests = exchange(TaskRun, [lookup], *build_parallel_script())
    assert [(r.method, r.path, r.query, r.headers["x-api-key"]) for r in requests] == [
        ("POST", "/v1/tasks/runs", {}, API_KEY),
        ("GET", f"/v1/tasks/runs/{RUN_ID}", {}, API_KEY),
        ("GET", f"/v1/tasks/runs/{RUN_ID}/result", {"timeout": "1"}, API_KEY),
    ]
    task = requests[0].json
    for field in task["task_spec"]["output_schema"]["json_schema"]["properties"].values():
        assert "Null if unknown" in field.pop("description")
    schema = {
        "type": "object",
        "properties": {field: {"type": ["string", "null"]} for field in BOTH},
        "required": ["domain", "linkedin_url"],
        "additionalProperties": False,
    }
    assert task == {
        "processor": "lite",
        "input": sent,
        "task_spec": {"output_schema": {"type": "json", "json_schema": schema}},
        "metadata": {"job": JOB_TOKEN},
    }


def test_a_result_to_a_name_carries_that_name_and_country():
    expected = Candidate(values=BOTH | {"country": "US"}, clues=BOTH, names=(NAME,))
    assert fetch_scripted_reply(TaskRun, BY_NAME, *build_parallel_script()) == Reply((expected,), 5000)


def test_a_result_to_a_domain_needs_no_name():
    found = get_candidate(build_parallel_basis("domain", SITE, title=None), lookup={"domain": DOMAIN})
    assert found == Candidate(values={"domain": DOMAIN}, clues={"domain": DOMAIN})


def test_only_the_identifier_that_passes_is_kept():
    basis = build_parallel_basis("domain", SITE, "medium"), build_parallel_basis("linkedin_url", PAGE, "low")
    assert get_candidate(*basis, page=PAGE).clues == {"domain": DOMAIN}


@pytest.mark.parametrize(
    ("basis", "flaw"),
    [
        (build_parallel_basis("domain", SITE, "low"), "low_confidence"),
        (build_parallel_basis("domain", SITE, None), "low_confidence"),
        (build_parallel_basis("linkedin_url", SITE), "low_confidence"),
        ({"field": "domain", "confidence": "high", "citations": None}, "uncited"),
        (build_parallel_basis("domain", ARTICLE), "uncited"),
        (build_parallel_basis("domain", ARTICLE, excerpts=[f"See not{DOMAIN} or {DOMAIN}.au"]), "uncited"),
        (build_parallel_basis("domain", ARTICLE, excerpts=[f"Visit www.{DOMAIN}."]), None),
        (build_parallel_basis("domain", f"https://blog.{DOMAIN}/post"), None),
        (build_parallel_basis("domain", SITE, title="Welcome"), "name_not_cited"),
    ],
)
def test_a_value_needs_confidence_and_a_citation(basis, flaw):
    found = get_candidate(basis)
    assert (found.flaw, bool(found.values)) == (flaw, flaw is None)


@pytest.mark.parametrize(
    ("name", "title", "cited"),
    [
        ("Brindlewick Kilns, Inc.", "BRINDLEWICK KILNS | Home", True),
        ("The Brindlewick GmbH", "Brindlewick's story", True),
        ("Müller & Thole", "Mueller & Thole", True),
        ("Ash & Thole", "About Ash and Thole", True),
        ("株式会社山窯", "山窯について", True),
        ("Brindle", "Brindlewick Kilns", False),
        ("Brindlewick Kilns", "Brindlewick Kites", False),
        ("Печь", "Печьстрой", False),
        ("Kiln (.*)", "Anything", False),
    ],
)
def test_the_name_must_be_cited_in_whole_words(name, title, cited):
    found = get_candidate(build_parallel_basis("domain", SITE, title=title), lookup={"name": name})
    assert found.flaw == (None if cited else "name_not_cited")


@pytest.mark.parametrize("domain", ["N/A", PAGE, 7])
def test_filler_and_directories_are_no_domain(domain):
    assert get_candidate(build_parallel_basis("domain", SITE), domain=domain) == Candidate(
        flaw="invalid_value"
    )


def test_a_null_result_is_a_paid_miss():
    assert fetch_scripted_reply(TaskRun, BY_NAME, *build_parallel_script(None, None, [])) == Reply(cost=5000)


@pytest.mark.parametrize("status", ["failed", "cancelled", "action_required"])
def test_a_run_that_did_not_complete_is_a_free_failure(status):
    assert poll_job(build_parallel_run(status)).replies == [
        Reply(failure="unavailable", detail=f"run_{status}")
    ]


@pytest.mark.parametrize(
    "script",
    [
        *([build_parallel_run(status)] for status in ("queued", "running", "cancelling", "something_new")),
        *([Sample({}, status)] for status in (401, 404, 500)),
        [Sample(fault="reset")],
        [build_parallel_run("completed"), Sample({}, 408)],
        [build_parallel_run("completed"), Sample(b"<html>")],
    ],
)
def test_the_job_stays_open_while_it_runs_or_cannot_be_read(script):
    assert poll_job(*script) == JobStatus(RUN_ID)


def test_a_throttled_poll_says_how_long_to_wait():
    assert poll_job(Sample({}, 429, {"Retry-After": "9"})) == JobStatus(RUN_ID, retry_after_s=9)


@pytest.mark.parametrize("content", ["text", {}, None])
def test_a_completed_run_with_other_output_is_unknown(content):
    (reply,) = poll_job(build_parallel_run("completed"), Sample({"output": {"content": content}})).replies
    assert reply.failure == "unknown"


@pytest.mark.parametrize(
    ("sample", "failure"),
    [
        (Sample({}, 500), "unknown"),
        (Sample({}, 502), "unknown"),
        (Sample({}, 503), "unknown"),
        (Sample({}, 403), "unauthorized"),
        (Sample({}, 422), "unavailable"),
        (Sample({"run_id": "../other"}, 202), "unknown"),
    ],
)
def test_a_create_is_never_repeated(sample, failure):
    (reply,), requests = exchange(TaskRun, [BY_NAME], sample)
    assert (reply.failure, len(requests)) == (failure, 1)
