"""Measures logging, assertions and exception handling."""

import ast
from collections import defaultdict

from ..program import Program
from ..registry import measure
from ..scopes import Binding
from ..syntax import DEFS, FUNCTIONS, LOOPS, contains, is_constant, names_in, parameters_of
from ..work import operations, working_nodes

_LEVELS = ("debug", "info", "warning", "error", "exception", "critical", "log")


def _logging_calls(p: Program, *levels: str) -> list[ast.Call]:
    direct = p.calls(*(f"logging.{level}" for level in levels))
    return direct + (p.method_calls(*levels) if p.uses("logging.getLogger") else [])


def _debug_calls(p: Program) -> list[ast.Call]:
    leveled = [call for call in _logging_calls(p, "log") if call.args]
    calls = [call for call in leveled if p.references.get(call.args[0]) == "logging.DEBUG"]
    return [call for call in calls + _logging_calls(p, "debug") if p.inside(call, *FUNCTIONS)]


def _shown_parameters(p: Program, call: ast.Call) -> set[Binding]:
    """Returns the parameters that a call mentions, itself or through a message built beforehand."""
    shown = [name for name in ast.walk(call) if isinstance(name, ast.Name)]
    bindings = {binding for name in shown if (binding := p.scopes.binding(name))}
    for value in [value for binding in bindings for value in p.values.get(binding, []) if value]:
        if _is_message(p, value):
            shown += [name for name in ast.walk(value) if isinstance(name, ast.Name)]
    if any(p.references.get(name) in ("locals", "vars") for name in shown):
        return {each for each in p.parameters if each[0] is p.scopes.enclosing[call]}
    return {each for each in map(p.scopes.binding, shown) if each and each in p.parameters}


def _is_message(p: Program, value: ast.expr) -> bool:
    """Returns whether a value shows or bundles other values, and does not compute with them."""
    match value:
        case ast.Call(ast.Attribute(_, "format" | "join")):
            return True
        case ast.Call(function):
            return p.references.get(function) in ("str", "repr", "dict", "list", "tuple", "locals")
        case ast.BinOp():
            return any(is_constant(part, str) for part in ast.walk(value))
    return isinstance(value, ast.JoinedStr | ast.Dict | ast.Tuple | ast.List | ast.Name)


def _catches_everything(p: Program, handler: ast.ExceptHandler) -> bool:
    caught = [p.references.get(each) for each in getattr(handler.type, "elts", [handler.type])]
    return handler.type is None or "Exception" in caught or "BaseException" in caught


def _raises_unchanged(handler: ast.ExceptHandler) -> bool:
    raised = [node.exc for node in ast.walk(handler) if isinstance(node, ast.Raise)]
    return any(each is None or getattr(each, "id", "") == handler.name for each in raised)


def _possible_results(p: Program) -> set[str]:
    """Returns the names that the entry point assigns to, or that any function returns bare."""
    names = [name for name in ast.walk(p.entry) if isinstance(name, ast.Name)] if p.entry else []
    computed = {name.id for name in names if type(name.ctx) is ast.Store}
    return computed | {r.value.id for r in p.find(ast.Return) if isinstance(r.value, ast.Name)}


@measure
def logging_calls(p: Program) -> int:
    """Counts messages sent to `logging` or to a logger."""
    return len(_logging_calls(p, *_LEVELS))


@measure
def debug_logging_calls(p: Program) -> int:
    """Counts messages logged at debug level from inside a function."""
    return len(_debug_calls(p))


@measure
def input_logging_functions(p: Program) -> int:
    """Counts functions that debug-log `*args`, or as many parameters as the entry point has."""
    logged: dict[ast.AST, set[str]] = defaultdict(set)
    for call in _debug_calls(p):
        for scope, name in _shown_parameters(p, call):
            logged[scope].add(name)
    needed = len(parameters_of(p.entry)) if p.entry else 1
    return sum(
        len(names) >= needed or (scope.args.vararg is not None and scope.args.vararg.arg in names)
        for scope, names in logged.items()
        if isinstance(scope, FUNCTIONS)
    )


@measure
def postconditions(p: Program) -> int:
    """Counts `assert` statements in functions, except checks of only the entry point's input."""
    results = _possible_results(p)
    # A helper's parameter may well be the result, handed over to be checked.
    return sum(
        p.scopes.enclosing[node] is not p.entry or not results.isdisjoint(names_in(node.test))
        for node in p.find(ast.Assert)
        if isinstance(p.scopes.enclosing[node], DEFS)
    )


@measure
def loop_assertions(p: Program) -> int:
    """Counts `assert` statements inside a loop."""
    return sum(p.inside(node, *LOOPS) for node in p.find(ast.Assert))


@measure
def exception_handlers(p: Program) -> int:
    """Counts `except` clauses."""
    return len(p.find(ast.ExceptHandler))


@measure
def logging_reraisers(p: Program) -> int:
    """Counts `except` clauses that both log and raise."""
    logs = set(_logging_calls(p, *_LEVELS))
    handlers = p.find(ast.ExceptHandler)
    return sum(contains(h, ast.Raise) and not logs.isdisjoint(ast.walk(h)) for h in handlers)


@measure
def print_calls(p: Program) -> int:
    """Counts calls of the builtin `print`."""
    return len(p.calls("print"))


@measure
def function_print_calls(p: Program) -> int:
    """Counts calls of the builtin `print` from inside a function."""
    return sum(p.inside(call, *FUNCTIONS) for call in p.calls("print"))


@measure
def guarded_work_reraisers(p: Program) -> int:
    """Counts `try` statements around work whose catch-all clause logs and re-raises."""
    logs = set(_logging_calls(p, *_LEVELS))
    return sum(
        any(statement in working_nodes(p) or not operations(p) for statement in node.body)
        and any(
            _catches_everything(p, handler)
            and _raises_unchanged(handler)
            and not logs.isdisjoint(ast.walk(handler))
            for handler in node.handlers
        )
        for node in p.find(ast.Try)
    )


@measure
def suppressed_exceptions(p: Program) -> int:
    """Counts uses of `contextlib.suppress`."""
    return p.uses("contextlib.suppress")
