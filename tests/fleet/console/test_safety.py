"""Sessions, CSRF, scopes, tenants and confirmations, on every route of the console."""

import re

import pytest

from store import api_keys
from tasks.console.uploads import MAX_UPLOAD_BYTES
from tasks.maintenance.cleanup import prune_expired_data
from tests.support.console import get_text, select_elements
from tests.support.stack import DEFAULT_SCOPES
from workers.web.console.app import router

ROUTES = [
    (method, route.path)
    for route in router.routes
    for method in sorted((getattr(route, "methods", None) or set()) - {"HEAD"})
    if not route.path.endswith(("sign-in", "{path:path}", "/console"))
]
READ_ONLY_POSTS = {"/console/search", "/console/runs/{run_id}", "/console/plan/preview", "/console/sign-out"}
MARKUP = "<img src=x onerror=alert(1)>"


@pytest.fixture
def parameters(console, admin, picker):
    """A value of the admin's tenant for each path parameter."""
    upload_path = console.upload(f"Website\n{picker.pick_company().domain}\n")
    run_id = console.start_run(upload_path, fields=["name"])
    [item] = admin.finish(run_id)[1]
    return {
        "upload_id": upload_path.rpartition("/")[2],
        "run_id": run_id,
        "ref": item["entity"],
        "field": "name",
        "review_id": 1,
        "key_id": admin.key[:14],
    }


def send_request(client, method, path, parameters, **form):
    url = path.replace(":int", "").format(**parameters)
    return client.get(url) if method == "GET" else client.post(url, **form)


def test_every_route_needs_a_session_and_every_post_a_csrf_token(open_console, console, parameters):
    anonymous = open_console()
    for method, path in ROUTES:
        assert send_request(anonymous, method, path, parameters).url.path == "/console/sign-in", path
        if method == "POST":
            response = send_request(console, method, path, parameters, csrf_token=anonymous.csrf_token)
            assert (response.status_code, "expired" in response.text) == (403, True), path
        else:
            response = send_request(console, method, path, parameters)
            assert response.status_code == (404 if path == "/console/uploads" else 200), path
            assert "default-src 'none'" in response.headers["Content-Security-Policy"]


def test_cookie_is_http_only_and_ends_with_its_key(deployment, open_console, admin):
    client = open_console()
    assert client.post("/console/sign-in", key="enr_wrong").status_code == 401
    assert client.post("/console/sign-in", key=admin.key, csrf_token="").status_code == 403
    response = client.post("/console/sign-in", key=admin.key, next="//127.0.0.1:1/")
    cookie = response.history[0].headers["Set-Cookie"]
    assert response.history[0].headers["Location"] == "/"
    assert "HttpOnly" in cookie and "SameSite=lax" in cookie and admin.key not in cookie
    deployment.runtime.db.transact(api_keys.revoke_key, admin.key)
    assert client.get("/").url.path == "/console/sign-in"


def test_session_ends_at_sign_out_and_at_expiry(open_console, console, admin):
    cookies = dict(console.http.cookies)
    console.post("/console/sign-out")
    console.http.cookies = cookies
    assert console.get("/").url.path == "/console/sign-in"
    expiring = open_console(admin.key)
    admin.run_sql("UPDATE sessions SET expires_at = now() WHERE key_id = :id", id=admin.key[:14])
    assert expiring.get("/").url.path == "/console/sign-in"


def test_read_only_key_changes_nothing(deployment, open_console, admin, parameters):
    reader = open_console(deployment.create_caller(["runs:read"], admin.tenant.name).key)
    form = {"fields": "name", "scopes": "runs:read", "files": {"file": ("a.csv", "Website\na.example")}}
    for method, path in ROUTES:
        if method == "POST" and path not in READ_ONLY_POSTS:
            text = get_text(send_request(reader, method, path, parameters, **form))
            assert re.search("lacks the scope|Get the price first", text), (path, text)
    assert [reader.get(path).status_code for path in ("/console/keys", "/console/privacy")] == [403, 403]


def test_another_tenant_finds_nothing(deployment, open_console, parameters):
    stranger = open_console(deployment.create_caller((*DEFAULT_SCOPES, "admin")).key)
    for method, path in ROUTES:
        if "{" in path:
            response = send_request(stranger, method, path, parameters, fields="name", value="Other")
            assert response.status_code == 404 or "Get the price first" in response.text, path
    assert parameters["run_id"] not in stranger.get("/").text
    assert parameters["ref"] not in stranger.get("/console/search").text


def test_run_needs_a_confirmed_price_and_starts_once(console, admin, picker):
    path = console.upload(f"Website\n{picker.pick_company().domain}\n")
    confirmation = console.confirm_price(path, fields=["name"])
    for invalid in ("", confirmation.replace("name", "logo")):
        assert console.post(f"{path}/runs", confirmation=invalid, max_cost_usd="1").status_code == 422
    assert console.post(f"{path}/runs", confirmation=confirmation, max_cost_usd="").status_code == 422
    assert admin.http.get("/v1/runs").json()["runs"] == []
    urls = {console.post(f"{path}/runs", confirmation=confirmation, max_cost_usd="1").url for _ in range(2)}
    [run] = admin.http.get("/v1/runs").json()["runs"]
    assert [url.path for url in urls] == [f"/console/runs/{run['id']}"]
    assert run["max_cost_usd"] == "1.00"


def test_markup_and_formulas_stay_text(console, admin, picker):
    company = picker.pick_company()
    path = console.upload(f"Website,{MARKUP}\n{company.domain},=1+1\n", file_name=f"{MARKUP}.csv")
    run_id = console.start_run(path, fields=["name"])
    entity_path = f"/console/entities/{admin.finish(run_id)[1][0]['entity']}"
    console.post("/console/segments", name=MARKUP, priority="1")
    console.post(f"{entity_path}/corrections/industry", value='A "quoted" & <b industry').raise_for_status()
    for page_path in ("/", path, f"/console/runs/{run_id}", "/console/segments"):
        response = console.get(page_path)
        assert MARKUP in get_text(response) and not select_elements(response, "//*[@onerror]"), page_path
    assert not select_elements(console.get(entity_path), "//b")
    assert ",'=1+1," in console.get(f"/console/runs/{run_id}/download").text


@pytest.mark.parametrize(
    ("content", "status", "expected"),
    [(b"", 422, "it is empty"), (b"Website\n", 422, "no rows"), (None, 413, "at most")],
)
def test_unreadable_or_oversized_upload_is_refused(console, admin, content, status, expected):
    content = b"a" * (MAX_UPLOAD_BYTES + 5000) if content is None else content
    response = console.post("/console/uploads", {"file": ("list.csv", content)})
    assert (response.status_code, expected in get_text(response)) == (status, True)
    assert not admin.run_sql("SELECT FROM uploads WHERE tenant = :tenant")


def test_erasure_reaches_uploads_now_and_later(console, admin, picker):
    erased, kept = picker.pick_people(2)
    header = "First name,Last name,Company domain,Email\n"
    by_name = f"{erased.first_name},{erased.last_name},{erased.employer_domain},"
    kept_row = f",,,{kept.work_email}\n"
    content = f"{header}{by_name}{erased.work_email}\n{kept_row}"
    run_id = console.start_run(console.upload(content, "people"), fields=["title"])
    admin.wait(run_id)
    console.upload(f"{header}{by_name}\n{kept_row}", "people")
    console.upload(f"Website,Owner\na.example,{erased.work_email}\nb.example,{kept.work_email}\n")
    assert "is erased" in get_text(console.post("/console/privacy/erase", email=erased.work_email))
    console.upload(content, "people")
    sql = "SELECT position, cells FROM upload_rows JOIN uploads ON id = upload_id WHERE tenant = :tenant"
    assert sorted((position, bool(cells)) for position, cells in admin.run_sql(sql)) == (
        [(0, False)] * 4 + [(1, True)] * 4
    )
    download = console.get(f"/console/runs/{run_id}/download").text
    assert kept.work_email in download and erased.last_name not in download.splitlines()[1]


def test_retention_deletes_an_upload_after_its_last_run(deployment, console, admin, parameters):
    def list_upload_ids():
        prune_expired_data(deployment.runtime)
        return [row.id for row in admin.run_sql("SELECT id FROM uploads WHERE tenant = :tenant")]

    console.upload("Website\na.example\n")
    assert len(list_upload_ids()) == 2
    admin.run_sql("UPDATE uploads SET created_at = now() - interval '91 days' WHERE tenant = :tenant")
    assert list_upload_ids() == [parameters["upload_id"]]
    admin.run_sql("UPDATE runs SET ended_at = now() - interval '91 days' WHERE tenant = :tenant")
    assert list_upload_ids() == []
    assert not admin.run_sql("SELECT FROM upload_rows WHERE upload_id = :id", id=parameters["upload_id"])
