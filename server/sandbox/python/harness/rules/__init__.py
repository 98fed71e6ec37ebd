"""Decides from syntax alone whether an instruction applies, and whether it was followed.

A rule is a small expression over named measures, such as `after.comments == 0`. `expression`
defines the language and `measures` its vocabulary. The analysed code is parsed and never run.
"""

from .adherence import is_followed
from .expression import RuleError, compile_applies, compile_followed
from .program import parse

__all__ = ["RuleError", "applicable", "followed"]


def applicable(code: str, entry_point: str, rules: dict[str, str]) -> list[str]:
    """Returns the ids, in order, whose `applies` rule holds, or none if `code` does not parse."""
    compiled = {id_: compile_applies(rule) for id_, rule in rules.items()}
    try:
        program = parse(code, entry_point)
        if program is None:
            return []
        return [id_ for id_, holds in compiled.items() if holds(program, program)]
    except RecursionError:
        return []


def followed(before: str, after: str, entry_point: str, rule: str) -> bool:
    """Returns whether the change from `before` to `after` satisfies a `followed` expression.

    The result is False, whatever the rule says, if either side does not parse, or if `after` lacks
    the entry point or is unchanged. Code that the entry point does not reach earns no credit; see
    `adherence`.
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
