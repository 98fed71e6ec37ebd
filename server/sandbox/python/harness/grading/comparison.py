"""Decides whether a result is right, by EvalPlus's rules. It only ever sees plain data."""

import math
from collections.abc import Callable
from typing import Any

FLOAT_ATOL = 1e-6
RTOL = 1e-7
ROOT_TOLERANCE = 1e-4


def _found(actual: Any, expected: Any, _arguments: Any) -> bool:
    return (actual if isinstance(actual, bool) else actual is not None) == (expected is not None)


def _pyramid_by_height(actual: Any, _expected: Any, arguments: Any) -> bool:
    base, height = arguments
    slant = math.hypot(base / 2, height)
    return bool(actual == round(base**2 + 2 * base * slant))


def _padded_digit_distance(actual: Any, _expected: Any, arguments: Any) -> bool:
    width = max(len(str(number)) for number in arguments)
    first, second = (str(number).zfill(width) for number in arguments)
    return bool(actual == sum(abs(int(a) - int(b)) for a, b in zip(first, second, strict=True)))


def _polynomial_root(actual: Any, _expected: Any, arguments: Any) -> bool:
    terms = (factor * math.pow(actual, power) for power, factor in enumerate(arguments[0]))
    return bool(abs(sum(terms)) <= ROOT_TOLERANCE)


# An oracle can accept a result that does not equal the reference's.
ORACLES: dict[str, Callable[[Any, Any, Any], bool]] = {
    "same_set": lambda actual, expected, _arguments: set(actual) == set(expected),
    "found": _found,
    "pyramid_by_height": _pyramid_by_height,
    "padded_digit_distance": _padded_digit_distance,
    "polynomial_root": _polynomial_root,
}


def wants_tolerance(expected: object) -> bool:
    """Returns whether the expected value is a float, or a flat sequence of floats.

    Such a value turns the tolerance on for the rest of its check.
    """
    if isinstance(expected, list | tuple):
        return bool(expected) and all(isinstance(item, float) for item in expected)
    return isinstance(expected, float)


def matches(actual: Any, expected: Any, arguments: Any, oracle: str | None, atol: float) -> bool:
    try:
        if actual == expected:
            return True
        if oracle and ORACLES[oracle](actual, expected, arguments):
            return True
        return atol != 0 and type(actual) is type(expected) and _near(actual, expected, atol)
    except (TypeError, ValueError, ArithmeticError):
        # The result has a type or shape that cannot be compared with the expected value.
        return False


def _near(actual: Any, expected: Any, atol: float) -> bool:
    if isinstance(actual, list | tuple) and isinstance(expected, list | tuple):
        return all(_near(a, e, atol) for a, e in zip(actual, expected, strict=True))
    if actual == expected:
        return True
    return abs(expected) != math.inf and bool(abs(actual - expected) <= atol + RTOL * abs(expected))
