"""Parallel's Task API: a research run that finds a company's domain and LinkedIn page."""

import re
from collections.abc import Mapping, Sequence
from urllib.parse import unquote

from enrich.answers import Candidate, Clues, Input, Value
from enrich.rules import links
from enrich.rules.normalization.company_names import is_same_company_name
from enrich.rules.normalization.text import fold_accents, list_ascii_spellings, split_words
from providers.base import Job, JobEndpoint, JobStatus, Reply, Vendor
from providers.failures import MALFORMED, failed_poll, submit_failure_of
from providers.http import Response, api_key, send
from providers.reading import (
    as_id,
    as_list,
    as_text,
    company_candidate,
    dig,
    has_keys,
    is_renamed,
    named_country,
    present,
)
from providers.vendor_client import VendorClient

PARALLEL = Vendor("parallel", "https://api.parallel.ai", rate_limit="2000/minute", price_usd="0.005")

MAX_CITED_LENGTH = 20_000

_RUNS = "/v1/tasks/runs"
_ENDED_WITHOUT_RESULT = ("failed", "cancelled", "action_required")
_BASIS_KEYS = ("field", "reasoning", "confidence", "citations")
_CITATION_KEYS = ("url", "title", "excerpts")
_NULL_INSTRUCTION = "Null if unknown or if several companies fit."
_OUTPUT_SCHEMA = {
    "type": "object",
    "properties": {
        "domain": {
            "type": ["string", "null"],
            "description": f"Host name of this company's own website. {_NULL_INSTRUCTION}",
        },
        "linkedin_url": {
            "type": ["string", "null"],
            "description": f"This company's linkedin.com/company/ page. {_NULL_INSTRUCTION}",
        },
    },
    "required": ["domain", "linkedin_url"],
    "additionalProperties": False,
}
_SPACED_LETTER = "[0-9a-z\u0370-\u052f]"
"""Latin, Greek and Cyrillic. In Chinese or Thai a name runs straight into the next word."""
_NORMALISERS = {"domain": links.company_domain, "linkedin_url": links.company_linkedin}


class TaskRun(JobEndpoint):
    vendor = PARALLEL
    name = "parallel/task-lite/1"
    bills_misses = True
    reports_cost = False
    inputs = (Input(("domain",)), Input(("name",), ("country",)))
    patience_s = 600

    async def submit(self, http: VendorClient, job: Job, callback_url: str | None) -> str | Reply:
        (lookup,) = job.questions
        task = {
            "processor": "lite",
            "input": present(
                domain=lookup.get("domain"),
                company_name=lookup.get("name"),
                country=named_country(lookup.get("country")),
            ),
            "task_spec": {"output_schema": {"type": "json", "json_schema": _OUTPUT_SCHEMA}},
            "metadata": {"job": job.token},
        }
        response = await send(http, self.settings, _RUNS, headers=self._headers, body=task)
        if isinstance(response, Reply):
            return response
        if response.status in (200, 201, 202) and (run_id := as_id(dig(response.body, "run_id"))):
            return run_id
        return submit_failure_of(response)

    async def poll(self, http: VendorClient, job: Job) -> JobStatus:
        # The status comes first: the result route blocks, and its 404 may be a failed run or an unknown id.
        run = await send(http, self.settings, f"{_RUNS}/{job.vendor_job_id}", headers=self._headers)
        if not (isinstance(run, Response) and run.status == 200):
            return failed_poll(job, run)
        status = dig(run.body, "status")
        if status in _ENDED_WITHOUT_RESULT:
            return JobStatus(job.vendor_job_id, [Reply(failure="unavailable", detail=f"run_{status}")])
        return await self._fetch_result(http, job) if status == "completed" else JobStatus(job.vendor_job_id)

    async def _fetch_result(self, http: VendorClient, job: Job) -> JobStatus:
        path = f"{_RUNS}/{job.vendor_job_id}/result"
        result = await send(http, self.settings, path, headers=self._headers, params={"timeout": "1"})
        if not (isinstance(result, Response) and result.status == 200 and result.body is not None):
            return failed_poll(job, result)
        return JobStatus(job.vendor_job_id, [self._parse_output(result.body.get("output"), job.questions[0])])

    def _parse_output(self, output: object, lookup: Clues) -> Reply:
        content = dig(output, "content")
        if not isinstance(content, dict) or not has_keys(content, *_NORMALISERS):
            return MALFORMED
        if all(content.get(field) is None for field in _NORMALISERS):
            return Reply(cost=self.price)
        basis = dig(output, "basis")
        if not isinstance(basis, list) or not all(map(_is_well_formed_basis, basis)):
            return MALFORMED
        return Reply((_parse_candidate(content, basis, lookup),), self.price)

    @property
    def _headers(self) -> dict[str, str]:
        return {"x-api-key": api_key(self.settings)}


def _is_well_formed_basis(entry: object) -> bool:
    """Evidence under a renamed key would reject a correct value, and the rejection would be cached."""
    return (
        has_keys(entry, "field")
        and not any(is_renamed(entry, key, _BASIS_KEYS) for key in ("confidence", "citations"))
        and all(
            has_keys(citation, "url")
            and not any(is_renamed(citation, key, _CITATION_KEYS) for key in ("title", "excerpts"))
            for citation in as_list(dig(entry, "citations"))
        )
    )


def _parse_candidate(content: Mapping[str, object], basis: Sequence[object], lookup: Clues) -> Candidate:
    """A language model produced the values, so keep each only if its citations support it."""
    found: dict[str, Value] = {}
    evidence: list[object] = []
    flaws = []
    for field, normalise in _NORMALISERS.items():
        if not (value := normalise(content.get(field))):
            continue
        field_basis = next((entry for entry in basis if dig(entry, "field") == field), None)
        citations = as_list(dig(field_basis, "citations"))
        if dig(field_basis, "confidence") not in ("high", "medium"):
            flaws.append("low_confidence")
        elif not any(_is_supported_by(citation, field, value) for citation in citations):
            flaws.append("uncited")
        else:
            found[field] = value
            evidence += citations
    if not found:
        return Candidate(flaw=flaws[0] if flaws else "invalid_value")
    if not (name := lookup.get("name")):
        return company_candidate(found)
    if not _contains_name(" ".join(map(_get_cited_text, evidence)), name):
        return Candidate(flaw="name_not_cited")
    return Candidate(
        values={**found, **present(country=lookup.get("country"))},
        clues={field: str(value) for field, value in found.items()},
        names=(name,),
    )


def _get_cited_text(citation: object) -> str:
    texts = (dig(citation, "title"), *as_list(dig(citation, "excerpts")))
    return "\n".join(map(as_text, texts))[:MAX_CITED_LENGTH]


def _is_supported_by(citation: object, field: str, value: str) -> bool:
    """Whether the citation is on the domain or page, or spells it out whole."""
    cited = _NORMALISERS[field](dig(citation, "url"))
    if cited and (cited == value or (field == "domain" and links.is_subdomain(cited, value))):
        return True
    address = re.escape(unquote(value).removeprefix("https://www."))
    return bool(
        re.search(rf"(?<![\w-]){address}(?!\.?[\w-])", unquote(_get_cited_text(citation)), re.IGNORECASE)
    )


def _contains_name(text: str, name: str) -> bool:
    """Whether the text holds the name as whole words, with or without its legal form."""
    text = fold_accents(text).replace("&", " and ")
    return _contains_words(text, name) or _contains_words(text, _strip_legal_form(name))


def _contains_words(folded_text: str, name: str) -> bool:
    spellings = list_ascii_spellings(name.replace("&", " and "))
    pattern = "|".join(r"\W{0,3}".join(parts) for parts in map(split_words, spellings) if parts)
    return bool(pattern and re.search(f"(?<!{_SPACED_LETTER})(?:{pattern})(?!{_SPACED_LETTER})", folded_text))


def _strip_legal_form(name: str) -> str:
    """The shortest part of the name that is still the same name."""
    heads = (name[:end] for end in range(1, len(name)))
    head = next((part for part in heads if is_same_company_name(part, name)), name)
    tails = (head[start:] for start in range(len(head) - 1, 0, -1))
    return next((part for part in tails if is_same_company_name(part, name)), head)
