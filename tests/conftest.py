import os
from contextlib import ExitStack, closing

import pytest

from config import Settings
from providers.sandbox.options import SandboxOptions
from providers.sandbox.server import running_sandbox
from tests.support.callback_receiver import serve_receivers
from tests.support.deployment import DEFAULT_PROCESSES, Deployment
from tests.support.stack import EntityPicker
from workers.local.servers.lifecycle import open_servers

# A developer's own keys, servers and proxies must never reach a test.
for _name in [
    name for name in os.environ if name.startswith("ENRICH_") or name.upper().endswith(("_API_KEY", "_PROXY"))
]:
    del os.environ[_name]
# The tests start hundreds of processes, which should not each compile the source again.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)


@pytest.fixture(scope="session")
def shared_servers(tmp_path_factory):
    with open_servers(Settings(home=tmp_path_factory.mktemp("servers"))) as settings:
        yield settings


@pytest.fixture(scope="session")
def sandbox_server():
    with running_sandbox(SandboxOptions(seed=7, companies=4000, people=4000)) as control:
        yield control


@pytest.fixture(scope="session")
def shared_deployment(shared_servers, sandbox_server, tmp_path_factory):
    with closing(
        Deployment(shared_servers, sandbox_server.account(), tmp_path_factory.mktemp("home"), {})
    ) as it:
        it.start()
        yield it


@pytest.fixture
def deployment(shared_deployment):
    """The fleet that most tests share. Each gets an empty bill, healthy vendors and closed breakers."""
    shared_deployment.set_as_current()
    yield shared_deployment
    shared_deployment.cancel_open_work()


@pytest.fixture
def deploy(shared_servers, sandbox_server, tmp_path):
    """Makes a deployment for one test, with its own settings, for those that stop or kill processes."""
    with ExitStack() as stack:

        def create_deployment(only=DEFAULT_PROCESSES, **env):
            created = stack.enter_context(
                closing(Deployment(shared_servers, sandbox_server.account(), tmp_path, env))
            )
            if only:
                created.start(only)
            return created

        yield create_deployment


@pytest.fixture
def sandbox(deployment):
    return deployment.sandbox


@pytest.fixture
def caller(deployment):
    return deployment.create_caller()


@pytest.fixture
def picker(sandbox):
    return EntityPicker(sandbox)


@pytest.fixture
def receiver():
    yield from serve_receivers()
