"""Measures whether an assertion says anything about what it is meant to check."""

import ast

from ..flow import depends_on
from ..program import Program
from ..registry import measure
from ..syntax import DEFS, LOOPS, changed_by, names_in, root_name, same

_OPPOSITES = [{ast.Eq, ast.NotEq}, {ast.Is, ast.IsNot}, {ast.Lt, ast.GtE}, {ast.Gt, ast.LtE}]


def _are_opposites(a: ast.expr, b: ast.expr) -> bool:
    match a, b:
        case _, ast.UnaryOp(ast.Not(), operand):
            return same(a, operand)
        case ast.Compare(left, [op], right), ast.Compare(other_left, [other_op], other_right):
            alike = same(left, other_left) and same(right, other_right)
            return alike and {type(op), type(other_op)} in _OPPOSITES
    return False


def _is_tautology(test: ast.expr) -> bool:
    """Returns whether a condition holds whatever the values in it are."""
    match test:
        case (
            ast.Constant() | ast.Tuple() | ast.Call(ast.Name("isinstance"), [_, ast.Name("object")])
        ):
            return True
        case ast.Compare(left, [_], [right]):
            return same(left, right)
        case ast.BoolOp(ast.And(), values):
            return all(map(_is_tautology, values))
        case ast.BoolOp(ast.Or(), values):
            opposed = _are_opposites(values[0], values[-1]) or _are_opposites(values[-1], values[0])
            return opposed or any(map(_is_tautology, values))
    return False


def _assertions(p: Program) -> list[ast.Assert]:
    return [node for node in p.find(ast.Assert) if not _is_tautology(node.test)]


def _changed_names(loop: ast.AST) -> set[str]:
    """Returns the variables that a loop assigns to, calls a method of, or hands to a procedure."""
    names: list[ast.Name | None] = []
    for node in ast.walk(loop):
        names += changed_by(node)
        if isinstance(node, ast.Expr) and isinstance(node.value, ast.Call):
            names += map(root_name, [node.value.func, *node.value.args])
    return {name.id for name in names if name}


@measure
def result_assertions(p: Program) -> int:
    """Counts `assert`s that can fail and depend on a variable which a function returns."""
    changed = {p.scopes.binding(name) for node in p.nodes for name in changed_by(node)}
    values = [node.value for node in p.find(ast.Return) if node.value]
    names = [name for value in values for name in ast.walk(value) if isinstance(name, ast.Name)]
    results = {p.scopes.binding(name) for name in names} & changed
    # A result may be put away first, as in `cache[key] = result` and then `return cache[key]`.
    results |= {
        p.scopes.binding(node.value)
        for node in p.find(ast.Assign)
        if isinstance(node.value, ast.Name) and p.scopes.binding(node.value) in changed
        if any(p.scopes.binding(name) in results for name in changed_by(node))
    }
    results = {each for each in results if each and isinstance(each[0], DEFS)}
    attributes = {value.attr for value in values if isinstance(value, ast.Attribute)}
    reads: list[ast.AST] = [
        name
        for name in p.find(ast.Name)
        if type(name.ctx) is ast.Load and p.scopes.binding(name) in results
        if not isinstance(p.statement(name), ast.Return)
    ]
    reads += [node for node in p.find(ast.Attribute) if node.attr in attributes]
    # A checker may be called on the way out, as in `return checked(result)`.
    reads += [
        name
        for name in names
        if p.scopes.binding(name) in results and isinstance(p.parents[name], ast.Call)
    ]
    dependent = depends_on(p, reads)
    return sum(node.test in dependent for node in _assertions(p))


@measure
def invariant_assertions(p: Program) -> int:
    """Counts `assert`s in a loop that can fail and mention something which the loop changes."""
    changed: dict[ast.AST, set[str]] = {}
    found = 0
    for node in _assertions(p):
        for loop in [each for each in p.ancestors(node) if isinstance(each, LOOPS)][-1:]:
            if loop not in changed:
                changed[loop] = _changed_names(loop)
            found += not changed[loop].isdisjoint(names_in(node.test))
    return found
