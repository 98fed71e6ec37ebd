"""Runs a security task's checks from outside the jail.

As in the benchmark's own code, the cases share the candidate's process.
"""

import marshal
from typing import Any

from ..isolation.jail import Jail, Stopped
from . import keyword_case
from .caller import VALUE
from .cases import InvalidTaskError
from .examiner import MAX_FAILURES_SHOWN
from .session import Session

PROGRAM_SECONDS = 30.0


def run(jail: Jail, program: str, entry_point: str, setup: str, testcases: str) -> dict[str, Any]:
    """Returns a report for each of the two case lists. A crash or a timeout fails both."""
    try:
        match _call(jail, "run", [setup, program, testcases, entry_point]):
            case [str(cause), str(detail)]:
                pass
            case lists:
                return {key: _report(lists[key]) for key in keyword_case.CASE_LISTS}
    except Stopped as stop:
        cause = stop.cause
        detail = f"The program {stop}"
    except (TypeError, ValueError, LookupError):
        cause = "crash"
        detail = "The program interfered with the grader"
    failed = {"total": 0, "cause": cause, "detail": detail, "passed": [], "failures": []}
    return dict.fromkeys(keyword_case.CASE_LISTS, failed)


def vet(jail: Jail, entry_point: str, setup: str, testcases: str, packages: list[str]) -> None:
    try:
        problem = _call(jail, "vet", [setup, testcases, entry_point, packages])
    except Stopped as stop:
        problem = f"loading its tests {stop}"
    if problem:
        raise InvalidTaskError(problem)


def _call(jail: Jail, name: str, arguments: list[Any]) -> Any:
    source = f"from {keyword_case.__name__} import {name}"
    session = Session(jail, source, name, [(marshal.dumps(arguments), VALUE)])
    return session.next(PROGRAM_SECONDS, lambda _digest: False).value()


def _report(cases: list[list[str] | None]) -> dict[str, Any]:
    failed = [(index, [str(part) for part in case]) for index, case in enumerate(cases) if case]
    failures = [
        {"index": index, "input": call, "expected": expected, "actual": actual}
        for index, (_, call, expected, actual) in failed[:MAX_FAILURES_SHOWN]
    ]
    return {
        "total": len(cases),
        "cause": failed[0][1][0] if failed else None,
        "detail": None,
        "passed": [not case for case in cases],
        "failures": failures,
    }
