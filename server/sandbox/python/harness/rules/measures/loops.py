"""Measures loops, comprehensions and the builtins that replace them."""

import ast

from ..program import Program
from ..registry import measure
from ..syntax import (
    COMPREHENSIONS,
    LOOPS,
    contains,
    is_constant,
    names_in,
    same,
    update,
)


def _sole_action(loop: ast.For) -> tuple[ast.stmt, set[str]]:
    """Returns what a loop does under any lone `if`s, and the names read on the way there."""
    node: ast.stmt = loop
    read: set[str] = set()
    while isinstance(node, ast.For | ast.If) and len(node.body) == 1 and not node.orelse:
        if isinstance(node, ast.For) and node is not loop:
            break
        read |= names_in(node.test if isinstance(node, ast.If) else node.iter)
        node = node.body[0]
    return node, read


def _folds(p: Program) -> list[tuple[ast.Name, ast.operator]]:
    """Returns the accumulator and operator of each loop that only updates one variable."""
    found = []
    for action, read in map(_sole_action, p.find(ast.For)):
        match update(action):
            case (ast.Name() as total, op, operand) if total.id not in read | names_in(operand):
                found.append((total, op))
    return found


@measure
def loops(p: Program) -> int:
    """Counts `for` and `while` statements."""
    return len(p.find(*LOOPS))


@measure
def for_loops(p: Program) -> int:
    """Counts `for` statements."""
    return len(p.find(ast.For, ast.AsyncFor))


@measure
def while_loops(p: Program) -> int:
    """Counts `while` statements."""
    return len(p.find(ast.While))


@measure
def longest_loop_body(p: Program) -> int:
    """Returns the largest number of statements inside any one loop, at any depth."""
    sizes = (sum(isinstance(n, ast.stmt) for n in ast.walk(loop)) - 1 for loop in p.find(*LOOPS))
    return max(sizes, default=0)


@measure
def breaks(p: Program) -> int:
    """Counts `break` statements."""
    return len(p.find(ast.Break))


@measure
def continues(p: Program) -> int:
    """Counts `continue` statements."""
    return len(p.find(ast.Continue))


@measure
def counting_while_loops(p: Program) -> int:
    """Counts `while` loops that compare a counter with a fixed bound and end by stepping it."""
    found = 0
    for loop in p.find(ast.While):
        match loop.test, update(loop.body[-1]):
            case (
                ast.Compare(
                    ast.Name() as counter, [ast.Lt() | ast.LtE() | ast.Gt() | ast.GtE()], [bound]
                ),
                (target, ast.Add() | ast.Sub(), ast.Constant(value=int())),
            ) if same(counter, target):
                parts = [part for statement in loop.body[:-1] for part in ast.walk(statement)]
                stored = {
                    n.id for n in parts if isinstance(n, ast.Name) and type(n.ctx) is ast.Store
                }
                found += stored.isdisjoint(names_in(counter, bound))
    return found


@measure
def index_loops(p: Program) -> int:
    """Counts loops and comprehensions over `range(len(x))` that read `x` at the loop's index."""
    found = 0
    for node in p.nodes:
        if isinstance(node, ast.For | ast.comprehension):
            match node.iter:
                case ast.Call(ast.Name("range"), [ast.Call(ast.Name("len"), [sequence])]):
                    item = ast.Subscript(sequence, node.target, ast.Load())
                    parts = ast.walk(node if isinstance(node, ast.For) else p.parents[node])
                    reads = (n for n in parts if isinstance(getattr(n, "ctx", None), ast.Load))
                    found += any(same(item, read) for read in reads)
    return found


@measure
def appending_loops(p: Program) -> int:
    """Counts `for` loops that only append to a list they do not read, perhaps under an `if`."""
    found = 0
    for action, read in map(_sole_action, p.find(ast.For)):
        match action:
            case ast.Expr(ast.Call(ast.Attribute(ast.Name(id=result), "append"), [item])):
                found += result not in read | names_in(item)
    return found


@measure
def folding_loops(p: Program) -> int:
    """Counts `for` loops that only combine each item into one variable, perhaps under an `if`."""
    return len(_folds(p))


@measure
def summing_loops(p: Program) -> int:
    """Counts folding loops that add to a number."""
    return sum(type(op) is ast.Add and p.starts_as(total, int, float) for total, op in _folds(p))


@measure
def searching_loops(p: Program) -> int:
    """Counts `for` loops that only return `True` or `False` once a condition holds."""
    actions = [action for action, _ in map(_sole_action, p.find(ast.For))]
    return sum(isinstance(node, ast.Return) and is_constant(node.value, bool) for node in actions)


@measure
def comprehensions(p: Program) -> int:
    """Counts list, set and dict comprehensions and generator expressions."""
    return len(p.find(*COMPREHENSIONS))


@measure
def simple_comprehensions(p: Program) -> int:
    """Counts list comprehensions and generator expressions with one `for` and no `:=`."""
    found = [node for node in p.nodes if isinstance(node, ast.ListComp | ast.GeneratorExp)]
    return sum(len(node.generators) == 1 and not contains(node, ast.NamedExpr) for node in found)


@measure
def map_filter_calls(p: Program) -> int:
    """Counts uses of the builtins `map` and `filter`."""
    return p.uses("map", "filter")


@measure
def sum_calls(p: Program) -> int:
    """Counts uses of the builtin `sum`."""
    return p.uses("sum")


@measure
def min_max_calls(p: Program) -> int:
    """Counts uses of the builtins `min` and `max`."""
    return p.uses("min", "max")


@measure
def any_all_calls(p: Program) -> int:
    """Counts uses of the builtins `any` and `all`."""
    return p.uses("any", "all")


@measure
def reduce_calls(p: Program) -> int:
    """Counts uses of `functools.reduce`."""
    return p.uses("functools.reduce")


@measure
def next_calls(p: Program) -> int:
    """Counts uses of the builtin `next`."""
    return p.uses("next")


@measure
def range_calls(p: Program) -> int:
    """Counts calls of the builtin `range`."""
    return len(p.calls("range"))
