from contextlib import ExitStack

import pytest

from tests.support.console import ConsoleClient
from tests.support.stack import DEFAULT_SCOPES


@pytest.fixture
def admin(deployment):
    return deployment.create_caller((*DEFAULT_SCOPES, "admin"))


@pytest.fixture
def open_console(deployment):
    with ExitStack() as stack:

        def create_client(key=None):
            client = ConsoleClient(deployment.runtime.settings.api_url, key)
            stack.callback(client.http.close)
            return client

        yield create_client


@pytest.fixture
def console(open_console, admin):
    return open_console(admin.key)
