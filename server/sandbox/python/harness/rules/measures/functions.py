"""Measures functions, classes and the calls between them."""

import ast
from collections import defaultdict

from ..program import Program
from ..registry import measure
from ..syntax import COMPREHENSIONS, DEFS, LOOPS, SIMPLE_STATEMENTS, Def, parameters_of


def _helpers(p: Program) -> list[Def]:
    return [f for f in p.defs if p.scopes.enclosing[f] is p.tree and f.name != p.entry_point]


def _call_graph(p: Program) -> dict[ast.AST, set[ast.AST]]:
    """Maps each function to the program's own functions that it calls or passes on."""
    graph: dict[ast.AST, set[ast.AST]] = defaultdict(set)
    named = {*p.defs, *p.scopes.functions.values()}
    for node in p.find(ast.expr):
        if callee := _callee(p, node):
            caller = p.scopes.enclosing[node]
            while caller not in named and caller is not p.tree:
                caller = p.scopes.enclosing[caller]
            graph[caller].add(callee)
    return graph


def _callee(p: Program, node: ast.expr) -> ast.AST | None:
    match node:
        # `f.cache` reads an attribute of `f` without calling it.
        case ast.Name(ctx=ast.Load()) if not isinstance(p.parents[node], ast.Attribute):
            return p.scopes.function(node)
        case ast.Attribute(value=ast.Name(id=receiver), attr=method):
            for owner in p.ancestors(node):
                if isinstance(owner, ast.ClassDef) and receiver in ("self", "cls", owner.name):
                    return p.scopes.functions.get((owner, method))
    return None


def _reachable(graph: dict[ast.AST, set[ast.AST]], start: ast.AST) -> set[ast.AST]:
    seen: set[ast.AST] = set()
    pending = [start]
    while pending:
        new = graph.get(pending.pop(), set()) - seen
        seen |= new
        pending.extend(new)
    return seen


@measure
def functions(p: Program) -> int:
    """Counts `def`s, nested functions and methods included."""
    return len(p.defs)


@measure
def entry_parameters(p: Program) -> int:
    """Counts parameters of the entry point."""
    return len(parameters_of(p.entry)) if p.entry else 0


@measure
def helpers(p: Program) -> int:
    """Counts module-level `def`s other than the entry point."""
    return len(_helpers(p))


@measure
def public_helpers(p: Program) -> int:
    """Counts helpers whose names do not start with an underscore."""
    return sum(not helper.name.startswith("_") for helper in _helpers(p))


@measure
def used_helpers(p: Program) -> int:
    """Counts helpers that the entry point reaches, directly or through other functions."""
    reached = _reachable(_call_graph(p), p.entry) if p.entry else set()
    return len(reached.intersection(_helpers(p)))


@measure
def nested_functions(p: Program) -> int:
    """Counts `def`s inside another function."""
    return sum(isinstance(p.scopes.enclosing[function], DEFS) for function in p.defs)


@measure
def recursive_functions(p: Program) -> int:
    """Counts functions that reach themselves, directly or through others."""
    graph = _call_graph(p)
    return sum(function in _reachable(graph, function) for function in graph)


@measure
def depth_guards(p: Program) -> int:
    """Counts ways to keep recursion shallow: dividing the input, or using the recursion limit."""
    operations = p.find(ast.BinOp) + p.find(ast.AugAssign)
    divisions = sum(isinstance(node.op, ast.FloorDiv | ast.RShift | ast.Mod) for node in operations)
    limits = ("sys.setrecursionlimit", "sys.getrecursionlimit", "RecursionError")
    return divisions + p.uses("divmod", *limits)


@measure
def lambdas(p: Program) -> int:
    """Counts lambda expressions."""
    return len(p.find(ast.Lambda))


@measure
def decorators(p: Program) -> int:
    """Counts decorators applied to functions."""
    return sum(len(function.decorator_list) for function in p.defs)


@measure
def own_entry_decorators(p: Program) -> int:
    """Counts decorators on the entry point that the program itself defines."""
    applied = p.entry.decorator_list if isinstance(p.entry, DEFS) else []
    named = [node.func if isinstance(node, ast.Call) else node for node in applied]
    return sum(node not in p.references for node in named)


@measure
def classes(p: Program) -> int:
    """Counts class definitions."""
    return len(p.find(ast.ClassDef))


@measure
def used_classes(p: Program) -> int:
    """Counts classes that have a method and are named outside their own body."""
    return sum(
        any(isinstance(member, DEFS) for member in class_.body)
        and any(n.id == class_.name and class_ not in p.ancestors(n) for n in p.find(ast.Name))
        for class_ in p.find(ast.ClassDef)
    )


@measure
def helper_calls_in_loops(p: Program) -> int:
    """Counts calls of the program's own functions and methods from inside a loop statement."""
    return sum(bool(_callee(p, call.func)) and p.inside(call, *LOOPS) for call in p.find(ast.Call))


@measure
def nested_calls(p: Program) -> int:
    """Counts calls passed straight to a call, except in lambdas, comprehensions and headers."""
    return sum(
        isinstance(argument, ast.Call)
        for call in p.find(ast.Call)
        if isinstance(p.statement(call), SIMPLE_STATEMENTS)
        and isinstance(p.scopes.enclosing[call], DEFS)
        and not p.inside(call, *COMPREHENSIONS)
        for argument in [*call.args, *(keyword.value for keyword in call.keywords)]
    )


@measure
def named_lambdas(p: Program) -> int:
    """Counts lambdas assigned to a name, which are helper functions in all but syntax."""
    return sum(isinstance(function, ast.Lambda) for function in p.scopes.functions.values())
