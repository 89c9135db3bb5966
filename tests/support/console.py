"""The console as a browser without JavaScript uses it."""

import httpx
import lxml.html


class ConsoleClient:
    def __init__(self, base_url, key=None):
        self.http = httpx.Client(base_url=base_url, follow_redirects=True, timeout=90, trust_env=False)
        self.csrf_token = get_input(self.http.get("/"), "csrf_token")
        if key:
            response = self.post("/console/sign-in", key=key).raise_for_status()
            self.csrf_token = get_input(response, "csrf_token")

    def get(self, path, **params):
        return self.http.get(path, params=params or None)

    def post(self, path, files=None, **data):
        return self.http.post(path, data={"csrf_token": self.csrf_token, **data}, files=files)

    def upload(self, content, subject="company", file_name="list.csv"):
        """Return the path of the upload's page."""
        response = self.post("/console/uploads", {"file": (file_name, content)}, subject=subject)
        assert response.is_success, get_text(response)
        return response.url.path

    def confirm_price(self, upload_path, **options):
        response = self.post(f"{upload_path}/estimate", **options)
        assert response.is_success, get_text(response)
        return get_input(response, "confirmation")

    def start_run(self, upload_path, max_cost_usd="25", **options):
        """Return the run's id."""
        confirmation = self.confirm_price(upload_path, **options)
        response = self.post(f"{upload_path}/runs", confirmation=confirmation, max_cost_usd=max_cost_usd)
        assert response.is_success, get_text(response)
        return response.url.path.rpartition("/")[2]


def select_elements(response, xpath):
    return lxml.html.fromstring(response.text).xpath(xpath)


def get_input(response, name):
    return select_elements(response, f"//input[@name='{name}']/@value")[0]


def get_text(response):
    return " ".join(select_elements(response, "//main")[0].text_content().split())
