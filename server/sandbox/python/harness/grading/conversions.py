"""Converts arguments to types that JSON cannot express. A task names the conversion it needs."""

from collections.abc import Callable
from typing import Any

Arguments = list[Any]


def _rows(table: Any) -> list[tuple[Any, ...]]:
    return [tuple(row) for row in table]


def _deep(value: Any) -> Any:
    return tuple(_deep(item) for item in value) if isinstance(value, list) else value


def _list_members(items: Any) -> tuple[Any, ...]:
    return tuple(tuple(item) if isinstance(item, list) else item for item in items)


CONVERSIONS: dict[str, Callable[[Arguments], Arguments]] = {
    "all_tuples": lambda a: [tuple(argument) for argument in a],
    "all_lists_of_tuples": lambda a: [_rows(argument) for argument in a],
    "all_tuples_of_tuples": lambda a: [tuple(_rows(argument)) for argument in a],
    "all_deep_tuples": lambda a: [_deep(argument) for argument in a],
    "first_tuple": lambda a: [tuple(a[0]), *a[1:]],
    "second_tuple": lambda a: [a[0], tuple(a[1]), *a[2:]],
    "first_list_of_tuples": lambda a: [_rows(a[0]), *a[1:]],
    "first_dict_of_tuples": lambda a: [{key: tuple(v) for key, v in a[0].items()}, *a[1:]],
    "only_first_mixed_tuple": lambda a: [_list_members(a[0])],
    "only_first_complex": lambda a: [complex(a[0])],
    "float_and_complex": lambda a: [float(a[0]), complex(a[1])],
}
