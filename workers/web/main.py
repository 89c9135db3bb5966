"""`uvicorn workers.web.main:app` starts from here."""

from enrich.rules.identity import request_parsing
from tasks.runtime import get_runtime
from workers.celery_app import create_app
from workers.logs import configure_logging
from workers.result_backend import disable_result_subscriptions
from workers.web.api import create_api

configure_logging()
# A Redis that hangs must not hold up a submit, which the sweeper publishes later.
disable_result_subscriptions(create_app(get_runtime().settings, broker_timeout_s=1))
request_parsing.preload_tables()
app = create_api()
