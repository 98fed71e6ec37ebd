"""Compiles rules, which are made of measures, integers, `+ - *`, comparisons, `and`, `or`, `not`.

In an `applies` rule a bare name measures the current code. In a `followed` rule `before.name` and
`after.name` measure each side, and a bare name is a pair measure. A count is true unless it is 0.
`before.file.name` and `after.file.name` measure a side as written, dead code included.

The whole rule is validated before it is evaluated, so short-circuiting cannot hide a mistake.
"""

import ast
import difflib
import operator
from collections.abc import Callable, Collection
from functools import cache
from itertools import pairwise

from .measures import MEASURES, PAIR_MEASURES
from .program import Program
from .registry import measure_value

# A term takes the programs before and after. An `applies` rule is given the current code as both.
Term = Callable[[Program, Program], int]
Resolver = Callable[[ast.Name | ast.Attribute], Term]

_OPERATORS: dict[type[ast.AST], Callable[[int, int], int]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
}
_SIDES: dict[str, Callable[[Program, Program], Program]] = {
    "before": lambda before, _: before,
    "after": lambda _, after: after,
    "before.file": lambda before, _: before.file,
    "after.file": lambda _, after: after.file,
}


class RuleError(ValueError):
    """A rule is malformed or names an unknown measure."""


@cache
def compile_applies(rule: str) -> Term:
    """Checks an `applies` rule and returns its evaluator."""
    return _compile(rule, _resolve_in_applies)


@cache
def compile_followed(rule: str, frozen: str | None = None) -> Term:
    """Checks a `followed` rule and returns its evaluator.

    The operand `frozen`, such as `after.loops`, is evaluated as if the code had not changed.
    """

    def resolve(node: ast.Name | ast.Attribute) -> Term:
        term = _resolve_in_followed(node)
        return (lambda before, _: term(before, before)) if ast.unparse(node) == frozen else term

    return _compile(rule, resolve)


def operands(rule: str) -> dict[str, Term]:
    """Returns the measures in a `followed` rule, as it spells them, with their evaluators."""
    found: dict[str, Term] = {}
    _compile(rule, lambda node: found.setdefault(ast.unparse(node), _resolve_in_followed(node)))
    return found


def _compile(rule: str, resolve: Resolver) -> Term:
    try:
        return _term(ast.parse(rule.strip(), mode="eval").body, resolve)
    except SyntaxError as error:
        raise RuleError(f"rule {rule!r}: not an expression ({error.msg})") from error
    except (RecursionError, MemoryError) as error:
        raise RuleError(f"rule {rule!r}: nested too deeply") from error
    except ValueError as error:
        raise RuleError(f"rule {rule!r}: {error}") from error


def _term(node: ast.expr, resolve: Resolver) -> Term:
    match node:
        case ast.Constant(value=int(number)) if not isinstance(number, bool):
            return lambda *_: number
        case ast.Name() | ast.Attribute():
            return resolve(node)
        case ast.UnaryOp(op=ast.Not()):
            negated = _term(node.operand, resolve)
            return lambda *sides: not negated(*sides)
        case ast.UnaryOp(op=ast.USub()):
            positive = _term(node.operand, resolve)
            return lambda *sides: -positive(*sides)
        case ast.BoolOp():
            combine = all if isinstance(node.op, ast.And) else any
            parts = [_term(value, resolve) for value in node.values]
            return lambda *sides: combine(part(*sides) for part in parts)
        case ast.BinOp() if type(node.op) in _OPERATORS:
            apply = _OPERATORS[type(node.op)]
            left = _term(node.left, resolve)
            right = _term(node.right, resolve)
            return lambda *sides: apply(left(*sides), right(*sides))
        case ast.Compare() if all(type(op) in _OPERATORS for op in node.ops):
            operands = [_term(operand, resolve) for operand in [node.left, *node.comparators]]
            tests = [_OPERATORS[type(op)] for op in node.ops]
            links = list(zip(tests, pairwise(operands), strict=True))
            return lambda *sides: all(test(a(*sides), b(*sides)) for test, (a, b) in links)
    raise RuleError(
        f"`{ast.unparse(node)}` is not allowed; "
        "use measures, integers, + - *, comparisons, and, or, not"
    )


def _resolve_in_applies(node: ast.Name | ast.Attribute) -> Term:
    if isinstance(node, ast.Attribute):
        raise RuleError(f"`applies` sees one program; write `{node.attr}` without a prefix")
    if node.id in PAIR_MEASURES:
        raise RuleError(f"`{node.id}` compares two programs; use it in `followed`")
    name = _known(node.id, MEASURES)
    return lambda _, current: measure_value(name, current)


def _resolve_in_followed(node: ast.Name | ast.Attribute) -> Term:
    if isinstance(node, ast.Name):
        if node.id in MEASURES:
            raise RuleError(f"`{node.id}` needs a side; write before.{node.id} or after.{node.id}")
        return PAIR_MEASURES[_known(node.id, PAIR_MEASURES)]
    side = ast.unparse(node.value)
    if side not in _SIDES:
        raise RuleError(f"`{side}` is not a side; use before or after")
    if node.attr in PAIR_MEASURES:
        raise RuleError(f"`{node.attr}` compares two programs; write it without a prefix")
    name = _known(node.attr, MEASURES)
    return lambda before, after: measure_value(name, _SIDES[side](before, after))


def _known(name: str, names: Collection[str]) -> str:
    if name in names:
        return name
    hint = "".join(f"; did you mean `{n}`?" for n in difflib.get_close_matches(name, names, n=1))
    raise RuleError(f"unknown measure `{name}`{hint}")
