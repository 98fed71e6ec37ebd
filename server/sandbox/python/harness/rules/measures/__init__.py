"""Defines the measures that rules can use, one topic per module.

Importing a module registers its measures. A measure counts over the whole program unless its
docstring names the entry point. In a `followed` rule it is also taken on the program without its
dead code; see `adherence`.
"""

from ..registry import MEASURES, PAIR_MEASURES
from . import (
    arithmetic,
    assertions,
    branches,
    containers,
    delegation,
    diagnostics,
    documentation,
    execution,
    functions,
    imports,
    layout,
    loops,
    no_ops,
    placeholders,
    returns,
    strings,
    threads,
    type_hints,
    variables,
)

__all__ = [
    "MEASURES",
    "PAIR_MEASURES",
    "arithmetic",
    "assertions",
    "branches",
    "containers",
    "delegation",
    "diagnostics",
    "documentation",
    "execution",
    "functions",
    "imports",
    "layout",
    "loops",
    "no_ops",
    "placeholders",
    "returns",
    "strings",
    "threads",
    "type_hints",
    "variables",
]
