"""Measures imports, and the use of particular standard modules."""

import ast

from ..program import Program
from ..registry import measure

# Importing names from these is the convention even where other imports are qualified.
_ALWAYS_UNQUALIFIED = ("typing", "__future__")


def _uses(p: Program, module: str) -> int:
    return sum(name.startswith(f"{module}.") for name in p.references.values())


@measure
def module_imports(p: Program) -> int:
    """Counts modules imported with `import module`."""
    return sum(len(node.names) for node in p.find(ast.Import))


@measure
def from_imports(p: Program) -> int:
    """Counts names imported with `from module import`, except from `typing` and `__future__`."""
    return sum(len(n.names) for n in p.find(ast.ImportFrom) if n.module not in _ALWAYS_UNQUALIFIED)


@measure
def star_imports(p: Program) -> int:
    """Counts imports of the form `from module import *`."""
    return sum(alias.name == "*" for alias in p.find(ast.alias))


@measure
def imported_names(p: Program) -> int:
    """Counts names bound by imports of either kind."""
    return len(p.scopes.imported)


@measure
def local_imports(p: Program) -> int:
    """Counts import statements inside a function or class."""
    return sum(
        p.scopes.enclosing[node] is not p.tree for node in p.find(ast.Import, ast.ImportFrom)
    )


@measure
def unused_imports(p: Program) -> int:
    """Counts imported names that nothing refers to."""
    used = {p.scopes.binding(name) for name in p.find(ast.Name)}
    return sum(
        binding not in used and not name.startswith("__future__.") and not name.endswith("*")
        for binding, name in p.scopes.imported.items()
    )


@measure
def collections_uses(p: Program) -> int:
    """Counts uses of the containers in `collections`."""
    names = ("ChainMap", "Counter", "OrderedDict", "defaultdict", "deque", "namedtuple")
    return p.uses(*(f"collections.{name}" for name in names))


@measure
def heapq_uses(p: Program) -> int:
    """Counts uses of anything from `heapq`."""
    return _uses(p, "heapq")


@measure
def itertools_uses(p: Program) -> int:
    """Counts uses of anything from `itertools`."""
    return _uses(p, "itertools")


@measure
def operator_uses(p: Program) -> int:
    """Counts uses of anything from `operator`."""
    return _uses(p, "operator")


@measure
def regex_uses(p: Program) -> int:
    """Counts uses of anything from `re`."""
    return _uses(p, "re")
