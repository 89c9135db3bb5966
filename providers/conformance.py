"""The checks that every source must pass, built in or plug-in.

The author supplies the vendor's responses as `Samples`. `check` serves them over loopback HTTP to the real
adapter, and evaluates its replies as the waterfall would.
"""

import asyncio
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from enrich.answers import Candidate, Clues, Value
from enrich.rules.fields import FIELDS
from enrich.rules.identity.acceptance import evaluate_candidates
from enrich.subjects import SUBJECTS
from providers.base import DirectEndpoint, Endpoint, Job, JobEndpoint, PageEndpoint, Reply, Source
from providers.mock_server import API_KEY, ReceivedRequest, Sample, serve_samples
from providers.plugins import find_source_problem
from providers.reading import present
from providers.vendor_client import VendorClient

__all__ = ["CASES", "JOB_TOKEN", "ConformanceError", "Sample", "Samples", "check", "exchange"]

JOB_TOKEN = "sample-job"
"""The token of the job that a `JobEndpoint` is given, for samples that echo it."""
MAX_POLLS = 5

Script = Sample | Sequence[Sample]
"""One reply, or for a job the reply to the submit and then those to the polls."""


class ConformanceError(AssertionError):
    pass


@dataclass(frozen=True, kw_only=True)
class Samples:
    question: Clues
    """The values of one of the endpoint's input combinations."""
    match: Script
    expected: Mapping[str, Value]
    """The fields and inputs that the match must supply."""
    miss: Script
    wrong_entity: Script
    """A well-formed response about another entity."""
    throttled: Script
    bad_key: Script | None = None
    no_credits: Script | None = None
    """This and `bad_key` may be left out only for a vendor that needs no key."""
    also_known: Clues = field(default_factory=dict)
    """Inputs that are not sent, but against which the results are evaluated."""
    required_keys: Sequence[str] = ()
    """JSON keys of `match` that the adapter depends on. `changed_reply` renames, then removes, each one."""


@dataclass(frozen=True)
class _CaseResult:
    source: Source
    samples: Samples
    reply: Reply
    requests: Sequence[ReceivedRequest]

    @property
    def accepted(self) -> Candidate | None:
        known = {**self.samples.question, **self.samples.also_known}
        verdict = evaluate_candidates(SUBJECTS[self.source.subject], known, self.reply.candidates)
        return verdict.candidate if verdict.outcome == "accepted" else None

    def require(self, condition: object, requirement: str) -> None:
        if not condition:
            raise ConformanceError(f"{self.source.name}: {requirement}, but the adapter gave {self.reply}")


def _check_match(case_result: _CaseResult) -> None:
    candidate = case_result.accepted
    case_result.require(candidate and not case_result.reply.failure, "a match must be accepted")
    candidate_values = {**candidate.clues, **candidate.values} if candidate else {}
    expected = case_result.samples.expected
    case_result.require(expected.items() <= candidate_values.items(), f"a match must give {expected}")
    case_result.require(
        candidate_values.keys() & case_result.source.supplies,
        "a match must give something that the source supplies",
    )


def _check_miss(case_result: _CaseResult) -> None:
    case_result.require(
        not case_result.reply.candidates and not case_result.reply.failure,
        "a miss has no candidate or failure",
    )


def _check_wrong_entity(case_result: _CaseResult) -> None:
    case_result.require(not case_result.reply.failure, "an answer about someone else is not a failure")
    # A bare vendor id cannot be evaluated, and is harmless: the record that it identifies is evaluated later.
    candidate = case_result.accepted or Candidate()
    identifiers = candidate.clues.keys() & SUBJECTS[case_result.source.subject].identifiers
    case_result.require(
        not candidate.values and not identifiers, "an answer about someone else must supply nothing"
    )


def _build_refusal_check(failure: str) -> Callable[[_CaseResult], None]:
    def verify(case_result: _CaseResult) -> None:
        reply = case_result.reply
        case_result.require(
            reply.failure == failure and not reply.cost, f"this must be {failure}, at no cost"
        )
        case_result.require(not reply.this_question_only, f"{failure} applies to every lookup")
        case_result.require(
            failure != "throttled" or reply.retry_after_s is not None, "a throttle says how long"
        )

    return verify


def _check_unknown(case_result: _CaseResult) -> None:
    case_result.require(
        case_result.reply.failure == "unknown", "a request that may have been billed is unknown"
    )


def _check_server_error(case_result: _CaseResult) -> None:
    case_result.require(
        case_result.reply.failure in ("unavailable", "unknown"), "a server's error page is a failure"
    )


def _check_site_down(case_result: _CaseResult) -> None:
    reply = case_result.reply
    condition = reply.failure == "unavailable" and reply.this_question_only and reply.retry_after_s
    case_result.require(
        condition, "a site that is down fails its own lookup only, and is left alone for a time"
    )


_HTML = b"<!DOCTYPE html><html><body><h1>Something went wrong</h1></body></html>"
_AS_HTML = {"Content-Type": "text/html"}

_GIVEN = {
    "match": _check_match,
    "miss": _check_miss,
    "wrong_entity": _check_wrong_entity,
    "throttled": _build_refusal_check("throttled"),
    "bad_key": _build_refusal_check("unauthorized"),
    "no_credits": _build_refusal_check("out_of_credits"),
}
_BUILT_IN = {
    "timeout": (Sample(fault="hang"), _check_unknown),
    "reset": (Sample(fault="reset"), _check_unknown),
    "gateway_timeout": (Sample(_HTML, 504, _AS_HTML), _check_unknown),
    "html": (Sample(_HTML, 200, _AS_HTML), _check_unknown),
    "malformed": (Sample(b'{"data": [{"na'), _check_unknown),
    "wrong_shape": (Sample({"message": "ok"}), _check_unknown),
    "html_404": (Sample(_HTML, 404, _AS_HTML), _check_server_error),
    "server_error": (Sample(_HTML, 500, _AS_HTML), _check_server_error),
}
CASES = (*_GIVEN, *_BUILT_IN, "changed_reply")
_FOR_PAGES = {
    **dict.fromkeys(("throttled", "timeout", "reset", "gateway_timeout", "server_error"), _check_site_down),
    **dict.fromkeys(("html", "malformed", "wrong_shape"), _check_wrong_entity),
    "html_404": _check_miss,
}
"""Where a `PageEndpoint` differs: a site bills nothing, and HTML is its usual reply."""


def check(source: Source, samples: Samples, case: str) -> None:
    """Run one of `CASES`. Raise `ConformanceError` with the requirement that the source violated."""
    if problem := find_source_problem(source):
        raise ConformanceError(problem)
    if case == "changed_reply":
        _check_changed_replies(source, samples)
        return
    script, verify = _BUILT_IN[case] if case in _BUILT_IN else (getattr(samples, case), _GIVEN[case])
    if script is None:
        if source.endpoint.vendor.needs_key:
            raise ConformanceError(f"{source.name}: its vendor needs a key, so give a {case} sample")
        return
    script = [script] if isinstance(script, Sample) else script
    timeout_s = 1 if case == "timeout" else 30
    replies, requests = exchange(source.endpoint, [samples.question], *script, timeout_s=timeout_s)
    if len(replies) != 1:
        raise ConformanceError(
            f"{source.name}: expected 1 reply for 1 lookup, got {len(replies)}: {replies!r}"
        )
    case_result = _CaseResult(source, samples, replies[0], requests)
    if issubclass(source.endpoint, PageEndpoint):
        _FOR_PAGES.get(case, verify)(case_result)
    else:
        verify(case_result)
        sent = len(requests)
        case_result.require(sent == len(script), f"it must send {len(script)} requests, not {sent}")
    _check_invariants(case_result)


def _check_changed_replies(source: Source, samples: Samples) -> None:
    *earlier, last = [samples.match] if isinstance(samples.match, Sample) else samples.match
    for key in samples.required_keys:
        for new_key in (f"{key}_v2", None):
            changed = replace(last, body=rename_key(last.body, key, new_key))
            replies, _ = exchange(source.endpoint, [samples.question], *earlier, changed)
            if [reply.failure for reply in replies] != ["unknown"]:
                raise ConformanceError(
                    f"{source.name}: expected failure 'unknown' for a match with key {key!r} "
                    f"{'renamed' if new_key else 'removed'}, got {replies!r}"
                )


def rename_key(value: object, key: str, new_key: str | None) -> object:
    """Copy JSON `value` with `key` renamed at every depth, or removed if `new_key` is None."""
    if isinstance(value, list | tuple):
        return [rename_key(item, key, new_key) for item in value]
    if not isinstance(value, dict):
        return value
    return {
        new_key if name == key else name: rename_key(item, key, new_key)
        for name, item in value.items()
        if name != key or new_key
    }


def _check_invariants(case_result: _CaseResult) -> None:
    source, reply = case_result.source, case_result.reply
    fields = FIELDS[source.subject] | {field.name: field for field in source.declares}
    urls = (
        "" if source.endpoint.sends_key_in_url else str([(it.path, it.query) for it in case_result.requests])
    )
    case_result.require(API_KEY not in urls + repr(reply), "the key belongs in a header only")
    case_result.require(isinstance(reply.cost, int) and reply.cost >= 0, "a cost is whole micro-dollars")
    case_result.require(not (reply.failure and reply.candidates), "a failure has no candidates")
    for candidate in reply.candidates:
        case_result.require(candidate.values.keys() <= fields.keys(), "values go by public field names")
        parts = (candidate.values, candidate.clues)
        case_result.require(all(present(**part) == part for part in parts), "blanks are left out")
        for name, value in candidate.values.items():
            case_result.require(
                fields[name].is_normalized(value), f"{name} must have its field's normalised form"
            )


def exchange(
    kind: type[Endpoint], questions: Sequence[Clues], *script: Sample, timeout_s: float = 30
) -> tuple[list[Reply], list[ReceivedRequest]]:
    """Call an endpoint against a server that returns `script`. Return its replies and the requests that it
    sent.

    A job that has not ended after `MAX_POLLS` polls returns no replies.
    """

    async def run_exchange() -> tuple[list[Reply], list[ReceivedRequest]]:
        async with serve_samples(*script) as vendor, VendorClient() as http:
            return await _call_endpoint(
                vendor.create_endpoint(kind, timeout_s), http, questions
            ), vendor.requests

    return asyncio.run(run_exchange())


async def _call_endpoint(endpoint: Endpoint, http: VendorClient, questions: Sequence[Clues]) -> list[Reply]:
    if isinstance(endpoint, DirectEndpoint):
        return await endpoint.ask(http, questions)
    if not isinstance(endpoint, JobEndpoint):
        raise ConformanceError(f"{type(endpoint).__name__} must extend DirectEndpoint or JobEndpoint")
    submitted = await endpoint.submit(http, Job(JOB_TOKEN, questions), None)
    if isinstance(submitted, Reply):
        return [submitted] * len(questions)
    for _ in range(MAX_POLLS):
        status = await endpoint.poll(http, Job(JOB_TOKEN, questions, submitted))
        if status.replies is not None:
            return status.replies
    return []
