"""Logging, assertions and exception handling."""

import ast

from ..program import Program
from ..registry import measure
from ..syntax import DEFS, FUNCTIONS, LOOPS, contains, names_in

_LEVELS = ("debug", "info", "warning", "error", "exception", "critical", "log")


def _logging_calls(p: Program, *levels: str) -> list[ast.Call]:
    direct = p.calls(*(f"logging.{level}" for level in levels))
    return direct + (p.method_calls(*levels) if p.uses("logging.getLogger") else [])


def _checks_a_result(p: Program, node: ast.Assert) -> bool:
    scope = p.scopes.around[node]
    if not isinstance(scope, DEFS):
        return False
    # A helper's parameter may well be the result, handed over to be checked.
    if scope is not p.entry:
        return True
    names = [name for name in ast.walk(scope) if isinstance(name, ast.Name)]
    computed = {name.id for name in names if type(name.ctx) is ast.Store}
    returned = {r.value.id for r in p.find(ast.Return) if isinstance(r.value, ast.Name)}
    return not names_in(node.test).isdisjoint(computed | returned)


@measure
def logging_calls(p: Program) -> int:
    """Messages sent to `logging` or to a logger."""
    return len(_logging_calls(p, *_LEVELS))


@measure
def debug_logging_calls(p: Program) -> int:
    """Messages logged at debug level from inside a function."""
    leveled = [call for call in _logging_calls(p, "log") if call.args]
    calls = [call for call in leveled if p.references.get(call.args[0]) == "logging.DEBUG"]
    return sum(p.inside(call, *FUNCTIONS) for call in calls + _logging_calls(p, "debug"))


@measure
def postconditions(p: Program) -> int:
    """`assert` statements in functions, except those that only check the entry point's input."""
    return sum(_checks_a_result(p, node) for node in p.find(ast.Assert))


@measure
def loop_assertions(p: Program) -> int:
    """`assert` statements inside a loop."""
    return sum(p.inside(node, *LOOPS) for node in p.find(ast.Assert))


@measure
def exception_handlers(p: Program) -> int:
    """`except` clauses."""
    return len(p.find(ast.ExceptHandler))


@measure
def logging_reraisers(p: Program) -> int:
    """`except` clauses that both log and raise."""
    logs = set(_logging_calls(p, *_LEVELS))
    handlers = p.find(ast.ExceptHandler)
    return sum(contains(h, ast.Raise) and not logs.isdisjoint(ast.walk(h)) for h in handlers)


@measure
def print_calls(p: Program) -> int:
    """Calls of the builtin `print`."""
    return len(p.calls("print"))
