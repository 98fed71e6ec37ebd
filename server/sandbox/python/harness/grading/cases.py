"""Prepares a check's cases: its inputs, and the reference's result for each."""

import json
import marshal
from typing import Any, NamedTuple

from ..isolation.jail import Jail, Stopped
from .caller import EITHER
from .comparison import ORACLES, wants_tolerance
from .conversions import CONVERSIONS
from .session import Session
from .values import show

REFERENCE_SECONDS = 60.0


class InvalidTaskError(Exception):
    """The task is at fault, not the candidate and not the sandbox."""


class Case(NamedTuple):
    arguments: bytes
    seconds: float
    # A large expected value is kept only as a digest, and a small one as encoded data.
    digest: str | None
    expected: Any
    wants_tolerance: bool


def prepare(test: dict[str, Any], jail: Jail) -> tuple[float, bytes]:
    """Runs the reference on every input. Returns its total CPU time and the packed cases."""
    inputs = _inputs(test)
    cases: list[tuple[Any, ...]] = []
    try:
        calls = ((arguments, EITHER) for arguments in inputs)
        session = Session(jail, test["reference"], test["entry_point"], calls)
    except Stopped as stop:
        raise InvalidTaskError(f"the reference {stop}") from None
    for arguments in inputs:
        try:
            result = session.next(REFERENCE_SECONDS, lambda digest: digest is None)
            floats = result.has_value and wants_tolerance(result.value())
        except Stopped as stop:
            raise InvalidTaskError(
                f"on {show_arguments(arguments)}, the reference {stop}"
            ) from None
        cases.append((arguments, result.seconds, result.digest, result.data, floats))
    return sum(case[1] for case in cases), marshal.dumps(cases)


def unpack(packed: bytes) -> list[Case]:
    return [Case(*fields) for fields in marshal.loads(packed)]


def show_arguments(arguments: bytes) -> str:
    return f"({', '.join(show(argument) for argument in marshal.loads(arguments))})"


def _inputs(test: dict[str, Any]) -> list[bytes]:
    if test["oracle"] and test["oracle"] not in ORACLES:
        raise InvalidTaskError(f"there is no oracle named {test['oracle']!r}")
    try:
        convert = CONVERSIONS[test["conversion"]] if test["conversion"] else list
        inputs = json.loads(test["inputs"])
        if not all(isinstance(arguments, list) for arguments in inputs):
            raise InvalidTaskError("each input must be a list of arguments, as in [[1], [2]]")
        return [marshal.dumps(convert(arguments)) for arguments in inputs]
    except (KeyError, IndexError, TypeError, ValueError, RecursionError) as error:
        raise InvalidTaskError(f"its inputs cannot be read: {error!r}") from None
