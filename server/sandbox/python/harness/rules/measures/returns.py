"""Measures how functions return."""

import ast

from ..program import Program
from ..registry import measure
from ..syntax import DEFS, LOOPS, assignment, has_else, is_constant, is_elif, names_in, same
from ..work import operations, working_nodes


def _entry_returns(p: Program) -> list[ast.Return]:
    return [node for node in p.find(ast.Return) if p.scopes.enclosing[node] is p.entry]


def _returning_ifs(p: Program) -> list[ast.If]:
    return [node for node in p.find(ast.If) if isinstance(node.body[-1], ast.Return)]


def _is_plain(value: ast.expr | None) -> bool:
    if isinstance(value, ast.UnaryOp):
        return isinstance(value.operand, ast.Constant)
    return value is None or isinstance(value, ast.Name | ast.Constant)


def _returns_boolean(block: list[ast.stmt]) -> bool:
    return bool(block) and isinstance(block[0], ast.Return) and is_constant(block[0].value, bool)


def _falls_through(block: list[ast.stmt]) -> bool:
    match block[-1] if block else None:
        case ast.Return() | ast.Raise() | ast.While(test=ast.Constant(value=True | 1)):
            return False
        case ast.If(body=body, orelse=orelse):
            return _falls_through(body) or _falls_through(orelse)
        case ast.For(orelse=orelse) | ast.While(orelse=orelse):
            return _falls_through(orelse)
        case ast.With(body=body):
            return _falls_through(body)
        case ast.Try(body=body, orelse=orelse, handlers=handlers):
            return any(map(_falls_through, [body + orelse, *(each.body for each in handlers)]))
        case ast.Match(cases=cases):
            exhaustive = same(cases[-1].pattern, ast.MatchAs(None, None)) and not cases[-1].guard
            return not exhaustive or any(_falls_through(case.body) for case in cases)
    return True


@measure
def entry_returns(p: Program) -> int:
    """Counts `return` statements of the entry point."""
    return len(_entry_returns(p))


@measure
def entry_computed_returns(p: Program) -> int:
    """Counts the entry point's `return`s of anything but a variable or a simple literal."""
    return sum(not _is_plain(node.value) for node in _entry_returns(p))


@measure
def entry_falls_through(p: Program) -> int:
    """Returns 1 if the entry point can reach the end of its body without a `return`, else 0."""
    return int(isinstance(p.entry, DEFS) and _falls_through(p.entry.body))


@measure
def returned_temporaries(p: Program) -> int:
    """Counts variables assigned in one statement and returned, bare, by the next."""
    return sum(
        isinstance(pair[0], ast.Name)
        and any(isinstance(n, ast.Return) and same(n.value, pair[0]) for n in p.following(node)[:1])
        for node in p.find(ast.stmt)
        if (pair := assignment(node))
    )


@measure
def guard_clauses(p: Program) -> int:
    """Counts `if` statements outside loops whose body ends in `return`."""
    return sum(not p.inside(node, *LOOPS) for node in _returning_ifs(p))


@measure
def guards_without_else(p: Program) -> int:
    """Counts guard clauses that have no `else` and are followed by more code."""
    return sum(
        not node.orelse and bool(p.following(node)) and not p.inside(node, *LOOPS)
        for node in _returning_ifs(p)
    )


@measure
def elses_after_return(p: Program) -> int:
    """Counts `else` branches whose `if` and `elif` branches all end in `return`."""
    returning: set[ast.AST] = set(_returning_ifs(p))
    found = 0
    for last in filter(has_else, _returning_ifs(p)):
        branch: ast.AST = last
        while is_elif(branch, parent := p.parents[branch]) and parent in returning:
            branch = parent
        found += not is_elif(branch, p.parents[branch])
    return found


@measure
def boolean_literal_branches(p: Program) -> int:
    """Counts `if` statements that do nothing but choose between returning `True` and `False`."""
    return sum(
        _returns_boolean(node.body)
        and _returns_boolean(other := node.orelse or p.following(node))
        and not same(node.body[0], other[0])
        for node in p.find(ast.If)
    )


@measure
def fast_paths(p: Program) -> int:
    """Counts guard clauses that test a variable and differ from the work that they skip."""
    found = 0
    for node in _returning_ifs(p):
        if p.inside(node, *LOOPS) or not names_in(node.test):
            continue
        skipped = [*node.orelse, *p.following(node)]
        saves = not operations(p) or any(statement in working_nodes(p) for statement in skipped)
        found += saves and not same(node.body, skipped)
    return found
