"""Runs one check on one candidate, from outside the candidate's process."""

import contextlib
import marshal
from collections.abc import Callable
from typing import Any

from ..isolation.jail import Jail, Stopped
from .caller import DIGEST, VALUE
from .cases import REFERENCE_SECONDS, Case, show_arguments, unpack
from .comparison import FLOAT_ATOL, matches, wants_tolerance
from .session import Raised, Session
from .values import decode, show

# EvalPlus allows 1 s. Real brute-force answers need about that, so their verdicts would flicker.
LEAST_CALL_SECONDS = 3.0
REFERENCE_FACTOR = 4
CHECK_SECONDS = 60.0
MOST_FAILURES_SHOWN = 25


class _Mismatch(Exception):
    def __init__(self, actual: object, expected: object) -> None:
        self.actual, self.expected = show(actual), show(expected)


class _Examination:
    def __init__(
        self, test: dict[str, Any], cases: list[Case], new_jail: Callable[[], Jail]
    ) -> None:
        self._test = test
        self._new_jail = new_jail
        self._atol: float = test["atol"]
        # A host slow enough for the reference to need most of a minute must not fail it.
        self._seconds_left = max(CHECK_SECONDS, 2 * sum(case.seconds for case in cases))

    def run(self, session: Session, case: Case) -> None:
        """Return if the case passes."""
        limit = max(LEAST_CALL_SECONDS, REFERENCE_FACTOR * case.seconds)
        result = session.next(min(limit, self._seconds_left), lambda digest: digest != case.digest)
        self._seconds_left -= result.seconds
        if case.wants_tolerance:
            self._atol = self._atol or FLOAT_ATOL
        if case.digest is not None and result.digest == case.digest:
            return
        if not result.has_value:
            raise Stopped("crash", "interfered with the grader")
        actual, expected = result.value(), self._expected(case)
        if case.digest is not None and wants_tolerance(expected):
            self._atol = self._atol or FLOAT_ATOL
        oracle = self._test["oracle"]
        arguments = marshal.loads(case.arguments) if oracle else None
        if not matches(actual, expected, arguments, oracle, self._atol):
            raise _Mismatch(actual, expected)

    def _expected(self, case: Case) -> Any:
        if case.digest is None:
            return decode(case.expected)
        # Digests that differ prove nothing, since 1 equals 1.0.
        reference, entry_point = self._test["reference"], self._test["entry_point"]
        with contextlib.closing(self._new_jail()) as jail:
            try:
                session = Session(jail, reference, entry_point, [(case.arguments, DIGEST)])
                return session.next(REFERENCE_SECONDS, lambda _digest: True).value()
            except Stopped as stop:
                raise RuntimeError(f"run again, the reference {stop}") from None


def examine(
    program: str, test: dict[str, Any], packed: bytes, jail: Jail, new_jail: Callable[[], Jail]
) -> dict[str, Any]:
    cases = unpack(packed)
    report: dict[str, Any] = {"total": len(cases), "cause": None, "detail": None, "failures": []}
    calls = ((case.arguments, VALUE if case.digest is None else DIGEST) for case in cases)
    try:
        session = Session(jail, program, test["entry_point"], calls)
    except Stopped as stop:
        return report | {"cause": stop.cause, "detail": f"The program {stop}", "passed": []}

    examination = _Examination(test, cases, new_jail)
    passed: list[bool] = []
    causes: set[str] = set()
    for index, case in enumerate(cases):
        try:
            examination.run(session, case)
        except _Mismatch as mismatch:
            cause, actual, expected = "wrong_answer", mismatch.actual, mismatch.expected
            can_go_on = True
        except Stopped as stop:
            cause, actual, can_go_on = stop.cause, str(stop), isinstance(stop, Raised)
            expected = "<a large value>" if case.digest else show(decode(case.expected))
        else:
            passed.append(True)
            continue
        passed.append(False)
        causes.add(cause)
        report["cause"] = report["cause"] or cause
        if len(report["failures"]) < MOST_FAILURES_SHOWN:
            call = test["entry_point"] + show_arguments(case.arguments)
            failure = {"index": index, "input": call, "expected": expected, "actual": actual}
            report["failures"].append(failure)
        if not (can_go_on and test["exhaustive"]):
            break
    return report | {"passed": passed, "settled": causes <= {"wrong_answer", "exception"}}
