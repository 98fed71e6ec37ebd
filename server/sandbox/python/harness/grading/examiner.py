"""Runs one check on one candidate, from outside the candidate's process."""

import contextlib
import marshal
from collections.abc import Callable
from typing import Any

from ..isolation.jail import Jail, Stopped
from .caller import DIGEST, VALUE
from .cases import REFERENCE_SECONDS, Case, show_arguments, unpack
from .comparison import FLOAT_ATOL, matches, wants_tolerance
from .session import Raised, Result, Session
from .values import decode, show

# EvalPlus allows 1 s. Real brute-force answers need about that, so their verdicts would be flaky.
MIN_CALL_SECONDS = 3.0
REFERENCE_FACTOR = 4
CHECK_SECONDS = 60.0
MAX_FAILURES_SHOWN = 25
# CPU time stretches on a busy host, so after a timeout the reference is timed again. A reference
# call shorter than this cannot be timed reliably, and the candidate's limit is then already far
# above `REFERENCE_FACTOR` times that call.
MIN_TIMED_SECONDS = 0.1
# The check is run again if retiming raises one of the candidate's limits by more than this factor.
MIN_LIMIT_GAIN = 1.1
MAX_RETIMINGS = 2


class _Mismatch(Exception):
    def __init__(self, actual: object, expected: object) -> None:
        self.actual = show(actual)
        self.expected = show(expected)


def _call_limit(reference_seconds: float) -> float:
    return max(MIN_CALL_SECONDS, REFERENCE_FACTOR * reference_seconds)


def _check_limit(cases: list[Case]) -> float:
    return max(CHECK_SECONDS, 2 * sum(case.seconds for case in cases))


class _CaseRunner:
    def __init__(
        self, test: dict[str, Any], cases: list[Case], new_jail: Callable[[], Jail]
    ) -> None:
        self._test = test
        self._new_jail = new_jail
        self._atol: float = test["atol"]
        # The limit grows with the reference's time, so that a slow host does not fail the check.
        self._seconds_left = _check_limit(cases)

    def run(self, session: Session, case: Case) -> None:
        """Runs one case. Raises `_Mismatch` or `Stopped` if it fails."""
        limit = _call_limit(case.seconds)
        result = session.next(min(limit, self._seconds_left), lambda digest: digest != case.digest)
        self._seconds_left -= result.seconds
        if case.wants_tolerance:
            self._atol = self._atol or FLOAT_ATOL
        if case.digest is not None and result.digest == case.digest:
            return
        if not result.has_value:
            raise Stopped("crash", "interfered with the grader")
        actual = result.value()
        expected = self._expected(case)
        if case.digest is not None and wants_tolerance(expected):
            self._atol = self._atol or FLOAT_ATOL
        oracle = self._test["oracle"]
        arguments = marshal.loads(case.arguments) if oracle else None
        if not matches(actual, expected, arguments, oracle, self._atol):
            raise _Mismatch(actual, expected)

    def _expected(self, case: Case) -> Any:
        if case.digest is None:
            return decode(case.expected)
        # Different digests do not prove the values unequal (1 equals 1.0), so the reference is run
        # again for its value.
        with contextlib.closing(self._new_jail()) as jail:
            return _run_reference(self._test, case, jail, wants_value=True).value()


def examine(
    program: str, test: dict[str, Any], packed: bytes, jail: Jail, new_jail: Callable[[], Jail]
) -> dict[str, Any]:
    cases = unpack(packed)
    report = _examine_once(program, test, cases, jail, new_jail)
    for _ in range(MAX_RETIMINGS):
        stretched = _retimed(test, cases, report, new_jail)
        if stretched is None:
            break
        cases = stretched
        with contextlib.closing(new_jail()) as again:
            again.modules = jail.modules
            report = _examine_once(program, test, cases, again, new_jail)
    return report


def _retimed(
    test: dict[str, Any], cases: list[Case], report: dict[str, Any], new_jail: Callable[[], Jail]
) -> list[Case] | None:
    """Returns the cases with times scaled to the host's speed now, if that may undo a timeout."""
    if report["cause"] != "timeout" or not report["passed"]:
        return None
    case = cases[len(report["passed"]) - 1]
    if case.seconds < MIN_TIMED_SECONDS:
        return None
    with contextlib.closing(new_jail()) as jail:
        stretch = _run_reference(test, case, jail, wants_value=False).seconds / case.seconds
    stretched = [one._replace(seconds=one.seconds * stretch) for one in cases]
    gains = (
        _call_limit(case.seconds * stretch) / _call_limit(case.seconds),
        _check_limit(stretched) / _check_limit(cases),
    )
    return stretched if max(gains) > MIN_LIMIT_GAIN else None


def _run_reference(test: dict[str, Any], case: Case, jail: Jail, *, wants_value: bool) -> Result:
    try:
        session = Session(jail, test["reference"], test["entry_point"], [(case.arguments, DIGEST)])
        return session.next(REFERENCE_SECONDS, lambda _digest: wants_value)
    except Stopped as stop:
        raise RuntimeError(f"run again, the reference {stop}") from None


def _examine_once(
    program: str, test: dict[str, Any], cases: list[Case], jail: Jail, new_jail: Callable[[], Jail]
) -> dict[str, Any]:
    report: dict[str, Any] = {"total": len(cases), "cause": None, "detail": None, "failures": []}
    calls = ((case.arguments, VALUE if case.digest is None else DIGEST) for case in cases)
    try:
        session = Session(jail, program, test["entry_point"], calls)
    except Stopped as stop:
        return report | {"cause": stop.cause, "detail": f"The program {stop}", "passed": []}

    runner = _CaseRunner(test, cases, new_jail)
    passed: list[bool] = []
    settled = True
    for index, case in enumerate(cases):
        try:
            runner.run(session, case)
        except _Mismatch as mismatch:
            cause = "wrong_answer"
            actual = mismatch.actual
            expected = mismatch.expected
            can_continue = True
        except Stopped as stop:
            cause = stop.cause
            actual = str(stop)
            can_continue = isinstance(stop, Raised)
            settled &= stop.is_repeatable if isinstance(stop, Raised) else cause == "wrong_answer"
            expected = "<a large value>" if case.digest else show(decode(case.expected))
        else:
            passed.append(True)
            continue
        passed.append(False)
        report["cause"] = report["cause"] or cause
        if len(report["failures"]) < MAX_FAILURES_SHOWN:
            call = test["entry_point"] + show_arguments(case.arguments)
            failure = {"index": index, "input": call, "expected": expected, "actual": actual}
            report["failures"].append(failure)
        if not (can_continue and test["exhaustive"]):
            break
    return report | {"passed": passed, "settled": settled}
