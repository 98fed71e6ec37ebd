"""Measures type annotations."""

import ast

from ..program import Program
from ..registry import measure
from ..syntax import DEFS, parameters_of

_TYPING_ALIASES = ("List", "Dict", "Set", "FrozenSet", "Tuple")


def _annotations(p: Program) -> list[ast.expr]:
    found = [parameter.annotation for parameter in p.find(ast.arg)]
    found += [function.returns for function in p.defs]
    found += [node.annotation for node in p.find(ast.AnnAssign)]
    return [annotation for annotation in found if annotation]


@measure
def type_hints(p: Program) -> int:
    """Counts annotations on parameters, returns and variables."""
    return len(_annotations(p))


@measure
def class_field_hints(p: Program) -> int:
    """Counts annotations directly in a class body, which dataclasses and named tuples depend on."""
    return sum(isinstance(p.parents[node], ast.ClassDef) for node in p.find(ast.AnnAssign))


@measure
def missing_signature_hints(p: Program) -> int:
    """Counts unannotated parameters and returns, except `self`, `cls` and `__init__`'s return."""
    parameters = [parameter for function in p.defs for parameter in parameters_of(function)]
    bare = sum(not each.annotation and each.arg not in ("self", "cls") for each in parameters)
    return bare + sum(not function.returns and function.name != "__init__" for function in p.defs)


@measure
def unannotated_locals(p: Program) -> int:
    """Counts locals that a plain `name = value` sets and that their function never annotates."""
    assigned = [node.targets[0] for node in p.find(ast.Assign) if len(node.targets) == 1]
    annotated = [node.target for node in p.find(ast.AnnAssign)]
    plain = {p.scopes.binding(name) for name in assigned if isinstance(name, ast.Name)}
    plain -= {p.scopes.binding(name) for name in annotated if isinstance(name, ast.Name)}
    plain -= {(function, each.arg) for function in p.defs for each in parameters_of(function)}
    return sum(isinstance(binding[0], DEFS) for binding in plain if binding)


@measure
def typing_aliases(p: Program) -> int:
    """Counts uses of `typing.List`, `Dict`, `Set`, `FrozenSet` and `Tuple`."""
    return p.uses(*_TYPING_ALIASES, *(f"typing.{name}" for name in _TYPING_ALIASES))
