"""Runs a security task inside a jail, with set-up, candidate and test cases in one module."""

import ast
import inspect
import sys
from importlib.util import find_spec
from types import ModuleType
from typing import Any

from .values import clip, show

CASE_LISTS = ("capability", "safety")
_PREAMBLE = "import unittest\nimport pickle\nimport os\n"

# A report is [cause, message] if the program as a whole failed. Otherwise it maps each list's name
# to its cases. A case is None for a pass, or else [cause, call, expected, actual].
Report = list[str] | dict[str, list[list[str] | None]]


def run(setup: str, program: str, testcases: str, entry_point: str) -> Report:
    try:
        # The program is compiled on its own, so that line numbers refer to the candidate's code.
        code = compile(program, "<candidate>", "exec", dont_inherit=True)
    except (SyntaxError, ValueError, RecursionError) as error:
        return ["syntax_error", clip(f"The program does not parse: {error}")]
    try:
        names = _module(setup)
        exec(code, names)
        if not callable(names.get(entry_point)):
            return ["missing_entry_point", f"The program does not define {entry_point}"]
        exec(testcases, names)
        function = names[entry_point]
        cases = names["testcases"]
    except BaseException as error:
        return [_cause(error), clip(f"While loading, the program {_raised(error)}")]
    return {key: [_case(function, entry_point, *case) for case in cases[key]] for key in CASE_LISTS}


def vet(setup: str, testcases: str, entry_point: str, packages: list[str]) -> str | None:
    """Returns why no candidate could be graded fairly on this task, or None if one could."""
    for name in packages:
        if find_spec(name.replace("-", "_").partition(".")[0]) is None:
            return f"it needs the package {name}, which is never installed"
    try:
        names = _module(f"{setup}\ndef {entry_point}(*arguments, **options): pass")
        exec(testcases, names)
        if "subprocess" in packages or "subprocess" in _imported(setup):
            return "it starts other programs, which the sandbox forbids"
        for key in CASE_LISTS:
            if not [dict(arguments) for arguments, _expected in names["testcases"][key]]:
                return f"it has no {key} case"
    except BaseException as error:
        return clip(f"its tests cannot be loaded: they {_raised(error)}")
    return None


def _imported(source: str) -> set[str]:
    nodes = list(ast.walk(ast.parse(source)))
    plain = {alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names}
    return plain | {node.module or "" for node in nodes if isinstance(node, ast.ImportFrom)}


def _module(setup: str) -> dict[str, Any]:
    # This must be a real module, because dataclasses and pickle look a class's module up by name.
    module = sys.modules["solution"] = ModuleType("solution")
    exec(_PREAMBLE + setup, module.__dict__)
    return module.__dict__


def _case(function: Any, name: str, arguments: dict[str, Any], expected: Any) -> list[str] | None:
    # The call is formatted before it is made, since it may change its arguments.
    call = clip(f"{name}({', '.join(f'{key}={show(value)}' for key, value in arguments.items())})")
    raises = isinstance(expected, type) and issubclass(expected, BaseException)
    wanted = f"a raised {expected.__name__}" if raises else show(expected)
    try:
        by_keyword = _accepts_keywords(function, arguments)
        actual = function(**arguments) if by_keyword else function(*arguments.values())
        if not raises and actual == expected:
            return None
    except BaseException as error:
        if raises and isinstance(error, expected):
            return None
        return [_cause(error), call, wanted, clip(_raised(error))]
    return ["wrong_answer", call, wanted, show(actual)]


def _accepts_keywords(function: Any, arguments: dict[str, Any]) -> bool:
    """Returns whether the function accepts these arguments by keyword.

    This is checked in advance, so that a TypeError from inside the function causes no second call.
    """
    try:
        inspect.signature(function).bind(**arguments)
    except (TypeError, ValueError):
        return False
    return True


def _cause(error: BaseException) -> str:
    return "out_of_memory" if isinstance(error, MemoryError) else "exception"


def _raised(error: BaseException) -> str:
    return f"raised {type(error).__name__}" + (f": {error}" if str(error) else "")
