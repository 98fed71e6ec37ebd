"""Checks that are test code: which cases a script has, and what became of each.

A script shares its process with the candidate, so this guards against mistakes and not against a
program that sets out to cheat.
"""

import ast
import marshal
from typing import Any

from ..isolation.jail import Jail, Stopped
from . import script_case
from .caller import VALUE
from .cases import BrokenTask
from .examiner import CHECK_SECONDS, MOST_FAILURES_SHOWN
from .session import Session
from .values import clip

CASE_SECONDS = 10.0
# What a script raises when it is at fault itself, whatever the candidate does.
OWN_FAULTS = ("NameError", "ImportError", "ModuleNotFoundError", "FileNotFoundError")


def case_names(tests: str) -> list[str]:
    """Test functions and methods, `check(candidate)`, or else the script as a whole."""
    try:
        body = ast.parse(tests).body
    except (SyntaxError, ValueError, RecursionError) as error:
        raise BrokenTask(f"its test code does not parse: {error}") from None
    names: list[str] = []
    for node in body:
        for member in node.body if isinstance(node, ast.ClassDef) else [node]:
            if not isinstance(member, ast.FunctionDef | ast.AsyncFunctionDef):
                continue
            owner = f"{node.name}." if isinstance(node, ast.ClassDef) else ""
            parameters = len(member.args.args) - len(member.args.defaults) - bool(owner)
            if member.name.startswith("test"):
                if parameters > 0 or isinstance(member, ast.AsyncFunctionDef):
                    raise BrokenTask(f"{member.name} must be a plain function without parameters")
                names.append(owner + member.name)
            elif (owner, member.name, parameters) == ("", script_case.CHECK, 1):
                names.append(member.name)
    return list(dict.fromkeys(names)) or [script_case.WHOLE]


def run_tests(jail: Jail, program: str, entry_point: str, tests: str) -> dict[str, Any]:
    names = case_names(tests)
    calls = [(marshal.dumps([program, entry_point, tests, name]), VALUE) for name in names]
    session = Session(jail, f"from {script_case.__name__} import run", "run", calls)
    report: dict[str, Any] = {"total": len(names), "cause": None, "detail": None}
    passed: list[bool] = []
    failures: list[dict[str, Any]] = []
    seconds_left = CHECK_SECONDS
    for index, name in enumerate(names):
        stopped = False
        try:
            result = session.next(min(CASE_SECONDS, seconds_left), lambda _digest: False)
            seconds_left -= result.seconds
            match result.value():
                case None:
                    passed.append(True)
                    continue
                case [str(cause), str(line), str(actual)]:
                    pass
                case _:
                    raise Stopped("crash", "interfered with the grader")
        except Stopped as stop:
            cause, line, actual, stopped = stop.cause, "", str(stop), True
        passed.append(False)
        report["cause"] = report["cause"] or cause
        where = clip(": ".join(part for part in (name, line) if part))
        failures.append({"index": index, "input": where, "expected": "a pass", "actual": actual})
        if stopped:
            break
    return report | {"passed": passed, "failures": failures[:MOST_FAILURES_SHOWN]}


def vet_tests(jail: Jail, entry_point: str, tests: str) -> None:
    idle = f"def {entry_point}(*arguments, **options): pass"
    failures = run_tests(jail, idle, entry_point, tests)["failures"]
    if not failures:
        raise BrokenTask(f"its test code passes even when {entry_point} does nothing")
    for failure in failures:
        if failure["actual"].startswith(tuple(f"raised {name}" for name in OWN_FAULTS)):
            raise BrokenTask(f"its test code {failure['actual']}")
