import pytest

from tests.support.stack import DEFAULT_SCOPES


@pytest.fixture
def caller(deployment):
    return deployment.create_caller((*DEFAULT_SCOPES, "admin"))


@pytest.fixture
def define_field(caller):
    def put_definition(name, subject="company", **definition):
        response = caller.http.put(f"/v1/{subject}/ai-fields/{name}", json=definition)
        assert response.status_code == 200, response.text
        return response.json()

    return put_definition
