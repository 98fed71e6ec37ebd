"""The supervisor's side of the exchange with a jail that the `caller` module describes."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from ..isolation.jail import Jail, Stopped
from .values import clip, decode

LOAD_SECONDS = 10.0
# The CPU time allowed for reporting a result, which does not count as the program's own time.
REPORT_SECONDS = 60.0
# A call reports its own time precisely. This is how much longer a silent one may run.
GRACE_SECONDS = 0.05
SHORT_LINE, VALUE_LINE, LARGE_VALUE_LINE = 1 << 16, 16 << 20, 1 << 30


class Raised(Stopped):
    """The program raised an exception. Unlike after other stops, the next call can go ahead."""

    def __init__(self, name: object, message: object, when: str = "") -> None:
        text = f"raised {name}{when}: {message}" if message else f"raised {name}{when}"
        super().__init__("out_of_memory" if name == "MemoryError" else "exception", clip(text))
        # The host can cause a lack of memory, and the other error's message names a local variable.
        self.is_repeatable = name not in ("MemoryError", "UnboundLocalError")


@dataclass
class Result:
    seconds: float
    digest: str | None = None
    # The returned value, encoded as `values` describes. It is meaningful only if `has_value`.
    data: Any = None
    has_value: bool = False

    def value(self) -> Any:
        try:
            return decode(self.data)
        except Exception:
            raise Stopped("wrong_answer", "a value that is not plain data") from None


class Session:
    """One loaded program, called on a list of inputs in order."""

    def __init__(
        self, jail: Jail, program: str, entry_point: str, calls: Iterable[tuple[bytes, int]]
    ) -> None:
        self._jail = jail
        jail.send((program, entry_point, list(calls), jail.modules))
        match jail.receive(LOAD_SECONDS, SHORT_LINE):
            case ["ready"]:
                pass
            case ["raised", name, message]:
                raise Raised(name, message, " while loading")
            case _:
                raise _interference()

    def next(self, limit: float, wants_value: Callable[[str | None], bool]) -> Result:
        """Return the next call's result. A large value is fetched only if `wants_value(digest)`."""
        match self._jail.receive(limit + GRACE_SECONDS, VALUE_LINE):
            case ["returned", float(seconds), *_] if seconds > limit:
                raise Stopped("timeout", "ran past its limit of CPU time")
            case ["returned", float(seconds), data] if seconds >= 0:
                return Result(seconds, None, data, has_value=True)
            case ["returned", float(seconds)] if seconds >= 0:
                pass
            case ["raised", name, message]:
                raise Raised(name, message)
            case _:
                raise _interference()
        match self._jail.receive(REPORT_SECONDS, VALUE_LINE):
            case ["value", data]:
                return Result(seconds, None, data, has_value=True)
            case ["digest", str() | None as digest]:
                return self._large(Result(seconds, digest), wants_value(digest))
        raise _interference()

    def _large(self, result: Result, wanted: bool) -> Result:
        self._jail.send(wanted)
        if wanted:
            match self._jail.receive(REPORT_SECONDS, LARGE_VALUE_LINE):
                case ["value", data]:
                    result.data, result.has_value = data, True
                case _:
                    raise _interference()
        if self._jail.receive(REPORT_SECONDS, SHORT_LINE) != ["ready"]:
            raise _interference()
        return result


def _interference() -> Stopped:
    return Stopped("crash", "interfered with the grader")
