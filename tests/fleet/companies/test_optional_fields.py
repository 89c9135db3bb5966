"""The fields that are requested by name, on the real fleet."""

import pytest

HUNTER_FIELDS = ["phone", "technologies", "parent_domain"]


def list_paid_sources(item):
    return [attempt["source"] for attempt in item["attempts"] if not attempt["cached"]]


def test_only_the_source_that_supplies_a_field_is_called(caller, picker):
    company = picker.pick_company()
    item = caller.enrich_one({"domain": company.domain}, fields=HUNTER_FIELDS)
    assert list_paid_sources(item) == ["hunter.company"]
    assert [item["values"].get(name) for name in HUNTER_FIELDS] == [
        company.optional_values[name] for name in HUNTER_FIELDS
    ]


def test_a_person_has_a_seniority_and_a_department(caller, picker):
    person = picker.pick_person()
    item = caller.enrich_one({"email": person.work_email}, "people", fields=["seniority", "department"])
    assert (item["state"], item["values"]) == ("complete", person.optional_values)


@pytest.mark.parametrize(
    ("order", "name", "expected_source"),
    [
        (["explorium.match", "explorium.firmographics"], "naics_code", "explorium.firmographics"),
        (["hunter.company"], "employee_count", "hunter.company"),
    ],
)
def test_a_result_cached_before_a_field_existed_serves_only_its_own_fields(
    caller, picker, order, name, expected_source
):
    company = picker.pick_company()
    row = {"domain": company.domain}
    caller.enrich_one(row, fields=["industry"], order=order)
    caller.run_sql(
        """
        UPDATE answers SET candidates = (
            SELECT jsonb_agg((it - 'optional_fields') #- ARRAY['values', :name])
            FROM jsonb_array_elements(CAST(candidates AS jsonb)) it)
        WHERE tenant = :tenant AND misses = 0
        """,
        name=name,
    )
    old_field = caller.enrich_one(row, fields=["country"], order=order)
    assert (old_field["state"], list_paid_sources(old_field)) == ("complete", [])
    new_field = caller.enrich_one(row, fields=["name", name], order=order)
    assert new_field["values"][name] == company.optional_values[name]
    assert list_paid_sources(new_field) == [expected_source]


def test_a_field_that_the_vendor_lacks_is_not_paid_for_again(caller, picker, sandbox):
    company = picker.pick_company()
    sandbox.set_company(company.index, gaps={"hunter.phone"})
    first, second = (caller.enrich_one({"domain": company.domain}, fields=["phone"]) for _ in range(2))
    assert (list_paid_sources(first), list_paid_sources(second)) == (["hunter.company"], [])
    assert second["reasons"] == {"phone": "no_value"}
