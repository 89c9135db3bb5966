"""The normalisers of the fields that are in no preset."""

import pytest

from enrich.rules.fields import get_field
from enrich.rules.values import normalize_phone


@pytest.mark.parametrize(
    ("name", "raw_value", "expected"),
    [
        ("phone", "+1 (201) 555-0123", "+12015550123"),
        ("phone", "+44 (0)20 7946 0958", "+442079460958"),
        ("phone", "020 7946 0958", None),
        ("phone", "+1 555", None),
        ("phone", 12015550123, None),
        ("technologies", ["React", "google-analytics", "react", "", 7], ["google analytics", "react"]),
        ("technologies", [], None),
        ("technologies", "react", None),
        ("parent_domain", "https://www.Tarn.example/", "tarn.example"),
        ("employee_count", 84, 84),
        ("employee_count", "1,200", 1200),
        *(("employee_count", it, None) for it in (0, "51-200", "10+", True, 2.5, float("nan"), 10**9)),
        ("naics_code", 333922, "333922"),
        *(("naics_code", it, None) for it in ("3", "3339221", "31-33", True)),
        ("seniority", "Executive", "executive"),
        ("department", "human_resources", "human resources"),
        ("department", "_", None),
    ],
)
def test_a_value_has_one_form(name, raw_value, expected):
    field = get_field(name)
    assert field.normalize(raw_value) == expected
    assert expected is None or field.is_normalized(expected)


def test_a_national_number_is_parsed_for_the_companys_country():
    assert normalize_phone("020 7946 0958", "GB") == "+442079460958"
