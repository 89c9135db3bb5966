from benchmarks.emails.__main__ import list_orders, measure_order
from benchmarks.emails.simulation import STUDIES, Assumptions, Person


def test_cheapest_finds_more_for_less_and_fills_no_detectably_dead_address():
    rates, people = STUDIES["A (optimistic)"], [Person(1, index, Assumptions()) for index in range(150)]
    orders = list_orders(list(rates))
    baseline = measure_order(people, orders["fullenrich.email alone"], rates, is_cheapest=False)
    cheapest = measure_order(people, orders["cheapest"], rates, is_cheapest=True)
    assert cheapest["usable"] > baseline["usable"]
    assert cheapest["cost"] < baseline["cost"]
    assert cheapest["detectable"] == 0
