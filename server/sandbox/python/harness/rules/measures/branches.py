"""Measures conditions and branching."""

import ast
from itertools import pairwise

from ..program import Program
from ..registry import measure
from ..syntax import LOOPS, assignment, is_elif, is_main_guard, same

_BLOCKS = (*LOOPS, ast.If, ast.Try, ast.With, ast.Match)


def _compared_with_literal(test: ast.expr) -> ast.expr | None:
    """Returns the `x` of `x == literal`."""
    match test:
        case ast.Compare(left=subject, ops=[ast.Eq()], comparators=[ast.Constant()]):
            return subject
    return None


def _sought_in_literal(test: ast.expr) -> ast.expr | None:
    """Returns the `x` of `x in (...)`."""
    match test:
        case ast.Compare(subject, [ast.In()], [ast.Tuple() | ast.List() | ast.Set()]):
            return subject
    return None


def _share_a_subject(a: ast.expr, b: ast.expr) -> bool:
    subject = _compared_with_literal(a)
    return subject is not None and same(subject, _compared_with_literal(b))


def _ladder_steps(p: Program) -> list[tuple[ast.If, ast.If]]:
    return [
        (node, step)
        for node in p.find(ast.If)
        # A separate `if` continues the ladder only when the one before it has returned.
        if node.orelse or isinstance(node.body[-1], ast.Return)
        for step in (node.orelse or p.following(node))[:1]
        if isinstance(step, ast.If) and _share_a_subject(node.test, step.test)
    ]


def _gives_literal(branch: ast.If) -> bool:
    match branch.body:
        case [ast.Return(value=ast.Constant()) | ast.Assign(value=ast.Constant())]:
            return True
    return False


@measure
def if_statements(p: Program) -> int:
    """Counts `if` and `elif` branches."""
    return len(p.find(ast.If))


@measure
def else_branches(p: Program) -> int:
    """Counts `else` and `elif` branches of `if` statements."""
    return sum(bool(node.orelse) for node in p.find(ast.If))


@measure
def conditional_expressions(p: Program) -> int:
    """Counts expressions of the form `a if condition else b`."""
    return len(p.find(ast.IfExp))


@measure
def two_way_choices(p: Program) -> int:
    """Counts `if`/`else` statements whose branches both only return or only assign one target."""
    found = 0
    for node in p.find(ast.If):
        if len(node.body) == len(node.orelse) == 1 and not is_elif(node, p.parents[node]):
            yes = node.body[0]
            no = node.orelse[0]
            first = assignment(yes)
            second = assignment(no)
            found += isinstance(yes, ast.Return) and isinstance(no, ast.Return)
            found += bool(first and second and same(first[0], second[0]))
    return found


@measure
def compound_conditions(p: Program) -> int:
    """Counts `if` and `while` statements whose condition uses `and` or `or` at its top."""
    tests = [node.test for node in p.nodes if isinstance(node, ast.If | ast.While)]
    return sum(isinstance(test, ast.BoolOp) for test in tests)


@measure
def collapsible_ifs(p: Program) -> int:
    """Counts `if` statements that hold nothing but another `if`, neither having an `else`."""
    plain = {node for node in p.find(ast.If) if not node.orelse}
    return sum(len(node.body) == 1 and node.body[0] in plain for node in plain)


@measure
def conjunctions(p: Program) -> int:
    """Counts `and` operators."""
    return sum(len(node.values) - 1 for node in p.find(ast.BoolOp) if type(node.op) is ast.And)


@measure
def comparisons(p: Program) -> int:
    """Counts comparisons. A chain counts once."""
    return len(p.find(ast.Compare))


@measure
def chained_comparisons(p: Program) -> int:
    """Counts comparisons with more than one operator, such as `a < b < c`."""
    return sum(len(node.ops) > 1 for node in p.find(ast.Compare))


@measure
def membership_tests(p: Program) -> int:
    """Counts `in` and `not in` tests."""
    return len(p.find(ast.In, ast.NotIn))


@measure
def repeated_equalities(p: Program) -> int:
    """Counts pairs of the form `x == literal or x == literal`, or `x == literal or x in (...)`."""
    choices = [node.values for node in p.find(ast.BoolOp) if type(node.op) is ast.Or]
    subjects = [[_compared_with_literal(v) or _sought_in_literal(v) for v in c] for c in choices]
    return sum(a is not None and same(a, b) for run in subjects for a, b in pairwise(run))


@measure
def equality_ladder_steps(p: Program) -> int:
    """Counts branches on `x == literal` whose next branch compares the same `x` with a literal."""
    return len(_ladder_steps(p))


@measure
def literal_ladder_steps(p: Program) -> int:
    """Counts equality ladder steps where both branches only return or assign a literal."""
    return sum(all(map(_gives_literal, step)) for step in _ladder_steps(p))


@measure
def match_statements(p: Program) -> int:
    """Counts `match` statements."""
    return len(p.find(ast.Match))


@measure
def deepest_nesting(p: Program) -> int:
    """Returns the greatest nesting depth of loop, `if`, `try`, `with` and `match` blocks."""
    blocks = {node for node in p.find(*_BLOCKS) if not is_elif(node, p.parents[node])}
    return max((1 + len(blocks.intersection(p.ancestors(node))) for node in blocks), default=0)


@measure
def main_guards(p: Program) -> int:
    """Counts `if __name__ == "__main__"` blocks, even though the entry point reaches none."""
    return sum(is_main_guard(node.test) for node in p.file.find(ast.If))
