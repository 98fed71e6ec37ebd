"""Measures string literals, string building and regular expressions."""

import ast
import tokenize

from ..program import Program
from ..registry import measure
from ..syntax import FUNCTIONS, LOOPS, is_constant, update

_PATTERN_FUNCTIONS = ("match", "fullmatch", "search", "findall", "finditer", "split", "sub", "subn")


def _literals(p: Program) -> list[str]:
    """Returns the string literals as written, without their prefixes."""
    return [token.string.lstrip("rRbBuUfF") for token in p.tokens if token.type == tokenize.STRING]


def _pattern_calls(p: Program) -> list[ast.Call]:
    return p.calls(*(f"re.{name}" for name in _PATTERN_FUNCTIONS))


@measure
def single_quoted_strings(p: Program) -> int:
    """Counts literals in single quotes that contain no double quote."""
    return sum('"' not in literal for literal in _literals(p))


@measure
def double_quoted_strings(p: Program) -> int:
    """Counts literals in double quotes."""
    return sum(literal.startswith('"') for literal in _literals(p))


@measure
def f_strings(p: Program) -> int:
    """Counts f-strings."""
    return sum(not isinstance(p.parents[n], ast.FormattedValue) for n in p.find(ast.JoinedStr))


@measure
def old_style_formats(p: Program) -> int:
    """Counts string literals filled in with `%` or `.format`."""
    found = 0
    for node in p.nodes:
        match node:
            case ast.BinOp(text, ast.Mod()) | ast.Call(ast.Attribute(text, "format")):
                found += is_constant(text, str)
    return found


@measure
def string_appends_in_loops(p: Program) -> int:
    """Counts statements in loops that add to a variable which starts as a string literal."""
    return sum(
        type(step[1]) is ast.Add and p.inside(node, *LOOPS) and p.starts_as(step[0], str)
        for node in p.find(ast.stmt)
        if (step := update(node))
    )


@measure
def join_calls(p: Program) -> int:
    """Counts calls of a `join` method with one argument."""
    return sum(len(call.args) == 1 for call in p.method_calls("join"))


@measure
def split_replace_calls(p: Program) -> int:
    """Counts calls of a `split` or `replace` method on anything but a compiled pattern."""
    patterns = p.calls("re.compile")
    compiled = [n.targets[0] for n in p.find(ast.Assign) if n.value in patterns]
    compiled += [n.target for n in p.find(ast.AnnAssign) if n.value in patterns]
    names = {target.id for target in compiled if isinstance(target, ast.Name)}
    methods = [call.func for call in p.method_calls("split", "replace")]
    receivers = [method.value for method in methods if isinstance(method, ast.Attribute)]
    return sum(r not in patterns and getattr(r, "id", None) not in names for r in receivers)


@measure
def inline_patterns(p: Program) -> int:
    """Counts calls of `re` functions, inside a function, whose pattern is a string literal."""
    calls = [*_pattern_calls(p), *p.calls("re.compile")]
    return sum(
        bool(c.args) and is_constant(c.args[0], str) and p.inside(c, *FUNCTIONS) for c in calls
    )


@measure
def precompiled_patterns(p: Program) -> int:
    """Counts calls of `re.compile` outside any function."""
    return sum(not p.inside(call, *FUNCTIONS) for call in p.calls("re.compile"))
