"""Applies a `followed` rule so that dead code can count against an answer, but never for it."""

from .expression import compile_followed, operands
from .program import Program
from .pruning import LiveProgram, prune
from .revision import is_revision


def is_followed(rule: str, before: Program, after: Program) -> bool:
    """Returns whether a rule holds for the file as written, and because of code that counts.

    Code counts if the entry point reaches it. Dead code that was there before counts too, but only
    where the rule asks to remove something from it, such as an unused import or single quotes.
    """
    holds = compile_followed(rule)
    live_before = prune(before)
    # An answer may drop earlier dead code without having to replace what that code contained.
    if not (holds(before, after) or holds(live_before, after)):
        return False
    live_after = prune(after)
    if holds(live_before, live_after) and (
        live_before.text != live_after.text or not holds(live_before, live_before)
    ):
        return True
    return _cleans_dead_code(rule, live_before, live_after) and is_revision(live_before, live_after)


def _cleans_dead_code(rule: str, before: LiveProgram, after: LiveProgram) -> bool:
    """Returns whether some count that the rule needs to fall has fallen in the dead code."""
    if not compile_followed(rule)(before.file, after.file):
        return False
    for spelling, term in operands(rule).items():
        dead_before = term(before.file, before.file) - term(before, before)
        dead_after = term(before.file, after.file) - term(before, after)
        fell = dead_before > max(dead_after, 0)
        if fell and not compile_followed(rule, frozen=spelling)(before.file, after.file):
            return True
    return False
