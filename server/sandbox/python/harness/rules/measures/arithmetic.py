"""Measures operators and arithmetic."""

import ast

from ..program import Program
from ..registry import measure
from ..syntax import COMPREHENSIONS, SIMPLE_STATEMENTS, is_constant, operation, same

_ARITHMETIC = (ast.Add, ast.Sub, ast.Mult, ast.Div, ast.FloorDiv, ast.Mod, ast.Pow)
_INTEGER_MATH = ("gcd", "lcm", "factorial", "comb", "perm", "prod", "isqrt", "floor", "ceil")


def _operands(p: Program, *operators: type[ast.operator]) -> list[tuple[ast.expr, ast.expr]]:
    operations = filter(None, map(operation, p.nodes))
    return [(left, right) for left, op, right in operations if isinstance(op, operators)]


def _divisions(p: Program, operator: type[ast.operator]) -> list[tuple[ast.AST, list[ast.expr]]]:
    """Returns the block and the operands of each unconditional use of an operator.

    Only uses in simple statements count.
    """
    found = []
    for node in p.nodes:
        parts = operation(node)
        if parts and isinstance(parts[1], operator):
            statement = p.statement(node)
            conditional = p.inside(node, ast.IfExp, ast.Lambda, *COMPREHENSIONS)
            if isinstance(statement, SIMPLE_STATEMENTS) and not conditional:
                found.append((p.parents[statement], [parts[0], parts[2]]))
    return found


def _is_integer(node: ast.expr, *values: int) -> bool:
    return isinstance(node, ast.Constant) and is_constant(node, int) and node.value in values


@measure
def arithmetic_operators(p: Program) -> int:
    """Counts binary `+ - * / // % **`, augmented assignments included."""
    return len(_operands(p, *_ARITHMETIC))


@measure
def additions(p: Program) -> int:
    """Counts binary `+` and `+=`."""
    return len(_operands(p, ast.Add))


@measure
def multiplications(p: Program) -> int:
    """Counts binary `*` and `*=`."""
    return len(_operands(p, ast.Mult))


@measure
def small_powers(p: Program) -> int:
    """Counts squares and cubes written with `**` or `pow`."""
    exponents = [right for _, right in _operands(p, ast.Pow)]
    exponents += [call.args[1] for call in p.calls("pow", "math.pow") if len(call.args) == 2]
    return sum(_is_integer(exponent, 2, 3) for exponent in exponents)


@measure
def modulo_two(p: Program) -> int:
    """Counts remainders of the form `x % 2`."""
    return sum(_is_integer(right, 2) for _, right in _operands(p, ast.Mod))


@measure
def bitwise_ands(p: Program) -> int:
    """Counts binary `&` and `&=`."""
    return len(_operands(p, ast.BitAnd))


@measure
def shifts(p: Program) -> int:
    """Counts `<<` and `>>`, augmented assignments included."""
    return len(_operands(p, ast.LShift, ast.RShift))


@measure
def quotient_remainder_pairs(p: Program) -> int:
    """Counts remainders `a % b` computed unconditionally in the same block as `a // b`."""
    quotients = _divisions(p, ast.FloorDiv)
    remainders = _divisions(p, ast.Mod)
    return sum(
        any(block is other and same(operands, others) for other, others in quotients)
        for block, operands in remainders
    )


@measure
def divmod_calls(p: Program) -> int:
    """Counts uses of the builtin `divmod`."""
    return p.uses("divmod")


@measure
def integer_math_calls(p: Program) -> int:
    """Counts uses of the integer functions of `math` that `_INTEGER_MATH` lists."""
    return p.uses(*(f"math.{name}" for name in _INTEGER_MATH))
