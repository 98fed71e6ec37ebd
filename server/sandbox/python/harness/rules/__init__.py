"""Decides from syntax alone whether an instruction applies, and whether it was followed.

A rule is a small expression over named measures, such as `after.comments == 0`. `expression`
defines the language and `measures` its vocabulary. The analysed code is parsed and never run.
"""

from .adherence import is_followed
from .expression import RuleError, compile_applies, compile_followed
from .program import parse

__all__ = ["RuleError", "applicable", "followed"]


def applicable(code: str, entry_point: str, rules: dict[str, str]) -> list[str]:
    """The ids, in the given order, whose `applies` expression holds; none if `code` won't parse."""
    compiled = {id_: compile_applies(rule) for id_, rule in rules.items()}
    try:
        program = parse(code, entry_point)
        if program is None:
            return []
        return [id_ for id_, holds in compiled.items() if holds(program, program)]
    except RecursionError:
        return []


def followed(before: str, after: str, entry_point: str, rule: str) -> bool:
    """Whether the change from `before` to `after` satisfies a `followed` expression.

    False, whatever the rule says, if either side does not parse, or if `after` lacks the entry
    point or is unchanged. Code that the entry point does not reach earns nothing; see `adherence`.
    """
    compile_followed(rule)
    try:
        old = parse(before, entry_point)
        new = parse(after, entry_point)
        if old is None or new is None or not new.defines_entry_point:
            return False
        return old.trimmed != new.trimmed and is_followed(rule, old, new)
    except RecursionError:
        return False
