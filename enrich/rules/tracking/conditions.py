"""Paths into an event's data, and conditions on them such as `data.score >= 50`. Nothing is executed."""

import json
import operator
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

KeyPath = tuple[str, ...]

_PATH = re.compile(r"(?:event\.)?data((?:\.[^\s.=!<>]+)+)")
_CONDITION = re.compile(
    r"(?P<path>[^\s=!<>]+)"
    r"(?:\s+(?P<unary>exists|missing)"
    r"|(?P<binary>\s*(?:[=!<>]=|[<>])|\s+(?:not in|in|contains)\b)(?P<value>.+))"
)


def _get_json_type(value: object) -> type:
    """Return the JSON type of `value`: 1 and 1.0 have the same type, and `true` has another."""
    return float if type(value) is int else type(value)


def _is_equal(actual: object, expected: object) -> bool:
    return _get_json_type(actual) is _get_json_type(expected) and actual == expected


def _build_comparison(compare: Callable[[Any, Any], bool]) -> Callable[[object, object], bool]:
    return lambda actual, expected: (
        _get_json_type(actual) is _get_json_type(expected) and compare(actual, expected)
    )


def _contains(container: object, part: object) -> bool:
    if isinstance(container, str):
        return isinstance(part, str) and part in container
    return isinstance(container, list) and any(_is_equal(each, part) for each in container)


_SCALARS = (str, float, bool)
_TESTS: dict[str, tuple[Callable[[object, object], bool], tuple[type, ...]]] = {
    "==": (_is_equal, _SCALARS),
    "!=": (lambda actual, expected: not _is_equal(actual, expected), _SCALARS),
    "<": (_build_comparison(operator.lt), (str, float)),
    "<=": (_build_comparison(operator.le), (str, float)),
    ">": (_build_comparison(operator.gt), (str, float)),
    ">=": (_build_comparison(operator.ge), (str, float)),
    "in": (lambda actual, expected: _contains(expected, actual), (list,)),
    "not in": (lambda actual, expected: not _contains(expected, actual), (list,)),
    "contains": (_contains, _SCALARS),
}
_KIND_NAMES = {str: '"text" in double quotes', float: "a number", bool: "true, false", list: "a JSON list"}


@dataclass(frozen=True, slots=True)
class Condition:
    path: KeyPath
    test: str
    value: object = None

    def is_true_for(self, data: Mapping[str, object]) -> bool:
        """Only `missing` is true for an absent or null value, so incomplete data triggers no paid call."""
        actual = get_path_value(data, self.path)
        if actual is None:
            return self.test == "missing"
        return self.test == "exists" or (self.test in _TESTS and _TESTS[self.test][0](actual, self.value))


def parse_path(text: str) -> KeyPath:
    match = _PATH.fullmatch(text)
    if not match:
        raise ValueError("a path starts with `data.`, as in data.company.website")
    return tuple(match[1].split(".")[1:])


def parse_condition(text: str) -> Condition:
    match = _CONDITION.fullmatch(text.strip())
    if not match:
        raise ValueError(f"give a path, then exists, missing, or one of {', '.join(_TESTS)} and a value")
    path = parse_path(match["path"])
    if match["unary"]:
        return Condition(path, match["unary"])
    test = match["binary"].strip()
    try:
        value = json.loads(match["value"])
    except ValueError:
        value = None
    kinds = _TESTS[test][1]
    if _get_json_type(value) not in kinds:
        raise ValueError(f"{test} takes one value: {', '.join(_KIND_NAMES[kind] for kind in kinds)}")
    return Condition(path, test, value)


def get_path_value(data: object, path: KeyPath) -> object:
    """Return None if `path` does not exist. A numeric key indexes a list."""
    for key in path:
        if isinstance(data, list) and key.isdecimal() and int(key) < len(data):
            data = data[int(key)]
        elif isinstance(data, Mapping):
            data = data.get(key)
        else:
            return None
    return data
