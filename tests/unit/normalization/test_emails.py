import pytest

from enrich.rules.normalization.emails import is_work_email, normalize_person_email
from enrich.rules.normalization.hosts import is_free_mail


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        (" Runa.L+CRM@Osterholm.Example.\n", "runa.l+crm@osterholm.example"),
        ("mailto:runa@osterholm.test?subject=Hi", "runa@osterholm.test"),
        ('"Lindqvist, Runa" <runa@osterholm.example>', "runa@osterholm.example"),
        ("runa@osterholm.example; RUNA@osterholm.example;", "runa@osterholm.example"),
        ("runa@osterholm.example (work)", "runa@osterholm.example"),
        ("runa@bücher.example", "runa@xn--bcher-kva.example"),
        ("o’neill@example.com", "o'neill@example.com"),
        ("maria.sales@osterholm.example", "maria.sales@osterholm.example"),
        ("infante@osterholm.example", "infante@osterholm.example"),
        ("12345678@qq.com", "12345678@qq.com"),
    ],
)
def test_addresses(given, expected):
    assert normalize_person_email(given) == expected


@pytest.mark.parametrize(
    "local",
    [
        *(
            "info",
            "Sales+eu",
            "sales.emea",
            "info2",
            "no-reply",
            "noreply-4711",
            "customer.service",
            "kontakt",
        ),
        *("test", "noemail", "first.last", "email_not_unlocked", "r***a", "{first}", "a..b", ".a", "a" * 65),
    ],
)
def test_mailboxes_that_identify_no_person(local):
    assert normalize_person_email(f"{local}@osterholm.example") is None


@pytest.mark.parametrize(
    "given",
    [
        *("runa@osterholm", "runa@osterholm.com.invalid", "runa@192.0.2.1", "runa@domain.com", "@a.example"),
        *("runa lindqvist@a.example", "runa@a.example,odd@a.example", "runa@a.example / odd@b.example"),
        *("Runa <runa@a.example>, Odd <odd@a.example>", "runa@@a.example", None, 5),
    ],
)
def test_not_one_address(given):
    assert normalize_person_email(given) is None


def test_free_mail_is_not_work():
    assert is_free_mail("Hotmail.co.th")
    assert not is_free_mail("hotmail.osterholm.example")
    assert is_work_email("runa@osterholm.example")
    assert is_work_email("runa@alibaba.com")
    assert not any(map(is_work_email, ["runa@gmail.com", "runa@sky.com", "info@osterholm.example", "runa"]))
