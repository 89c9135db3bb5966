"""The demo tenant's lists, segments, changes and scan. They are made by the operations that a user calls."""

import secrets
from collections.abc import Callable, Sequence

from enrich.rules.fields import select_fields
from enrich.subjects import SubjectName
from providers.sandbox.control import SandboxControl
from providers.sandbox.samples import messy_companies, messy_people
from tasks.ai.operations import put_ai_field
from tasks.console import uploads
from tasks.operations import runs, tracking
from tasks.operations.authorization import Principal
from tasks.runtime import Runtime
from tasks.segments import settings
from workers.lists.reader import FileOptions
from workers.lists.writer import encode_table
from workers.web.console import uploaded_lists
from workers.web.console.uploaded_lists import ListOptions

_SEGMENTS = ("Strategic", "Growth", "Growth", "Long tail", "Long tail", "Long tail")
_COMPANY_COLUMNS = {"Company": "name", "Website": "domain", "LinkedIn": "linkedin_url", "Country": "country"}
_PEOPLE_COLUMNS = {
    "Email": "email",
    "LinkedIn": "linkedin_url",
    "Full name": "full_name",
    "First name": "first_name",
    "Last name": "last_name",
    "Company": "company_name",
    "Company domain": "company_domain",
}
_AI_FIELD = {
    "kind": "label",
    "inputs": ["description", "industry"],
    "instructions": "Choose the sales team that should own this account.",
    "labels": {"Technology": "software and hardware", "Industry": "manufacturing", "Services": "any other"},
}


class DemoData:
    def __init__(
        self,
        runtime: Runtime,
        principal: Principal,
        sandbox: SandboxControl,
        wait_until: Callable[[Callable[[], object]], None],
    ) -> None:
        self._caller, self._sandbox, self._wait_until = (runtime, principal), sandbox, wait_until

    def create_all(self) -> None:
        population = self._sandbox.population
        put_ai_field(*self._caller, "company", "sales_team", _AI_FIELD)
        for priority, name in enumerate(dict.fromkeys(_SEGMENTS), 1):
            options = {"priority": priority, "preset": "standard", "refresh_days": 90 * priority}
            settings.set_segment(*self._caller, "company", name, options)
        self._create_changes()
        events = [sample.row for sample in messy_companies(population, 60, seed=2)]
        self._run_list(self._upload("company", "Trade fair leads.csv", events), "0.40")
        people = [sample.row for sample in messy_people(population, 25, seed=3)]
        self._run_list(self._upload("people", "Champions.csv", people), "25")
        accounts = [sample.row for sample in messy_companies(population, 120, seed=1)]
        self._run_list(self._upload("company", "Target accounts.csv", accounts), "50", track=True)
        self._upload("company", "Webinar sign-ups.csv", [it.row for it in messy_companies(population, 40, 4)])
        tracking.set_scan(*self._caller, "company", {"monthly_budget_usd": "20", "preset": "standard"})

    def _upload(self, subject: SubjectName, file_name: str, items: Sequence[dict[str, str]]) -> str:
        inputs = _COMPANY_COLUMNS if subject == "company" else _PEOPLE_COLUMNS
        columns = ["Record ID", *inputs, "Industry" if subject == "company" else "Job title", "Segment"]
        rows = [
            [item["ref"], *map(item.get, inputs.values()), "", _SEGMENTS[index % len(_SEGMENTS)]]
            for index, item in enumerate(items)
        ]
        data = b"".join(encode_table("csv", columns, rows))
        return uploaded_lists.store_file(*self._caller, subject, file_name, data, FileOptions())

    def _run_list(self, upload_id: str, cap_usd: str, **request_options: object) -> None:
        upload = uploads.get_upload(*self._caller, upload_id)
        fields = list(select_fields(upload.subject, "standard"))
        options = ListOptions(fields=fields, request_options=request_options)
        self._wait_for_run(
            uploaded_lists.start_run(*self._caller, upload, options, cap_usd, secrets.token_hex())
        )

    def _create_changes(self) -> None:
        """Let companies grow at the vendors, and refresh them while every stored value counts as stale."""
        companies = [company for company in map(self._sandbox.company, range(40)) if company.plain]
        items = [{"domain": company.domain} for company in companies]
        body = {"items": items, "preset": "standard", "refresh": "stale"}
        self._wait_for_run(runs.start_run(*self._caller, "company", body).id)
        for company in companies:
            self._sandbox.set_company(company.index, employees=company.employees * 10)
        settings.set_tier_windows(*self._caller, {"days": {"firmographics": 0}})
        self._wait_for_run(runs.start_run(*self._caller, "company", body).id)
        settings.set_tier_windows(*self._caller, {"days": {"firmographics": None}})

    def _wait_for_run(self, run_id: str) -> None:
        self._wait_until(lambda: runs.has_run_ended(*self._caller, run_id))
