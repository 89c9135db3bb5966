import pytest

from enrich.rules.identity.url_redaction import redact_url

TERMS = ["ada@orvane.example", "linkedin.com/in/ada-pell", "zoë pell"]


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        ("/hook?to=ADA%40orvane.example&run=1", "/hook?to=erased&run=1"),
        ("/ada@orvane.example/done", "/erased/done"),
        ("/?p=https%3A%2F%2Flinkedin.com%2Fin%2Fada-pell", "/?p=https%3A%2F%2Ferased"),
        ("/?p=https://www.linkedin.com/in/ada-pell/", "/?p=https://www.erased/"),
        ("/?name=Zo%C3%AB+Pell", "/?name=erased"),
        ("/?to=nada@orvane.example", "/?to=nada@orvane.example"),
        ("/?to=ada@orvane.example.org", "/?to=ada@orvane.example.org"),
        ("/?p=linkedin.com/in/ada-pell-2", "/?p=linkedin.com/in/ada-pell-2"),
    ],
)
def test_only_whole_terms_are_redacted(path, expected):
    assert redact_url(f"https://crm.example{path}", TERMS) == f"https://crm.example{expected}"


def test_the_host_is_never_redacted():
    assert redact_url("https://ada/ada", ["ada"]) == "https://ada/erased"
