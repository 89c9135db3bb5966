import pycountry
import pytest

from enrich.rules import values


@pytest.mark.parametrize(
    ("code", "spellings"),
    [
        ("US", ["us", "U.S.A.", "the United States", "Estados Unidos", "United States (US)", "US - USA"]),
        ("GB", ["U.K.", "Scotland", "GBR", "Royaume-Uni"]),
        ("NA", ["NA", " na ", "Namibia"]),
        ("KR", ["south korea", "Korea, Republic of", "대한민국"]),
        ("TR", ["turkey", "Türkiye"]),
        ("CI", ["Cote d'Ivoire", "Ivory Coast"]),
        ("LC", ["St. Lucia"]),
        ("AT", ["Österreich", "Autriche"]),
        ("XK", ["kosovo"]),
        (
            None,
            ["N/A", "n.a.", "Germny", "EMEA", "Europe", "Ohio", "US, CA", "Georgia (US)", "ZZ", 840, None],
        ),
    ],
)
def test_countries(code, spellings):
    assert [values.country_code(spelling) for spelling in spellings] == [code] * len(spellings)


def test_every_country_reads_back_from_its_names():
    for country in pycountry.countries:
        spellings = (country.alpha_2, country.name.lower(), values.country_name(country.alpha_2))
        assert {values.country_code(spelling) for spelling in spellings} == {country.alpha_2}
    assert values.country_name("KR") == "South Korea"


@pytest.mark.parametrize(
    ("band", "spellings"),
    [
        ("1-10", [1, 10, "2 to 10", "0-1", "<10"]),
        ("11-50", [11, 50.0, "11 – 50 employees"]),
        ("51-200", ["50-200", "~120"]),
        ("501-1000", ["500-1K", "501-1,000", 1000]),
        ("1001-5000", ["1K-5K", "1-5k", "1.001-5.000", "1 200", "1.5K"]),
        ("10001+", ["10,000+", "100K+", "50K-100K", 2_100_000]),
        (None, [0, -4, True, "0+", "Nov-50", "50-11", "12 14", "4 cooks, 2 drivers", 10**400, float("nan")]),
    ],
)
def test_employee_ranges(band, spellings):
    assert [values.employee_range(spelling) for spelling in spellings] == [band] * len(spellings)


@pytest.mark.parametrize(
    ("band", "spellings"),
    [
        ("0-500K", [499_999, "$80,000"]),
        ("1M-5M", [1_000_000, "$1.250M", "USD 2 million", "1-5M"]),
        ("25M-75M", ["$30M-$50M"]),
        ("1B-10B", ["$1B-$5B", 2.5e9]),
        (None, [0, "0", "$10M-$50M", "$1B+", "€5M", "5M EUR", "lots", float("inf"), {}]),
    ],
)
def test_revenue_ranges(band, spellings):
    assert [values.revenue_range(spelling) for spelling in spellings] == [band] * len(spellings)


def test_each_band_is_its_own_reading():
    employees = "1-10 11-50 51-200 201-500 501-1000 1001-5000 5001-10000 10001+"
    revenues = "0-500K 500K-1M 1M-5M 5M-10M 10M-25M 25M-75M 75M-200M 200M-500M 500M-1B 1B-10B 100B-1T 10T+"
    assert " ".join(map(values.employee_range, employees.split())) == employees
    assert " ".join(map(values.revenue_range, revenues.split())) == revenues


def test_founded_years():
    assert {values.founded_year(given) for given in (1987, 1987.0, " 1987", "1987-04-01T00:00:00Z")} == {1987}
    unknown = (0, 87, 9999, True, 1987.5, "1987 or 1990", "1987-1990", float("nan"), None)
    assert {values.founded_year(given) for given in unknown} == {None}


@pytest.mark.parametrize(
    ("parts", "expected"),
    [
        (("toledo", "ohio", "united states"), "Toledo, Ohio, United States"),
        (("Toledo,Ohio, US",), "Toledo, Ohio, United States"),
        (("Toledo, Ohio, USA", "United States"), "Toledo, Ohio, United States"),
        (("singapore", None, "Singapore"), "Singapore"),
        (("seoul", "", "korea, republic of"), "Seoul, South Korea"),
        (("seoul, korea, republic of",), "Seoul, South Korea"),
        (("rio de janeiro", "N/A", "BR"), "Rio de Janeiro, Brazil"),
        (("McAllen", "tx"), "McAllen, TX"),
        (("Fresno, CA",), "Fresno, CA"),
        (("Granada",), "Granada"),
        (("\u1fc7",), "\u1fcc\u0342"),
        (("Luxembourg", "Capellen", "Luxembourg"), "Capellen, Luxembourg"),
        (("Leeds, England",), "Leeds, England"),
        ((None, "unknown", 5), None),
        ((), None),
    ],
)
def test_locations(parts, expected):
    assert values.location(*parts) == expected


@pytest.mark.parametrize(
    "expected", ["IT Services and IT Consulting", "Women's E-Learning", "Oil & Gas", "B2B"]
)
def test_an_industry_has_one_casing(expected):
    assert {values.industry(given) for given in (expected, expected.lower(), expected.upper())} == {expected}


def test_free_text_is_capped_and_otherwise_kept():
    assert len(values.description("x" * 5000)) == 2000
    assert len(values.display_name("x" * 5000)) == 256
    assert values.display_name(" eOster &amp;amp; Holm&#39;s ") == "eOster & Holm's"
    assert values.display_name("Oster&notes; <b>") == "Oster&notes; <b>"


@pytest.mark.parametrize("given", ["51-250", "251-1K", "500+", "under 50", "1-5000"])
def test_a_range_that_crosses_bands_is_not_guessed(given):
    assert values.employee_range(given) is None
