import subprocess
import sys
from dataclasses import replace

import pytest

from enrich.answers import Candidate
from enrich.rules.identity.acceptance import is_miss
from enrich.subjects import SUBJECTS
from providers.base import Reply
from providers.conformance import CASES, ConformanceError, Sample, check, exchange, rename_key
from providers.registry import BUILT_IN, SOURCES
from providers.vendors.hunter import CompanyLookup
from tests.support.vendors.vendor_samples import DOMAIN, SAMPLES


def test_every_registered_source_has_samples():
    assert {source.name for source in BUILT_IN} == SAMPLES.keys()


@pytest.mark.parametrize("case", CASES)
@pytest.mark.parametrize("name", SAMPLES)
def test_source_conforms(name, case):
    check(SOURCES[name], SAMPLES[name], case)


def test_default_order():
    assert list(SOURCES) == [
        "explorium.match",
        "exa.resolve",
        "parallel.resolve",
        "explorium.firmographics",
        "exa.firmographics",
        "hunter.company",
        "hunter.person",
        "fullenrich.email",
        "website",
        "apollo.company",
        "prospeo.email",
        "hunter.email",
        "apollo.person",
        "millionverifier.verify",
        "zerobounce.verify",
        "hunter.verify",
    ]


def test_every_field_has_a_source_and_only_two_finders_need_no_verifier():
    for subject in SUBJECTS.values():
        supplied = set().union(*(s.supplies for s in SOURCES.values() if s.subject == subject.name))
        assert supplied >= set(subject.fields)
    assert [name for name, s in SOURCES.items() if s.verifies_addresses] == [
        "fullenrich.email",
        "prospeo.email",
    ]


def test_the_two_exa_steps_share_one_endpoint():
    assert SOURCES["exa.resolve"].endpoint is SOURCES["exa.firmographics"].endpoint


class CallsFailuresMisses(CompanyLookup):
    async def ask(self, http, questions):
        return [Reply() if reply.failure else reply for reply in await super().ask(http, questions)]


class Resends(CompanyLookup):
    async def ask(self, http, questions):
        await super().ask(http, questions)
        return await super().ask(http, questions)


class CopiesTheQuestion(CompanyLookup):
    async def ask(self, http, questions):
        await super().ask(http, questions)
        return [Reply((Candidate({"name": "Anyone", "industry": ""}, {"domain": DOMAIN}),))]


@pytest.mark.parametrize(
    ("endpoint", "case", "promise"),
    [
        (CallsFailuresMisses, "bad_key", "must be unauthorized"),
        (CallsFailuresMisses, "html", "is unknown"),
        (CallsFailuresMisses, "html_404", "is a failure"),
        (CallsFailuresMisses, "changed_reply", "key 'data' renamed"),
        (Resends, "reset", "must send 1 requests, not 2"),
        (CopiesTheQuestion, "wrong_entity", "must supply nothing"),
        (CopiesTheQuestion, "miss", "no candidate"),
        (CopiesTheQuestion, "match", "must give"),
    ],
)
def test_a_faulty_adapter_gets_an_error_that_names_the_requirement(endpoint, case, promise):
    with pytest.raises(ConformanceError, match=promise):
        check(replace(SOURCES["hunter.company"], endpoint=endpoint), SAMPLES["hunter.company"], case)


def test_a_vendor_with_a_key_needs_a_bad_key_sample():
    with pytest.raises(ConformanceError, match="give a bad_key sample"):
        check(SOURCES["hunter.company"], replace(SAMPLES["hunter.company"], bad_key=None), "bad_key")


def test_the_suite_needs_no_test_framework():
    code = "import sys, providers.conformance; sys.exit('pytest' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def _replace_leaves(value, leaf, depth):
    if depth and isinstance(value, dict):
        return {key: _replace_leaves(item, leaf, depth - 1) for key, item in value.items()}
    if depth and isinstance(value, list | tuple):
        return [_replace_leaves(item, leaf, depth - 1) for item in value]
    return value if depth else leaf


@pytest.mark.parametrize("name", SAMPLES)
def test_odd_types_at_any_depth_never_raise(name):
    samples = SAMPLES[name]
    *before, last = [samples.match] if isinstance(samples.match, Sample) else samples.match
    for depth in range(1, 7):
        for leaf in ([[]], {"x": {}}, float("nan"), "\ud800\x00"):
            odd = Sample(_replace_leaves(last.body, leaf, depth))
            replies, _ = exchange(SOURCES[name].endpoint, [samples.question], *before, odd)
            assert len(replies) <= 1
            for candidate in (candidate for reply in replies for candidate in reply.candidates):
                assert "\\x00" not in repr(candidate) and "\\ud800" not in repr(candidate)


def _collect_keys(value):
    if isinstance(value, dict):
        return set(value).union(*map(_collect_keys, value.values()))
    return set().union(*map(_collect_keys, value)) if isinstance(value, list | tuple) else set()


@pytest.mark.parametrize("name", [name for name in SAMPLES if name not in ("website", "exa.resolve")])
def test_no_renamed_key_turns_a_match_into_a_miss(name):
    source, samples = SOURCES[name], SAMPLES[name]
    *earlier, last = [samples.match] if isinstance(samples.match, Sample) else samples.match
    # Without a reported cost, so that only the structure can reveal the change.
    body = rename_key(rename_key(last.body, "cost", None), "credit_usage", None)
    for key in _collect_keys(body):
        changed = Sample(rename_key(body, key, f"{key}_v2"))
        for reply in exchange(source.endpoint, [samples.question], *earlier, changed)[0]:
            is_cached_miss = is_miss(SUBJECTS[source.subject], samples.question, reply.candidates)
            assert reply.failure or not is_cached_miss, key
