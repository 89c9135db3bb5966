"""Names and addresses in the forms that CRMs store."""

import pytest

from enrich.answers import Candidate
from enrich.rules.identity.acceptance import evaluate_candidates
from enrich.rules.links import company_domain
from enrich.rules.normalization.emails import is_work_email
from enrich.subjects import PEOPLE

EMAIL = "m.tarn@tarnvale.example"


@pytest.mark.parametrize(
    ("given_name", "vendor_name", "expected"),
    [
        ("Mike Tarn", "Michael Tarn", "accepted"),
        ("Michael Tarn", "Mike Tarn", "accepted"),
        ("Robert (Bob) Tarn", "Bob Tarn", "accepted"),
        ("Wei (Stella) Tarn", "Stella Tarn", "accepted"),
        ("Mike Tarn", "Martin Tarn", "rejected"),
        ("Mike Tarn", "Michael Holm", "rejected"),
        ("Paul Tarn", "Paula Tarn", "rejected"),
        ("Mike Tarn Jr.", "Michael Tarn Sr.", "rejected"),
    ],
)
def test_nickname_is_accepted_with_shared_identifier(given_name, vendor_name, expected):
    candidate = Candidate({"full_name": vendor_name}, {"email": EMAIL}, (vendor_name,))
    assert (
        evaluate_candidates(PEOPLE, {"email": EMAIL, "full_name": given_name}, [candidate]).outcome
        == expected
    )


def test_nickname_is_rejected_without_shared_identifier():
    candidate = Candidate({"title": "CFO"}, {}, ("Michael Tarn",), echoed=True)
    inputs = {"full_name": "Mike Tarn", "company_domain": "tarnvale.example"}
    assert evaluate_candidates(PEOPLE, inputs, [candidate]).detail == "other_name"


@pytest.mark.parametrize(
    "host", ["alum.tarnvale.example", "private.icloud.com", "guerrillamail.com", "team.mailinator.com"]
)
def test_personal_mailbox_is_neither_a_work_address_nor_a_company(host):
    assert not is_work_email(f"ilse@{host}")
    assert company_domain(f"ilse@{host}") is None


def test_alumni_host_can_be_a_company():
    assert company_domain("https://alumni.tarnvale.example") == "alumni.tarnvale.example"
    assert is_work_email("ilse@alumni.example")
