"""Flower's options. Flower runs this file and takes each name that matches one of them."""

from logging import ERROR, getLogger

from flower.api.tasks import TaskResult  # type: ignore[import-untyped]
from flower.inspector import Inspector  # type: ignore[import-untyped]
from flower.views import BaseHandler  # type: ignore[import-untyped]
from flower.views.monitor import Metrics  # type: ignore[import-untyped]
from tornado.web import authenticated

from config.settings import load_settings
from tasks import queues
from workers.local.processes.environment import get_flower_login
from workers.logs import configure_logging

configure_logging()
_settings = load_settings()

address = _settings.host
port = _settings.flower_port
basic_auth = [get_flower_login(_settings)]
read_only = True
# Workers send events without being asked to.
enable_events = False
logging = "none"
tasks_columns = "name,args,state,result,exception,received,runtime,worker"
max_tasks = 10_000
max_workers = 200
# A restarted worker has a new name; its old one leaves the list after this many seconds.
purge_offline_workers = 300

# Flower serves this page without a login, and it exposes host and task names.
Metrics.get = authenticated(Metrics.get)
# Flower queries the workers' queues only at startup, when workers are often not yet running.
BaseHandler.get_active_queue_names = lambda _handler: queues.add_subqueues(queues.ALL)
# Each concurrent inspection would keep five Redis connections open.
Inspector.max_concurrency = 1
getLogger("flower.inspector").setLevel(ERROR)
# This route would read an entry task's run document, values and all, from Redis. It keeps only the state.
TaskResult.update_response_result = lambda _handler, response, result: response.update(state=result.state)
