"""The Prometheus metrics."""

from fastapi import APIRouter, Response
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest

from tasks.runtime import get_runtime
from workers.metrics import FleetMetrics
from workers.web.auth import Authenticated

MONITORING_TENANT = "monitoring"
"""Lets Prometheus scrape without an operator key, which could create keys for every tenant."""

router = APIRouter(tags=["operations"])


@router.get("/metrics", response_class=Response, responses={200: {"content": {"text/plain": {}}}})
def read_metrics(principal: Authenticated) -> Response:
    """Needs `operator`, or `admin` in the tenant `monitoring`. Prometheus metrics of the whole fleet."""
    is_monitoring_admin = "admin" in principal.scopes and principal.require().name == MONITORING_TENANT
    if not is_monitoring_admin:
        principal.check_scopes("operator")
    return Response(generate_latest(FleetMetrics(get_runtime())), media_type=CONTENT_TYPE_PLAIN_0_0_4)
