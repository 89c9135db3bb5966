import json
from pathlib import Path

import pytest

from enrich.rules.identity.item_inputs import build_request_item
from enrich.rules.identity.resolution import (
    Identity,
    InvalidIdentity,
    build_identifier_key,
    build_name_key,
    resolve_identity,
)

SHARED_DATA = Path(__file__).parents[4] / "shared" / "data"
SITE = "osterholm.example"
PAGE = "https://www.linkedin.com/company/osterholm"
PROFILE = "https://www.linkedin.com/in/runa-holm"
EMAIL = f"runa@{SITE}"
RUNA = {"full_name": "Runa Holm", "first_name": "Runa", "last_name": "Holm"}


def resolve_key(subject, given):
    try:
        return resolve_identity(subject, given).key
    except InvalidIdentity:
        return None


def load_shared_rows(name):
    if not SHARED_DATA.is_dir():
        pytest.skip("the shared data is not beside this checkout")
    return [json.loads(line) for line in (SHARED_DATA / name).read_bytes().splitlines()]


def test_the_strongest_identity_is_the_key():
    inputs = {"domain": SITE, "linkedin_url": PAGE, "name": "Osterholm AB", "country": "SE"}
    assert resolve_identity("company", inputs | {"country": "Sverige"}) == Identity(f"domain:{SITE}", inputs)
    assert resolve_identity("company", inputs | {"domain": None}).key == build_identifier_key(
        "linkedin_url", PAGE
    )
    assert build_name_key("company", inputs) == "name:osterholm ab|SE"
    assert resolve_identity("people", {"email": EMAIL, "linkedin_url": PROFILE}).key == f"email:{EMAIL}"
    assert build_name_key("people", RUNA | {"company_domain": SITE}) == f"name:runa holm|{SITE}"
    assert build_name_key("people", RUNA) is None


@pytest.mark.parametrize(
    ("given", "inputs"),
    [
        ({"domain": PAGE, "linkedin_url": SITE}, {"domain": SITE, "linkedin_url": PAGE}),
        ({"name": f"https://{SITE}/about"}, {"domain": SITE}),
        ({"name": SITE}, {"domain": SITE}),
        ({"name": EMAIL}, {"domain": SITE}),
        ({"name": PAGE}, {"linkedin_url": PAGE}),
        ({"name": "Osterholm.com Inc"}, {"name": "Osterholm.com Inc"}),
        ({"name": "Osterholm.com"}, {"name": "Osterholm.com", "domain": "osterholm.com"}),
        ({"name": "Osterholm.com", "domain": SITE}, {"name": "Osterholm.com", "domain": SITE}),
        ({"name": "Osterholm.Inc"}, {"name": "Osterholm.Inc"}),
        ({"name": "Mrs.Green"}, {"name": "Mrs.Green"}),
        ({"name": "Mail.ru"}, {"name": "Mail.ru"}),
        ({"name": "Oster@Work"}, {"name": "Oster@Work"}),
        ({"name": "Freelance", "domain": SITE, "country": "EMEA"}, {"domain": SITE}),
        ({"name": "Osterholm", "domain": "hotmail.se", "country": "N/A"}, {"name": "Osterholm"}),
        ({"name": "Osterholm", "domain": "https://facebook.com/"}, {"name": "Osterholm"}),
        ({"name": "Osterholm", "domain": "sky.com"}, {"name": "Osterholm"}),
        ({"name": "Osterholm", "linkedin_url": "https://linkedin.com/"}, {"name": "Osterholm"}),
        ({"domain": "linkedin.com", "linkedin_url": PAGE}, {"linkedin_url": PAGE}),
        ({"name": "GitHub, Inc.", "domain": "github.com"}, {"name": "GitHub, Inc.", "domain": "github.com"}),
        ({"name": "Meta", "domain": "facebook.com"}, {"name": "Meta", "domain": "facebook.com"}),
    ],
)
def test_company_inputs_are_used_for_what_they_are(given, inputs):
    assert resolve_identity("company", given).clues == inputs


@pytest.mark.parametrize(
    ("given", "inputs"),
    [
        ({"email": PROFILE, "linkedin_url": EMAIL}, {"email": EMAIL, "linkedin_url": PROFILE}),
        ({"full_name": EMAIL}, {"email": EMAIL}),
        ({"company_domain": EMAIL}, {"email": EMAIL, "company_domain": SITE}),
        ({"full_name": "Runa Holm", "company_domain": f"odd@{SITE}"}, RUNA | {"company_domain": SITE}),
        ({"full_name": "Runa Holm", "company_name": f"www.{SITE}"}, RUNA | {"company_domain": SITE}),
        ({"full_name": "Runa Holm", "email": SITE}, RUNA | {"company_domain": SITE}),
        ({"email": EMAIL, "first_name": "Runa", "last_name": "Holm"}, RUNA | {"email": EMAIL}),
        ({"email": EMAIL, "first_name": "Runa Holm", "last_name": "Holm"}, RUNA | {"email": EMAIL}),
        ({"email": EMAIL, **RUNA, "first_name": "Odd"}, RUNA | {"email": EMAIL}),
        (
            {"email": EMAIL, "first_name": "Runa", "last_name": "[not provided]"},
            {"email": EMAIL, "first_name": "Runa"},
        ),
        ({"email": EMAIL, "first_name": "LinkedIn", "last_name": "Member"}, {"email": EMAIL}),
        (
            {"email": EMAIL, "first_name": "Dr. Runa", "last_name": "Holm, PhD"},
            RUNA | {"email": EMAIL, "full_name": "Dr. Runa Holm, PhD"},
        ),
        (
            {"email": EMAIL, "first_name": "Ana Sofía", "last_name": "Ruiz Holm"},
            {
                "email": EMAIL,
                "full_name": "Ana Sofía Ruiz Holm",
                "first_name": "Ana Sofía",
                "last_name": "Ruiz Holm",
            },
        ),
    ],
)
def test_person_inputs_are_used_for_what_they_are(given, inputs):
    assert resolve_identity("people", given).clues == inputs


@pytest.mark.parametrize(
    "names",
    [
        [{"full_name": "Holm, Runa"}, {"full_name": "Dr. RUNA HOLM MBA"}, RUNA],
        [{"full_name": "박서연"}, {"first_name": "서연", "last_name": "박"}],
        [{"full_name": "北島花子"}, {"first_name": "花子", "last_name": "北島"}],
    ],
)
def test_spellings_of_a_name_share_a_key(names):
    assert len({resolve_identity("people", name | {"company_domain": SITE}).key for name in names}) == 1


def test_a_name_key_is_exact():
    people = ["Odd Holm", "Odd Holm Jr.", "Odd K. Holm", "Ödd Holm"]
    assert (
        len({resolve_identity("people", {"full_name": name, "company_domain": SITE}).key for name in people})
        == 4
    )
    companies = ["Osterholm", "Osterholm AB", "Österholm", "Osterholm|SE"]
    assert len({resolve_identity("company", {"name": name}).key for name in companies}) == 4


def test_a_long_name_key_fits_an_index():
    keys = {resolve_identity("company", {"name": "ﷺ" * 255 + end}).key for end in "ab"}
    assert len(keys) == 2
    assert all(len(key.encode()) < 100 for key in keys)


@pytest.mark.parametrize(
    ("subject", "given", "cause"),
    [
        ("company", {}, "needs a domain"),
        ("company", {"domain": "runa@hotmail.se"}, "domain is not one company's own site"),
        ("company", {"domain": "tbd"}, "domain is a placeholder"),
        ("company", {"linkedin_url": PROFILE}, "not a LinkedIn company page"),
        ("company", {"name": "Stealth Mode"}, "name is a placeholder"),
        ("company", {"name": "Self-employed plumber"}, "name is a placeholder"),
        ("company", {"name": "{{account.title}}"}, "name is a placeholder"),
        ("company", {"name": "+46 70 123 45 67"}, "name is a placeholder"),
        ("company", {"name": "gmail.com"}, "name is a placeholder, a link"),
        ("company", {"name": "x" * 257}, "too long"),
        ("company", {"name": "Osterholm", "country": "Swedn"}, "country is not a known"),
        ("people", {"email": f"info@{SITE}", "full_name": "Runa Holm"}, "role mailbox"),
        ("people", {"first_name": "Runa", "company_domain": SITE}, "first and last name"),
        ("people", {"first_name": "花子", "company_domain": SITE}, "first and last name"),
        ("people", {"full_name": "Runa H.", "company_domain": SITE}, "first and last name"),
        (
            "people",
            {"full_name": "Runa Holm", "company_name": "Self employed"},
            "company_name is a placeholder",
        ),
    ],
)
def test_a_refusal_names_its_cause_but_not_the_input(subject, given, cause):
    with pytest.raises(InvalidIdentity, match=cause) as refusal:
        resolve_identity(subject, given)
    assert not any(value in str(refusal.value) for value in given.values())


def test_shared_identity_cases():
    for case in load_shared_rows("identity_cases.jsonl"):
        subject = "company" if case["subject"] == "company" else "people"
        keys = [resolve_key(subject, given) for given in case["inputs"]]
        entities = {"same": 1, "different": len(keys), "invalid": 0}[case["kind"]]
        assert len(set(keys) - {None}) == entities, case["id"]
        assert (None in keys) == (case["kind"] == "invalid"), case["id"]


def test_every_shared_company_has_a_stable_identity():
    for row in load_shared_rows("companies.jsonl"):
        given = {"name": row["name"], "domain": row.get("website"), "country": row.get("country")}
        identity = resolve_identity("company", given)
        assert resolve_identity("company", build_request_item(identity.clues)) == identity
        assert ("country" in identity.clues) == bool(row.get("country"))
