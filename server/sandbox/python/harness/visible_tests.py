"""Writes the file of tests that an agent is given to run. It needs nothing but Python itself."""

import ast
import marshal
from typing import Any

from .grading import script_case
from .grading.cases import Case, unpack
from .grading.comparison import FLOAT_ATOL, RTOL
from .grading.scripts import case_names
from .grading.values import decode

MAX_CASES = 20
MAX_LINE_CHARS = 400

_HEAD = """import unittest

from solution import {name}


class SolutionTest(unittest.TestCase):
"""
_ASSERT_NEAR = """\
    def assert_near(self, actual, expected):
        if isinstance(expected, (list, tuple)):
            self.assertEqual((type(actual), len(actual)), (type(expected), len(expected)))
            for pair in zip(actual, expected):
                self.assert_near(*pair)
        elif actual != expected:
            self.assertAlmostEqual(actual, expected, delta={atol} + {rtol} * abs(expected))
"""
_TAIL = '\n\nif __name__ == "__main__":\n    unittest.main()\n'


def _literal(value: object) -> str | None:
    """Returns the Python for a value, if it reads back as the same value."""
    text = repr(value)
    try:
        return text if len(text) <= MAX_LINE_CHARS and ast.literal_eval(text) == value else None
    except (ValueError, SyntaxError):
        return None


def _call_and_result(case: Case) -> str | None:
    if case.expected is None and case.digest is not None:
        return None
    try:
        parts = [*map(_literal, marshal.loads(case.arguments)), _literal(decode(case.expected))]
    except (ValueError, RecursionError):
        return None
    if None in parts:
        return None
    return f"({', '.join(map(str, parts[:-1]))}), {parts[-1]}"


def of_cases(name: str, atol: float, packed: bytes, *, hides_half: bool) -> dict[str, Any] | None:
    """Returns a file with the first cases that are short enough to read, and their positions."""
    cases = unpack(packed)
    methods: list[str] = []
    positions: list[int] = []
    for position, case in enumerate(cases[: len(cases) // 2] if hides_half else cases):
        if case.wants_tolerance:
            atol = atol or FLOAT_ATOL
        if len(positions) < MAX_CASES and (rest := _call_and_result(case)):
            positions.append(position)
            check = "assert_near" if atol else "assertEqual"
            body = f"        self.{check}({name}{rest})\n"
            methods.append(f"    def test_{len(positions)}(self):\n{body}")
    if not positions:
        return None
    helpers = [_ASSERT_NEAR.format(atol=atol, rtol=RTOL)] if atol else []
    source = _HEAD.format(name=name) + "\n".join(helpers + methods) + _TAIL
    return {"source": source, "cases": positions}


def of_script(name: str, tests: str) -> dict[str, Any]:
    """Returns a file with a whole test script, and the calls that run its cases."""
    calls = []
    for case in case_names(tests):
        owner, _, method = case.rpartition(".")
        if case == script_case.CHECK:
            calls.append(f"check({name})")
        elif case and not owner:
            calls.append(f"{case}()")
        elif case and "TestCase" not in tests:
            calls.append(f"{owner}().{method}()")
    calls.append("import unittest; unittest.main()" if "TestCase" in tests else 'print("OK")')
    main = "".join(f"    {call}\n" for call in calls)
    source = (
        f'from solution import {name}\n\n{tests.strip()}\n\n\nif __name__ == "__main__":\n{main}'
    )
    return {"source": source, "cases": None}
