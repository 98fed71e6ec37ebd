"""Measures code that has the form of a construct but does nothing."""

import ast

from ..program import Program
from ..registry import measure
from ..syntax import has_else, is_constant, is_docstring, is_string_statement, operation, same

_AGGREGATES = ("sum", "any", "all", "min", "max", "iter", "collections.Counter")
_APPLIERS = ("map", "filter", "functools.reduce")
# Each value is the right operand that leaves the left operand unchanged.
_NEUTRAL: dict[type[ast.AST], int] = {ast.Add: 0, ast.Sub: 0, ast.Mult: 1, ast.BitAnd: -1}


def _has_one_item_at_most(node: ast.expr) -> bool:
    match node:
        case ast.List(items) | ast.Tuple(items) | ast.Set(items):
            return len(items) < 2 and not any(isinstance(item, ast.Starred) for item in items)
        case ast.Call(ast.Name("range"), [ast.Constant(0 | 1)]) | ast.Constant(""):
            return True
    return False


def _is_identity(node: ast.expr) -> bool:
    match node:
        case ast.Lambda(ast.arguments(args=[parameter]), ast.Name(name)):
            return parameter.arg == name
    return False


def _is_empty(block: list[ast.stmt]) -> bool:
    return all(isinstance(statement, ast.Pass) for statement in block)


def _is_no_op_call(p: Program, call: ast.Call) -> bool:
    name = p.references.get(call.func)
    match call.args:
        case [items] if name in _AGGREGATES or getattr(call.func, "attr", None) == "join":
            return _has_one_item_at_most(items)
        case [function, items, *_] if name in _APPLIERS:
            return _has_one_item_at_most(items) or (name == "map" and _is_identity(function))
    return False


def _is_no_op(p: Program, node: ast.AST) -> bool:
    match operation(node):
        case (_, op, ast.Constant(int(number))):
            return _NEUTRAL.get(type(op)) == number
        case (_, op, ast.UnaryOp(ast.USub(), ast.Constant(int(number)))):
            return _NEUTRAL.get(type(op)) == -number
    match node:
        case ast.Call():
            return _is_no_op_call(p, node)
        case ast.For(_, items, body):
            return _has_one_item_at_most(items) or _is_empty(body)
        case ast.While(_, body):
            leaves = isinstance(body[-1], ast.Break | ast.Return)
            return leaves and not any(isinstance(each, ast.If) for each in body)
        case ast.comprehension(_, items):
            return _has_one_item_at_most(items)
        case ast.If():
            return has_else(node) and _is_empty(node.orelse)
        case ast.IfExp(test, body, orelse):
            return isinstance(test, ast.Constant) or same(body, orelse)
        case ast.BoolOp(_, values):
            return any(is_constant(value, bool) for value in values)
        case ast.Compare(_, [ast.In()], [items]):
            return _has_one_item_at_most(items)
        case ast.Match(_, [ast.match_case(ast.MatchAs(None)), *_]):
            return True
        case ast.JoinedStr(parts) if not isinstance(p.parents[node], ast.FormattedValue):
            return not any(isinstance(part, ast.FormattedValue) for part in parts)
        case ast.Assign([target], value):
            return same(target, value)
    return False


@measure
def no_ops(p: Program) -> int:
    """Counts constructs that do nothing, like `sum([x])`, `x * 1`, `a and True`, `else: pass`."""
    return sum(_is_no_op(p, node) for node in p.nodes)


@measure
def stray_strings(p: Program) -> int:
    """Counts string literals that stand as statements and are not docstrings."""
    strings = filter(is_string_statement, p.nodes)
    return sum(not is_docstring(node, p.parents[node]) for node in strings)


@measure
def discarded_values(p: Program) -> int:
    """Counts assignments to `_`, except of method calls, which may be made for their effect."""
    return sum(
        getattr(node.targets[0], "id", "x").strip("_") == ""
        and not isinstance(getattr(node.value, "func", None), ast.Attribute)
        for node in p.find(ast.Assign)
    )
