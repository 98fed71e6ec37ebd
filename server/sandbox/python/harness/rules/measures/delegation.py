"""Measures how work is divided among functions, methods, generators and decorators."""

import ast
from collections import Counter

from ..flow import nodes_that_run
from ..program import Program
from ..registry import measure
from ..syntax import DEFS, FUNCTIONS, LOOPS, operation, root_name
from ..work import operations, persistent_writes, working_nodes


def _work_by_owner(p: Program) -> Counter[ast.AST]:
    """Counts the operations in each outermost function or class, and in the entry point."""
    found: Counter[ast.AST] = Counter()
    for node in operations(p):
        while (scope := p.scopes.enclosing[node]) is not p.tree and node is not p.entry:
            node = scope
            if isinstance(node, ast.ClassDef):
                break
        found[node] += 1
    return found


def _is_increment(p: Program, write: ast.AST) -> bool:
    """Returns whether a write adds to a number, or records one more item."""
    if isinstance(write, ast.Call) and getattr(write.func, "attr", None) in ("append", "update"):
        return True
    steps = filter(None, map(operation, ast.walk(p.statement(write))))
    return any(type(op) is ast.Add and getattr(right, "value", None) != 0 for _, op, right in steps)


@measure
def entry_work(p: Program) -> int:
    """Counts operations, loops, lookups and library calls anywhere inside the entry point."""
    return _work_by_owner(p)[p.entry] if p.entry else 0


@measure
def helper_work(p: Program) -> int:
    """Counts operations, loops, lookups and library calls in module-level helpers."""
    owners = _work_by_owner(p).items()
    return sum(n for owner, n in owners if isinstance(owner, FUNCTIONS) and owner is not p.entry)


@measure
def method_work(p: Program) -> int:
    """Counts the work in classes, plus `helper_work` if a class uses a function that does work."""
    own = sum(n for owner, n in _work_by_owner(p).items() if isinstance(owner, ast.ClassDef))
    called = (p.scopes.function(name) for name in p.find(ast.Name) if p.inside(name, ast.ClassDef))
    return own + (helper_work(p) if any(each in working_nodes(p) for each in called) else 0)


@measure
def working_functions(p: Program) -> int:
    """Counts `def`s, other than the entry point, that compute or change something."""
    busy = working_nodes(p) | nodes_that_run(p, persistent_writes(p))
    return sum(function in busy and function is not p.entry for function in p.defs)


@measure
def streaming_generators(p: Program) -> int:
    """Counts helper generators that yield in a loop, from an iterable, or several non-constants."""
    weights: Counter[ast.AST] = Counter()
    for node in p.find(ast.expr):
        if isinstance(node, ast.YieldFrom):
            single = isinstance(node.value, ast.List | ast.Tuple) and len(node.value.elts) < 2
            weights[p.scopes.enclosing[node]] += 0 if single else 2
        elif isinstance(node, ast.Yield) and node.value:
            varies = not isinstance(node.value, ast.Constant)
            weights[p.scopes.enclosing[node]] += 2 if p.inside(node, *LOOPS) else varies
    return sum(weight >= 2 and scope is not p.entry for scope, weight in weights.items())


@measure
def counting_decorators(p: Program) -> int:
    """Counts the program's own entry point decorators that add to a persistent count per call."""
    applied = p.entry.decorator_list if isinstance(p.entry, DEFS) else []
    increments = [write for write in persistent_writes(p) if _is_increment(p, write)]
    increments += p.calls("next")
    # What the decorator or a constructor itself does happens once, and not on each call.
    once = {p.scopes.function(root) for root in map(root_name, applied) if root}
    once |= {function for function in p.defs if function.name == "__init__"}
    counting = nodes_that_run(
        p,
        [
            increment
            for increment in increments
            if p.scopes.enclosing[increment] not in {*once, p.entry}
        ],
    )
    return sum(decorator in counting for decorator in applied)
