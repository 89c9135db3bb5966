"""A caller's tracked records, scan and subscriptions."""

from tasks.tracking import records as tracking
from tests.support.stack import DAY_S, wait_until


class Tracker:
    def __init__(self, caller, subject="company"):
        self.caller, self.http, self.base = caller, caller.http, f"/v1/{subject}"

    def put(self, items):
        return self.http.post(f"{self.base}/records", json={"items": items}).raise_for_status().json()

    def get_page(self, cursor="", **params):
        params = {"cursor": cursor, **params}
        return self.http.get(f"{self.base}/records", params=params).raise_for_status().json()

    def list_records(self, cursor=""):
        return {record["ref"]: record for record in self.get_page(cursor)["records"]}

    def wait_until_settled(self, by_tick=False):
        """Return every record once all runs are settled: directly, or with `by_tick` by the scheduler."""

        def is_settled():
            if not by_tick:
                self.caller.runtime.db.transact(tracking.settle_ended_run)
            return not self.caller.run_sql("SELECT 1 FROM tracked_runs WHERE tenant = :tenant")

        wait_until(is_settled)
        return self.list_records()

    def set_scan(self, budget="100", **options):
        # Scheduled far in the future, so that only the test starts a scan run.
        body = {"monthly_budget_usd": budget, "cron": "0 0 29 2 *", **options}
        return self.http.put(f"{self.base}/scan", json=body).raise_for_status().json()

    def get_scan(self):
        return self.http.get(f"{self.base}/scan").raise_for_status().json()

    def start_scan_run(self):
        return self.http.post(f"{self.base}/scan/run").raise_for_status().json()["last_run"]

    def run_scan(self):
        """Return the refs that one scan run takes, in order."""
        run_id = self.start_scan_run()
        self.wait_until_settled()
        return [item["ref"] for item in self.caller.list_items(run_id)] if run_id else []

    def subscribe(self, name="leads", **options):
        body = {
            "monthly_budget_usd": "100",
            "types": ["lead.*"],
            "mapping": {"ref": "data.id", "domain": "data.site"},
            "gather_s": 0,
            **options,
        }
        return self.http.put(f"{self.base}/subscriptions/{name}", json=body).raise_for_status().json()

    def list_run_sizes(self):
        return [size for (size,) in self.caller.run_sql("SELECT size FROM runs WHERE tenant = :tenant")]

    def advance_days(self, days):
        self.caller.advance_days(days)
        shift, seconds = "make_interval(secs => :seconds)", days * DAY_S
        self.caller.run_sql(
            f"UPDATE records SET due_at = due_at - {shift}, processed_at = processed_at - {shift} "
            "WHERE tenant = :tenant",
            seconds=seconds,
        )
        self.caller.run_sql(
            f"UPDATE record_errors SET retry_at = retry_at - {shift} WHERE tenant = :tenant", seconds=seconds
        )


def build_company_records(**companies):
    return [{"ref": ref, "domain": company.domain} for ref, company in companies.items()]


def build_lead_event(number, site, kind="lead.created", **data):
    return {"id": f"evt-{number}", "type": kind, "data": {"id": number, "site": site, **data}}
