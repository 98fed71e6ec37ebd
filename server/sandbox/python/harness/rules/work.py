"""Tells the code that computes something from the code that only passes values along."""

import ast
from collections.abc import Hashable
from functools import lru_cache

from .flow import nodes_that_run
from .program import Program
from .syntax import COMPREHENSIONS, FUNCTIONS, LOOPS, MUTATORS, root_name

_OPERATIONS = (
    *(ast.BinOp, ast.BoolOp, ast.Compare, ast.AugAssign, ast.IfExp, ast.JoinedStr, ast.Match),
    *COMPREHENSIONS,
    *LOOPS,
)
_PLUMBING_FUNCTIONS = {
    *("print", "id", "isinstance", "hasattr", "getattr", "setattr", "super", "object"),
    *("logging", "threading", "concurrent", "queue", "time", "functools"),
}
_PLUMBING_METHODS = {
    *("append", "put", "submit", "map", "result", "set_result", "start", "shutdown", "wait"),
    *("acquire", "release", "debug", "info", "warning", "error", "exception", "__init__"),
}


def is_work(p: Program, node: ast.AST) -> bool:
    """Returns whether a node is an operation, a loop, a lookup or a call of a library function."""
    match node:
        case ast.Call(function):
            return is_library_work(p, function)
        case ast.Subscript(ctx=ast.Load()):
            return True
        case ast.UnaryOp(_, operand):
            return not isinstance(operand, ast.Constant)
    return isinstance(node, _OPERATIONS)


def is_library_work(p: Program, function: ast.expr) -> bool:
    """Returns whether an expression names a builtin, import or method that computes something."""
    if name := p.references.get(function):
        return name == "functools.reduce" or name.partition(".")[0] not in _PLUMBING_FUNCTIONS
    if isinstance(function, ast.Attribute):
        return function.attr not in _PLUMBING_METHODS and function.attr not in p.methods
    return False


@lru_cache(maxsize=4)
def operations(p: Program) -> list[ast.AST]:
    """Returns the work in functions, except in annotations, assertions, errors and log lines."""
    found = []
    pending: list[ast.AST] = [p.tree]
    while pending:
        node = pending.pop()
        if isinstance(node, ast.Assert | ast.Raise | ast.arg) or _is_print_or_log(p, node):
            continue
        if isinstance(p.scopes.enclosing.get(node), FUNCTIONS) and is_work(p, node):
            found.append(node)
        hints = (getattr(node, "annotation", None), getattr(node, "returns", None))
        pending += [child for child in ast.iter_child_nodes(node) if child not in hints]
    return found


@lru_cache(maxsize=4)
def working_nodes(p: Program) -> set[Hashable]:
    """Returns the nodes that hold work, or name a function that leads to some."""
    # A function that is passed as an argument, as to a decorator, is assumed to do work.
    handed_in = [call for call in p.find(ast.Call) if is_parameter(p, call.func)]
    return nodes_that_run(p, [*operations(p), *handed_in])


def is_parameter(p: Program, node: ast.AST) -> bool:
    return isinstance(node, ast.Name) and p.scopes.binding(node) in p.parameters


def persistent_writes(p: Program) -> list[ast.AST]:
    """Returns the places where a function changes something that outlives the call."""
    found: list[ast.AST] = []
    for node in p.find(ast.expr):
        if isinstance(node, ast.Call) and getattr(node.func, "attr", None) in MUTATORS:
            root = root_name(node.func)
        elif isinstance(node, ast.Call) and p.references.get(node.func) == "setattr" and node.args:
            root = root_name(node.args[0])
        elif type(getattr(node, "ctx", None)) is ast.Store:
            root = root_name(node)
        else:
            continue
        binding = p.scopes.binding(root) if root else None
        shared = binding is None or binding[0] is not p.scopes.enclosing[node]
        if shared or (binding in p.parameters and node is not root):
            found.append(node)
    return found


def _is_print_or_log(p: Program, node: ast.AST) -> bool:
    if not isinstance(node, ast.Call):
        return False
    name = p.references.get(node.func, "")
    levels = ("debug", "info", "warning", "error", "exception")
    return name == "print" or (name or getattr(node.func, "attr", "")).rpartition(".")[2] in levels
