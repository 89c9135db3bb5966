import pytest

from enrich.rules.identity.work_addresses import is_address_at_employer, is_address_of_name


@pytest.mark.parametrize(
    ("name", "matching", "unrelated"),
    [
        (
            "Jane Pell",
            "jane.pell jpell pellj jane pell jp jane.p2 pell_jane+crm",
            "john.pell jane.tarn bo 123",
        ),
        ("Jörg Müller-Lang", "joerg.mueller jmuller-lang jorg.lang", "jan.mueller"),
        ("Mary Ann O'Neil", "mary.oneil maoneil maryann.oneil", "mark.oneil"),
        ("Christopher Li", "chris.li cli", "julian.lind"),
        ("Paula Martinez", "paula.martinez pmartinez paula.m", "paul.martinez paula.martin"),
    ],
)
def test_an_address_is_built_from_the_name(name, matching, unrelated):
    for local_part in (*matching.split(), *unrelated.split()):
        assert is_address_of_name(f"{local_part}@vale.com", name) == (local_part in matching.split()), (
            local_part
        )


@pytest.mark.parametrize(
    ("host", "domain", "name", "expected"),
    [
        ("uk.vale.com", "vale.de", None, True),
        ("pell.com", "vale.com", "Pell", False),
        ("tarnvalehq.com", None, "Tarn Vale GmbH", True),
        ("tarn-uk.com", None, "The Tarn Group", True),
        ("tarnish.com", None, "Tarn", False),
    ],
)
def test_an_address_is_at_the_employer(host, domain, name, expected):
    assert is_address_at_employer(f"jane@{host}", domain, name) == expected
