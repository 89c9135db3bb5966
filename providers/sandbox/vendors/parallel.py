"""Parallel's Task API: a run is created, runs asynchronously, and is charged when it completes."""

import asyncio
import re
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Annotated, Any
from uuid import uuid4

from aiohttp import web
from pydantic import BaseModel, Field, ValidationError
from pydantic_core import to_json

from providers.sandbox.dataset.account_view import AccountView, parse_host, parse_linkedin_slug
from providers.sandbox.dataset.entities import Company
from providers.sandbox.dataset.word_lists import join_plain_words, split_plain_words
from providers.sandbox.gateway import (
    FakeCall,
    FakeEndpoint,
    FakeResponse,
    FakeVendor,
    LoggedLookup,
    Refusal,
    build_json_response,
    generate_id,
)

# In runs of the `lite` processor.
_PRICES = {"lite": 1, "lite-fast": 1, "base": 2}
_MAX_CHARACTERS = 25_000
_MAX_WAIT_S = 600
_UNSUPPORTED_KEYWORDS = frozenset({"format", "pattern", "minLength", "maxLength", "minimum", "maximum"})
_ERRORS: dict[Refusal, tuple[int, str]] = {
    "bad_key": (401, "Unauthorized: invalid or missing credentials"),
    "no_credits": (402, "Payment required: insufficient credit in account"),
    "throttled": (429, "Too many requests: quota temporarily exceeded"),
    "error_500": (500, "Internal server error"),
    "error_503": (503, "Service unavailable"),
}

_MetadataValue = Annotated[str, Field(max_length=512)] | int | float | bool


class _JsonSchema(BaseModel):
    properties: dict[str, dict[str, Any]] = Field(min_length=1)
    required: list[str] = []


class _OutputSchema(BaseModel):
    json_schema: _JsonSchema | None = None


class _TaskSpec(BaseModel):
    output_schema: _OutputSchema | str


class _Settings(BaseModel):
    location: str | None = Field(None, pattern=r"^[A-Za-z]{2}$")


class _Create(BaseModel):
    processor: str
    input: str | dict[str, Any]
    task_spec: _TaskSpec | None = None
    metadata: dict[Annotated[str, Field(max_length=16)], _MetadataValue] | None = None
    advanced_settings: _Settings | None = None

    @property
    def output_schema(self) -> _JsonSchema | None:
        schema = self.task_spec.output_schema if self.task_spec else None
        return schema.json_schema if isinstance(schema, _OutputSchema) else None

    @property
    def input_values(self) -> list[str]:
        """The input is for a language model, so only its values are used, not its keys."""
        values = self.input.values() if isinstance(self.input, dict) else [self.input]
        location = self.advanced_settings.location if self.advanced_settings else None
        return [str(value) for value in (*values, location) if value]


@dataclass(slots=True)
class _Run:
    view: dict[str, Any]
    output: bytes
    question: LoggedLookup
    micros: int
    work: asyncio.Task[None] | None = None


class _Runs(dict[str, _Run]):
    pass


async def _handle_create(call: FakeCall) -> FakeResponse:
    call.take_slots()
    try:
        task = _Create.model_validate_json(call.body)
    except ValidationError as error:
        problems = error.errors(include_url=False, include_input=False, include_context=False)
        return _build_error(422, "Request validation error", {"errors": problems})
    if task.processor not in _PRICES:
        return _build_error(403, "Forbidden: invalid processor in request")
    if problem := _find_spec_problem(task, len(call.body)):
        return _build_error(422, "Request validation error", {"errors": [{"msg": problem}]})
    vendor_account = call.vendor_account
    micros = vendor_account.get_price(_PRICES[task.processor])
    call.require_credit(micros)
    vendor_account.reserved_micros += micros
    run = _create_run(call, task, micros)
    call.get_vendor_state(_Runs)[run.view["run_id"]] = run
    reply = build_json_response(run.view, 202)
    if vendor_account.behaviour.job_s or vendor_account.barriers["jobs"].is_blocking():
        run.work = call.account.spawn_task(_process_run(call, run))
    else:
        _finish_run(call, run)
    return reply


def _find_spec_problem(task: _Create, body_length: int) -> str | None:
    if body_length > _MAX_CHARACTERS:
        return f"The task spec and input exceed {_MAX_CHARACTERS} characters"
    schema = task.output_schema
    if schema is None:
        return None
    for name, rules in schema.properties.items():
        if name not in schema.required:
            return f"The property {name} is not listed in required"
        if unsupported := _UNSUPPORTED_KEYWORDS.intersection(rules):
            return f"Unsupported keyword in the output schema: {min(unsupported)}"
    return None


def _create_run(call: FakeCall, task: _Create, micros: int) -> _Run:
    account_view, inputs = call.account.view, task.input_values
    about = _find_company(account_view, inputs)
    found = about if about and "parallel" in about.known_by else None
    if call.fault == "wrong_entity":
        found = account_view.pick_wrong_company(about, "parallel")
    run_id, now = f"trun_{generate_id()}", _format_now()
    view = {
        "run_id": run_id,
        "interaction_id": run_id,
        "status": "queued",
        "is_active": True,
        "processor": task.processor,
        "metadata": task.metadata,
        "created_at": now,
        "modified_at": now,
    }
    return _Run(
        view, to_json(_build_output(task, found)), call.log_lookup(" | ".join(inputs).lower(), about), micros
    )


async def _process_run(call: FakeCall, run: _Run) -> None:
    run.view["status"] = "running"
    await asyncio.sleep(call.vendor_account.behaviour.job_s)
    await call.vendor_account.barriers["jobs"].wait_until_open()
    _finish_run(call, run)


def _finish_run(call: FakeCall, run: _Run) -> None:
    call.vendor_account.reserved_micros -= run.micros
    run.work = None
    run.view.update(status="completed", is_active=False, modified_at=_format_now())
    if call.fault == "job_fails":
        error = {"ref_id": str(uuid4()), "message": "The run failed", "detail": None}
        run.view.update(status="failed", error=error)
    else:
        call.charge(run.question, run.micros)


def _find_company(view: AccountView, inputs: list[str]) -> Company | None:
    """Return the one company that matches the inputs, or None for namesakes that the inputs do not
    distinguish.
    """
    text = " ".join(inputs)
    near = view.search_companies(text)
    hosts, slug = (
        {parse_host(part) for part in re.split(r"[\s,;()]+", text)},
        parse_linkedin_slug(text, "company"),
    )
    fits = [company for company in near if company.domain in hosts or company.linkedin_slug == slug]
    fits = fits or [company for company in near if join_plain_words(company.name) in join_plain_words(text)]
    if len(fits) > 1:
        fits = [company for company in fits if _is_in_country(company, inputs)]
    return fits[0] if len(fits) == 1 else None


def _is_in_country(company: Company, inputs: list[str]) -> bool:
    name = " ".join(split_plain_words(company.country_name))
    return any(
        input_name.upper() == company.country or name in " ".join(split_plain_words(input_name))
        for input_name in inputs
    )


def _build_output(task: _Create, company: Company | None) -> dict[str, Any]:
    schema = task.output_schema
    if schema is None:
        text = f"{company.name} is at {company.domain}." if company else "No such company was found."
        return {"type": "text", "content": text, "basis": []}
    field_values = {field: _find_field_value(field, company) for field in schema.properties}
    return {
        "type": "json",
        "content": {field: value for field, (value, _) in field_values.items()},
        "basis": [_build_basis(field, citation) for field, (_, citation) in field_values.items()],
    }


def _find_field_value(field: str, company: Company | None) -> tuple[str | None, dict[str, Any] | None]:
    """A value for a field of the caller's schema, and the page that it came from."""
    if company is None:
        return None, None
    if "linkedin" in field.lower():
        if not company.has("parallel", "linkedin_url"):
            return "N/A" if company.quirk else None, None
        return company.linkedin_url, {"url": company.linkedin_url, "title": None, "excerpts": None}
    citation = {
        "url": f"https://{company.domain}/about",
        "title": f"About {company.name}",
        "excerpts": [f"{company.name} is based in {company.city}, {company.country_name}."],
    }
    if "domain" in field.lower() or "website" in field.lower():
        return f"www.{company.domain}" if company.quirk else company.domain, citation
    return (company.name, citation) if "name" in field.lower() else (None, None)


def _build_basis(field: str, citation: dict[str, Any] | None) -> dict[str, Any]:
    if citation is None:
        return {
            "field": field,
            "reasoning": "No single answer was found.",
            "confidence": "low",
            "citations": [],
        }
    return {"field": field, "reasoning": "The page says so.", "confidence": "high", "citations": [citation]}


async def _handle_status(call: FakeCall) -> FakeResponse:
    run = call.get_vendor_state(_Runs).get(call.request.match_info["run_id"])
    return build_json_response(run.view) if run else _build_error(404, "Run id not found")


async def _handle_result(call: FakeCall) -> FakeResponse:
    try:
        timeout_s = int(call.request.query.get("timeout", _MAX_WAIT_S))
    except ValueError:
        return _build_error(
            422, "Request validation error", {"errors": [{"msg": "timeout must be an integer"}]}
        )
    run = call.get_vendor_state(_Runs).get(call.request.match_info["run_id"])
    if run and run.work and timeout_s > 0:
        await asyncio.wait([run.work], timeout=min(timeout_s, _MAX_WAIT_S))
    if run and run.view["is_active"]:
        return _build_error(408, "Request timed out; run still active")
    if run is None or run.view["status"] == "failed":
        return _build_error(404, "Run failed or run id not found")
    return FakeResponse(200, b'{"run":%s,"output":%s}' % (to_json(run.view), run.output))


def _format_now() -> str:
    return datetime.now(UTC).isoformat(timespec="microseconds").replace("+00:00", "Z")


def _build_error(status: int, message: str, detail: dict[str, Any] | None = None) -> FakeResponse:
    error = {"ref_id": str(uuid4()), "message": message, "detail": detail}
    return build_json_response({"type": "error", "error": error}, status)


def _read_key(request: web.Request) -> str | None:
    return request.headers.get("x-api-key")


FAKE = FakeVendor(
    "parallel",
    (
        FakeEndpoint("create", "POST", "/parallel/v1/tasks/runs", _handle_create, paid=True),
        FakeEndpoint("status", "GET", "/parallel/v1/tasks/runs/{run_id}", _handle_status),
        FakeEndpoint("result", "GET", "/parallel/v1/tasks/runs/{run_id}/result", _handle_result),
    ),
    _read_key,
    lambda _: _build_error(*_ERRORS["bad_key"]),
    lambda _, refusal: _build_error(*_ERRORS[refusal]),
)
