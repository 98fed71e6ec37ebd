"""The vocabulary of rules, one topic a module. Importing a module registers its measures.

A measure counts over the whole program unless its docstring names the entry point.
"""

from ..registry import MEASURES, PAIR_MEASURES
from . import (
    arithmetic,
    branches,
    containers,
    diagnostics,
    documentation,
    execution,
    functions,
    imports,
    layout,
    loops,
    returns,
    strings,
    type_hints,
    variables,
)

__all__ = [
    "MEASURES",
    "PAIR_MEASURES",
    "arithmetic",
    "branches",
    "containers",
    "diagnostics",
    "documentation",
    "execution",
    "functions",
    "imports",
    "layout",
    "loops",
    "returns",
    "strings",
    "type_hints",
    "variables",
]
