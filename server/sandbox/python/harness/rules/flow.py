"""Follows code and values from where they are written to where they are used.

Both analyses ignore the order of statements, and take time linear in the size of the program.
"""

import ast
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator

from .program import Program
from .syntax import DEFS, assignment, changed_by, parameters_of, root_name

Edges = Callable[[Program, ast.AST], Iterable[Hashable]]


def nodes_that_run(p: Program, code: Iterable[ast.AST]) -> set[Hashable]:
    """Returns the nodes that contain some of `code`, or name a function or class that runs it."""
    return _propagate(p, code, _code_edges)


def depends_on(p: Program, values: Iterable[ast.AST]) -> set[Hashable]:
    """Returns the nodes whose value may be computed from one of these expressions."""
    return _propagate(p, values, _value_edges)


def _propagate(p: Program, seeds: Iterable[ast.AST], edges: Edges) -> set[Hashable]:
    # A key links a definition to its uses. It is a binding, or an attribute's name.
    uses: dict[Hashable, list[ast.AST]] = defaultdict(list)
    for node in p.find(ast.expr):
        if isinstance(node, ast.Name) and type(node.ctx) is ast.Load:
            uses[p.scopes.binding(node)].append(node)
        elif isinstance(node, ast.Attribute) and node not in p.references:
            uses[node.attr].append(node)
    seen: set[Hashable] = set()
    pending: list[Hashable] = [*seeds]
    while pending:
        item = pending.pop()
        if item is not None and item not in seen:
            seen.add(item)
            pending += edges(p, item) if isinstance(item, ast.AST) else uses[item]
    return seen


def _code_edges(p: Program, node: ast.AST) -> Iterator[Hashable]:
    yield p.parents.get(node)
    if isinstance(node, (*DEFS, ast.ClassDef)):
        scope = p.scopes.enclosing[node]
        yield node.name if isinstance(scope, ast.ClassDef) else (scope, node.name)
    elif (pair := assignment(node)) and isinstance(pair[0], ast.Name) and _is_callable(p, pair[1]):
        yield p.scopes.binding(pair[0])


def _is_callable(p: Program, value: ast.expr) -> bool:
    """Returns whether a value is one of the program's functions or objects, and not a result."""
    if not isinstance(value, ast.Call):
        return isinstance(value, ast.Lambda | ast.Name | ast.Attribute)
    if (root := root_name(value)) is None:
        return False
    library = p.references.get(value.func) or p.references.get(root, "")
    wraps = library.startswith("functools") and library != "functools.reduce"
    return wraps or p.scopes.binding(root) in p.classes


def _value_edges(p: Program, node: ast.AST) -> Iterator[Hashable]:
    parent = p.parents.get(node)
    if not isinstance(node, ast.stmt):
        yield parent
    match node:
        case ast.Return() | ast.Yield() | ast.YieldFrom():
            yield p.scopes.enclosing[node]
        case ast.FunctionDef() | ast.AsyncFunctionDef():
            scope = p.scopes.enclosing[node]
            yield node.name if isinstance(scope, ast.ClassDef) else (scope, node.name)
        case ast.comprehension(target) | ast.NamedExpr(target):
            names = (name for name in ast.walk(target) if isinstance(name, ast.Name))
            yield from map(p.scopes.binding, names)
        case ast.stmt():
            yield from map(p.scopes.binding, changed_by(node))
    if isinstance(parent, ast.Call) and node is not parent.func:
        callee = p.scopes.function(parent.func) or p.methods.get(getattr(parent.func, "attr", ""))
        yield from ((callee, each.arg) for each in (parameters_of(callee) if callee else []))
