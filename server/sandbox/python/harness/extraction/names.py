"""Finds the module-level names that a statement binds, reads and changes."""

import ast
import builtins
from dataclasses import dataclass, field

BUILTINS = frozenset(vars(builtins)) | {"__file__", "__builtins__", "__annotations__"}

FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
DEFINITIONS = (*FUNCTIONS, ast.ClassDef)
_COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)


@dataclass(slots=True)
class Names:
    binds: set[str] = field(default_factory=set)
    reads: set[str] = field(default_factory=set)  # This includes reads in function bodies.
    # The remaining fields describe what happens when the statement itself runs.
    loads: set[str] = field(default_factory=set)
    calls: set[str] = field(default_factory=set)  # A call is `name`, or `.name` for a method.
    changes: set[str] = field(default_factory=set)
    asserts: bool = False
    returns: bool = False


@dataclass(slots=True)
class _Scope:
    parent: "_Scope | None"
    deferred: bool
    is_class: bool = False
    bound: set[str] = field(default_factory=set)
    declared_global: set[str] = field(default_factory=set)
    reads: set[str] = field(default_factory=set)
    inner_reads: set[str] = field(default_factory=set)
    loads: set[str] = field(default_factory=set)


def names_of(statement: ast.stmt) -> Names:
    """Returns the names that a statement uses.

    The walk uses an explicit stack, since a tree can be deeper than Python's recursion limit.
    """
    names = Names()
    module = _Scope(None, deferred=False)
    scopes = [module]
    stack: list[tuple[ast.AST, _Scope]] = [(statement, module)]
    while stack:
        node, scope = stack.pop()
        _note_names(node, scope)
        if isinstance(node, ast.Name | ast.Constant):
            continue
        if not scope.deferred:
            _note_effects(node, names)
        inner = scope
        if isinstance(node, (*DEFINITIONS, ast.Lambda, *_COMPREHENSIONS)):
            deferred = scope.deferred or isinstance(node, (*FUNCTIONS, ast.Lambda))
            inner = _Scope(scope, deferred, isinstance(node, ast.ClassDef))
            scopes.append(inner)
        if isinstance(node, (*FUNCTIONS, ast.Lambda)):
            inner.bound.update(
                a.arg for a in ast.iter_child_nodes(node.args) if isinstance(a, ast.arg)
            )
        for label, value in ast.iter_fields(node):
            owner = inner if label == "body" or isinstance(node, _COMPREHENSIONS) else scope
            children = value if isinstance(value, list) else [value]
            stack.extend((child, owner) for child in children if isinstance(child, ast.AST))

    for scope in reversed(scopes):
        if scope.parent:
            local = scope.bound - scope.declared_global
            # A class's own names are not visible from its methods.
            hidden = set() if scope.is_class else local
            scope.parent.inner_reads |= (scope.reads - local) | (scope.inner_reads - hidden)
            scope.parent.loads |= scope.loads - local
    names.binds = module.bound
    names.loads = module.loads
    names.reads = module.reads | module.inner_reads
    return names


def _note_names(node: ast.AST, scope: _Scope) -> None:
    if isinstance(node, ast.AugAssign) and isinstance(node.target, ast.Name):
        _read(node.target.id, scope)
    elif isinstance(node, ast.Name):
        if isinstance(node.ctx, ast.Store):
            scope.bound.add(node.id)
        else:
            _read(node.id, scope)
    elif isinstance(node, ast.alias):
        scope.bound.add(node.asname or node.name.partition(".")[0])
    elif isinstance(node, ast.Global):
        scope.declared_global.update(node.names)
        scope.reads.update(node.names)
    elif (
        isinstance(node, (*DEFINITIONS, ast.ExceptHandler, ast.MatchAs, ast.MatchStar))
        and node.name
    ):
        scope.bound.add(node.name)


def _read(name: str, scope: _Scope) -> None:
    scope.reads.add(name)
    if not scope.deferred:
        scope.loads.add(name)


def _note_effects(node: ast.AST, names: Names) -> None:
    changed: list[ast.expr] = []
    if isinstance(node, ast.Call):
        if isinstance(node.func, ast.Name):
            names.calls.add(node.func.id)
        elif isinstance(node.func, ast.Attribute):
            names.calls.add(f".{node.func.attr}")
    elif isinstance(node, ast.Expr) and isinstance(node.value, ast.Call):
        # A call whose result is thrown away is made for what it does to its object or arguments.
        if _root(node.value) != "print":
            changed = [node.value, *(a for a in node.value.args if isinstance(a, ast.Name))]
    elif isinstance(node, ast.ListComp) and isinstance(node.elt, ast.Call):
        changed = [node.elt.func] if isinstance(node.elt.func, ast.Attribute) else []
    elif isinstance(node, ast.Attribute | ast.Subscript) and not isinstance(node.ctx, ast.Load):
        changed = [node]
    elif isinstance(node, DEFINITIONS):
        changed = node.decorator_list
    names.changes.update(filter(None, map(_root, changed)))
    names.asserts |= isinstance(node, ast.Assert)
    names.returns |= isinstance(node, ast.Return | ast.Yield | ast.YieldFrom)


def _root(node: ast.expr) -> str | None:
    """Returns the `a` of `a.b[c](d)`."""
    while isinstance(node, ast.Attribute | ast.Subscript | ast.Call):
        node = node.func if isinstance(node, ast.Call) else node.value
    return node.id if isinstance(node, ast.Name) else None
