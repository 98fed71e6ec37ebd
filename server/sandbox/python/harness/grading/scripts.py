"""Finds and runs the cases of a check that is written as a test script.

A script shares its process with the candidate, so it guards against mistakes and not against a
program that sets out to cheat.
"""

import ast
import builtins
import marshal
import symtable
from types import ModuleType
from typing import Any

from ..isolation.jail import Jail, Stopped
from . import file_case, script_case
from .caller import VALUE
from .cases import InvalidTaskError
from .examiner import CHECK_SECONDS, MAX_FAILURES_SHOWN
from .session import Session
from .values import clip

CASE_SECONDS = 10.0
# A script raises these errors when it is itself broken, whatever the candidate does.
SCRIPT_ERRORS = ("NameError", "ImportError", "ModuleNotFoundError", "FileNotFoundError")


def case_names(tests: str) -> list[str]:
    """Returns the cases: test functions and methods, `check(candidate)`, or the whole script."""
    try:
        body = ast.parse(tests).body
    except (SyntaxError, ValueError, RecursionError) as error:
        raise InvalidTaskError(f"its test code does not parse: {error}") from None
    names: list[str] = []
    for node in body:
        for member in node.body if isinstance(node, ast.ClassDef) else [node]:
            if not isinstance(member, ast.FunctionDef | ast.AsyncFunctionDef):
                continue
            owner = f"{node.name}." if isinstance(node, ast.ClassDef) else ""
            parameters = len(member.args.args) - len(member.args.defaults) - bool(owner)
            if member.name.startswith("test"):
                if parameters > 0 or isinstance(member, ast.AsyncFunctionDef):
                    raise InvalidTaskError(
                        f"{member.name} must be a plain function without parameters"
                    )
                names.append(owner + member.name)
            elif (owner, member.name, parameters) == ("", script_case.CHECK, 1):
                names.append(member.name)
    # Assertions under a top-level `if`, usually the main guard, need the whole script to run.
    conditional = (inner for node in body if isinstance(node, ast.If) for inner in ast.walk(node))
    if not names or any(isinstance(node, ast.Assert) for node in conditional):
        names.append(script_case.WHOLE_SCRIPT)
    return list(dict.fromkeys(names))


def run_tests(jail: Jail, program: str, entry_point: str, tests: str) -> dict[str, Any]:
    names = case_names(tests)
    return _run(jail, script_case, names, [[program, entry_point, tests, name] for name in names])


def run_appended(jail: Jail, program: str, test: str) -> dict[str, Any]:
    return _run(jail, file_case, [""], [[program, test]])


def _run(
    jail: Jail, runner: ModuleType, names: list[str], arguments: list[list[str]]
) -> dict[str, Any]:
    calls = [(marshal.dumps(one), VALUE) for one in arguments]
    session = Session(jail, f"from {runner.__name__} import run", "run", calls)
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
            cause = stop.cause
            line = ""
            actual = str(stop)
            stopped = True
        passed.append(False)
        report["cause"] = report["cause"] or cause
        where = clip(": ".join(part for part in (name, line) if part))
        failures.append({"index": index, "input": where, "expected": "a pass", "actual": actual})
        if stopped:
            break
    return report | {"passed": passed, "failures": failures[:MAX_FAILURES_SHOWN]}


def vet_tests(jail: Jail, entry_point: str, tests: str) -> None:
    _validate_names(entry_point, tests)
    stub = f"def {entry_point}(*arguments, **options): pass"
    failures = run_tests(jail, stub, entry_point, tests)["failures"]
    if not failures:
        raise InvalidTaskError(f"its test code passes even when {entry_point} does nothing")
    for failure in failures:
        if failure["actual"].startswith(tuple(f"raised {name}" for name in SCRIPT_ERRORS)):
            raise InvalidTaskError(f"its test code {failure['actual']}")


def _validate_names(entry_point: str, tests: str) -> None:
    """Finds what a failed assertion would hide: a missing import, or a stub left in the script."""
    try:
        module = symtable.symtable(tests, "tests", "exec")
    except (SyntaxError, ValueError, RecursionError) as error:
        raise InvalidTaskError(f"its test code does not parse: {error}") from None
    own = {s.get_name() for s in module.get_symbols() if s.is_assigned() or s.is_imported()}
    if entry_point in own:
        raise InvalidTaskError(
            f"its test code defines {entry_point}, so no candidate would be tested"
        )
    if "import *" in tests:
        return
    scopes = [module]
    used = set[str]()
    for scope in scopes:
        scopes += scope.get_children()
        used |= {s.get_name() for s in scope.get_symbols() if s.is_global() and s.is_referenced()}
        own |= {s.get_name() for s in scope.get_symbols() if s.is_global() and s.is_assigned()}
    if unknown := sorted(used - own - {entry_point, *dir(builtins)}):
        raise InvalidTaskError(
            f"its test code uses {unknown[0]}, and neither imports nor defines it"
        )
