"""The console in Chromium, against a real fleet. A script error or a CSP violation fails any test."""

import csv
import re
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support.stack import build_domain_rows

pytestmark = pytest.mark.slow
expect.set_options(timeout=60_000)

SECTIONS = ("Search", "Reviews", "Changes", "Spend", "Segments", "Yearly plan", "Vendors", "AI fields")
ADMIN_SECTIONS = ("API keys", "Privacy")


@pytest.fixture(scope="module")
def browser():
    executable = shutil.which("chromium")
    assert executable, "The browser tests need `chromium` on PATH, as from `apt-get install chromium`."
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=executable, args=["--disable-gpu", "--disable-quic"])


@pytest.fixture
def page(browser, deployment, admin):
    errors = []
    with browser.new_context(base_url=deployment.runtime.settings.api_url) as context:
        page = context.new_page()
        page.set_default_timeout(60_000)
        page.on("pageerror", errors.append)
        page.on("console", lambda it: "Content Security Policy" in it.text and errors.append(it.text))
        page.on("dialog", lambda dialog: dialog.accept())
        page.goto("/")
        page.get_by_label("API key").fill(admin.key)
        page.keyboard.press("Enter")
        expect(page.get_by_role("heading", name="No runs yet")).to_be_visible()
        yield page
    assert errors == []


def click_button(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def upload_list(page, text):
    page.goto("/")
    file = {"name": "accounts.csv", "mimeType": "text/csv", "buffer": text.encode()}
    page.get_by_label("Upload a list").set_input_files(file)
    click_button(page, "Upload")
    expect(page.get_by_role("heading", name="accounts.csv")).to_be_visible()


def test_list_is_priced_capped_continued_and_downloaded(page, admin, picker):
    first, second = picker.pick_companies(2)
    upload_list(page, f"Website,Industry\n{first.domain},\n{second.domain},Own value\n")
    expect(page.get_by_label("Use of Industry")).to_contain_text("Fill with Industry")
    click_button(page, "Get the price")
    expect(page.get_by_text("What each field adds")).to_be_visible()
    page.get_by_role("checkbox", name="Description").uncheck()
    expect(page.get_by_role("button", name="Confirm and start")).to_be_hidden()
    click_button(page, "Get the price")
    page.get_by_label("Spend at most").fill("0")
    page.get_by_role("button", name="Confirm and start").dblclick()
    click_button(page, "Get the price to continue")
    assert len(admin.http.get("/v1/runs").json()["runs"]) == 1
    click_button(page, "Confirm and start")
    expect(page.get_by_role("heading", level=1)).to_contain_text("Completed")
    expect(page.get_by_role("cell", name=first.name, exact=True)).to_be_visible()
    page.get_by_label("Find a row").fill(second.domain)
    expect(page.locator("tbody tr")).to_have_count(1)
    with page.expect_download() as download:
        page.get_by_role("link", name="Download CSV").click()
    assert download.value.suggested_filename == "accounts-enriched.csv"
    rows = list(csv.DictReader(download.value.path().read_text("utf-8-sig").splitlines()))
    assert [row["enriched_name"] for row in rows] == [first.name, second.name]
    assert rows[0]["Industry"] and rows[1]["Industry"] == "Own value"


def test_progress_updates_without_a_reload(page, admin, picker, sandbox):
    company = picker.pick_company()
    sandbox.hold("explorium")
    page.goto(f"/console/runs/{admin.start(build_domain_rows([company]))}")
    expect(page.get_by_role("button", name="Cancel run")).to_be_visible()
    sandbox.release()
    expect(page.get_by_role("cell", name=company.name, exact=True)).to_be_visible()


def test_value_is_found_corrected_and_exported_as_a_change(page, admin, picker):
    company = picker.pick_company()
    admin.enrich(build_domain_rows([company, picker.pick_company()]), preset="standard")
    page.goto("/console/search")
    page.get_by_label("Search text").fill(company.domain)
    expect(page.locator("tbody tr")).to_have_count(1)
    page.get_by_role("link", name=company.name).click()
    click_button(page, "Edit Founded")
    page.get_by_role("textbox", name="Founded").fill("long ago")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("not a valid founded_year")
    page.get_by_role("textbox", name="Founded").fill("1851")
    page.keyboard.press("Enter")
    expect(page.get_by_role("row", name=re.compile("Founded 1851 Correction by"))).to_be_visible()
    page.get_by_role("link", name="Changes").click()
    with page.expect_download() as download:
        page.get_by_role("link", name="Export CSV").click()
    [change] = csv.DictReader(download.value.path().read_text("utf-8-sig").splitlines())
    assert (change["name"], change["new_value"]) == (company.name, "1851")


def test_review_is_decided_and_undone_by_keyboard(page, admin, picker):
    admin.enrich([{"name": picker.pick_namesakes(same_country=True)[0].name}])
    page.goto("/console/reviews")
    page.keyboard.press("2")
    expect(page.get_by_text("Nothing to review")).to_be_visible()
    [review] = admin.http.get("/v1/company/reviews?state=chosen").json()["reviews"]
    assert review["candidate_id"] == review["candidates"][1]["id"]
    page.keyboard.press("u")
    expect(page.get_by_role("heading", name="Which one is")).to_be_visible()


def test_ai_field_is_defined_and_tried_on_a_sample(page, admin, picker):
    upload_list(page, "Website\n" + "\n".join(company.domain for company in picker.pick_companies(22)))
    page.goto("/console/ai-fields")
    click_button(page, "New AI field")
    page.get_by_role("textbox", name="Name", exact=True).fill("sector")
    page.get_by_label("Labels").fill("Software: sells software\nOther: anything else")
    click_button(page, "Save field")
    click_button(page, "Set up a trial")
    click_button(page, "Get the price")
    click_button(page, "Confirm and start")
    expect(page.get_by_role("heading", level=1)).to_contain_text("Completed")
    expect(page.get_by_role("cell", name=re.compile("^(Software|Other)$")).first).to_be_visible()
    expect(page.locator("tbody tr")).to_have_count(20)
    click_button(page, "Get the price of the whole list")
    expect(page.locator("dt:text('Rows to look up') + dd")).to_have_text("2")


def test_plan_is_applied_only_after_its_preview(page, admin, picker):
    items = [{"domain": picker.pick_company().domain, "ref": "1", "segment": "A"}]
    admin.enrich(items, track=True)
    page.goto("/console/plan")
    page.get_by_label("Yearly budget").fill("120")
    click_button(page, "Preview for free")
    expect(page.get_by_text("Preview", exact=True)).to_be_visible()
    assert admin.http.get("/v1/plan").status_code == 404
    click_button(page, "Confirm and apply")
    expect(page.get_by_text("Applied", exact=True)).to_be_visible()
    page.goto("/console/spend")
    expect(page.get_by_text("Companies: A")).to_be_visible()


def test_revoking_the_sessions_key_signs_out(page, admin):
    page.goto("/console/keys")
    click_button(page, "Create key")
    expect(page.locator("#new-key")).to_contain_text("enr_")
    click_button(page, f"Revoke {admin.key[:14]}")
    expect(page.get_by_role("heading", name="Sign in")).to_be_visible()


def test_every_section_fits_a_phone_and_labels_its_controls(page, admin, picker):
    admin.enrich(
        [
            *build_domain_rows(picker.pick_companies(2)),
            {"name": picker.pick_namesakes(same_country=True)[0].name},
        ]
    )
    page.set_viewport_size({"width": 360, "height": 700})
    find_unlabelled = """[...document.querySelectorAll('input:not([type=hidden]), select, textarea')]
        .filter((it) => !it.labels.length && !it.ariaLabel).map((it) => it.name)"""
    for section in (*SECTIONS, *ADMIN_SECTIONS, "Lists"):
        page.get_by_role("navigation", name="Sections").get_by_role("link", name=section).click()
        expect(page.get_by_role("heading", level=1)).to_have_text(section)
        page.wait_for_load_state()
        assert page.evaluate("document.documentElement.scrollWidth") == 360, section
        assert page.evaluate(find_unlabelled) == [], section
