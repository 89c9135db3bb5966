"""Whatever comes in, a rule does not raise, and its result is storable and already normal."""

import json

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from enrich.rules import links, values
from enrich.rules.identity.resolution import InvalidIdentity, resolve_identity
from enrich.rules.normalization import cell_parsing, company_names, emails, person_names

quick = settings(max_examples=100, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))

RULES = [
    *(
        links.company_domain,
        links.company_linkedin,
        links.person_linkedin,
        links.twitter_url,
        links.image_url,
    ),
    *(emails.normalize_person_email, values.country_code, values.employee_range, values.revenue_range),
    *(values.founded_year, values.location, values.industry, values.description, values.display_name),
]
COLUMNS = {
    "company": ["domain", "name", "linkedin_url", "country"],
    "people": [
        "email",
        "linkedin_url",
        "full_name",
        "first_name",
        "last_name",
        "company_domain",
        "company_name",
    ],
}
STARTS = ["", "", "https://", "www.", "runa@", "linkedin.com/in/", "linkedin.com/company/", "Runa ", "Dr. "]
PIECES = [
    *(
        "osterholm",
        "Holm",
        "Runa",
        "osterholm.example",
        "Oster.com",
        "github.com",
        "gmail.com",
        "Sweden",
        "NA",
    ),
    *(
        "Jr.",
        "MA",
        "AB",
        "N/A",
        "10",
        "1987",
        "K",
        "%41",
        "%25",
        "&amp;",
        "xn--",
        "北島",
        "박",
        "İ",
        "ß",
        "ǰ",
    ),
    *" .,-/@'\"()<>|&?#\x00\ud800\u200b\u0301",
]
messy = st.builds(
    lambda start, pieces: start + "".join(pieces),
    st.sampled_from(STARTS),
    st.lists(st.sampled_from(PIECES), max_size=5),
)
texts = messy | st.text(st.characters(exclude_categories=()), max_size=12)
anything = texts | st.none() | st.booleans() | st.integers() | st.floats() | st.binary() | st.lists(texts)


def assert_storable(value):
    assert b"\\u0000" not in json.dumps(value, ensure_ascii=False, allow_nan=False).encode()


@settings(quick, max_examples=400)
@given(anything)
def test_values_are_storable_and_stable(value):
    for rule in RULES:
        result = rule(value)
        assert_storable(result)
        assert rule(result) == result, rule.__name__


@pytest.mark.parametrize("subject", COLUMNS)
@settings(quick, max_examples=300)
@given(data=st.data())
def test_an_identity_is_storable_and_stable(subject, data):
    item = data.draw(st.fixed_dictionaries(dict.fromkeys(COLUMNS[subject], st.none() | texts)))
    try:
        identity = resolve_identity(subject, item)
    except InvalidIdentity:
        return
    assert_storable([identity.key, identity.clues])
    assert resolve_identity(subject, identity.clues) == identity


@quick
@given(texts, texts)
def test_name_checks_are_symmetric(a, b):
    assert company_names.is_same_company_name(a, b) == company_names.is_same_company_name(b, a)
    assert person_names.is_same_person_name(a, b) == person_names.is_same_person_name(b, a)


@pytest.mark.parametrize("unit", ["a", "a.", "a@", " ", "\x00", "http://", "(", "\u0301", "9", "a, "])
@pytest.mark.parametrize("length", [2000, 1_000_000])
def test_huge_inputs_are_refused_or_capped(unit, length):
    huge = unit * (length // len(unit))
    for rule in RULES:
        assert len(str(rule(huge))) <= 2048
    for subject, columns in COLUMNS.items():
        with pytest.raises(InvalidIdentity):
            resolve_identity(subject, dict.fromkeys(columns, huge))


@quick
@given(st.from_regex(cell_parsing._PLAIN_LINK, fullmatch=True))
def test_a_plain_link_is_read_as_it_would_be_in_a_messy_cell(link):
    assert cell_parsing.split_entries(link) == cell_parsing.split_entries(f" {link}")


def test_remembered_readers_take_any_value_and_tell_numbers_from_booleans():
    sizes = [values.employee_range(each) for each in (1, True, "1", ["1"], {"1": 1}, " " * 200 + "1")]
    assert sizes == ["1-10", None, "1-10", None, None, "1-10"]
