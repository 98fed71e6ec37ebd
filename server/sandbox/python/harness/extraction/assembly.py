"""Orders the chosen statements and joins their source text."""

import re
from collections import defaultdict
from itertools import pairwise, takewhile

from .blocks import Block
from .statements import Statement
from .usage import USAGE_COMMENT

# This matches comments that directly follow a statement and have a blank line after them, such as
# `# Output: 3`.
_TRAILING_COMMENTS = re.compile(r"\A(?:\n#[^\n]*)+(?=\n\n)")
_FILE_HEADER = re.compile(r"\n#![^\n]*|.*[^\n](?=\n\n)", re.DOTALL)


def assemble(statements: list[Statement], entry_block: Block) -> str:
    kept = set(statements)
    own = set(entry_block.statements)
    predecessor = {after: before for before, after in pairwise(entry_block.statements)}
    parts: list[str] = []
    first = entry_block.statements[0]
    header = None if first in kept else _FILE_HEADER.match(first.lead)
    if header and first.is_import:
        parts.append(header.group())

    previous: Statement | None = None
    for statement in _order(statements, entry_block):
        lead = statement.lead
        before = predecessor.get(statement)
        if statement not in own or before is not previous:
            if before and before not in kept:
                lead = _TRAILING_COMMENTS.sub("", lead)
            lead = _rejoin(lead, previous, statement)
        parts += (lead, statement.text)
        previous = statement
    if previous is entry_block.statements[-1] and not USAGE_COMMENT.search(
        entry_block.closing_comments
    ):
        parts.append(entry_block.closing_comments.rstrip())
    return re.sub(r"\A\s*\n", "", "".join(parts)) + "\n"


def _rejoin(lead: str, previous: Statement | None, statement: Statement) -> str:
    """Returns the text to put between two statements that were not adjacent in the reply."""
    if not lead.startswith("\n") or "\\\n" in lead:
        lead = "\n"
    if previous and (previous.is_definition or statement.is_definition):
        return "\n\n\n" + lead.lstrip("\n")
    return lead


def _order(statements: list[Statement], entry_block: Block) -> list[Statement]:
    """Keeps reply order, but puts other blocks' imports on top and helpers before their use."""
    own = set(entry_block.statements)
    docstring = [s for s in entry_block.statements[:1] if s.is_string and s in statements]
    rest = [s for s in statements if s not in docstring]
    futures = [s for s in rest if s.is_future_import]
    own_imports = takewhile(lambda s: s.is_import, (s for s in rest if s in own))
    borrowed_imports = [s for s in rest if s.is_import and s not in own]
    ordered = dict.fromkeys([*docstring, *futures, *borrowed_imports, *own_imports])

    place = {statement: place for place, statement in enumerate(statements)}
    borrowed: defaultdict[str, list[Statement]] = defaultdict(list)
    reads: defaultdict[str, set[str]] = defaultdict(set)
    bound_here = {name for s in rest if s in own for name in s.names.binds}
    for statement in rest:
        if statement not in own:
            for name in (statement.names.binds | statement.names.changes) - bound_here:
                borrowed[name].append(statement)
        elif statement.is_definition:
            for name in statement.names.binds:
                reads[name] |= statement.names.reads

    for statement in rest:
        early: set[Statement] = set()
        queue = list(statement.names.loads) if statement in own else []
        while queue:
            name = queue.pop()
            queue += reads.pop(name, ())
            for provider in borrowed.pop(name, ()):
                if provider not in early and not provider.names.loads & statement.names.binds:
                    early.add(provider)
                    queue += provider.names.reads
        ordered.update(dict.fromkeys([*sorted(early, key=place.__getitem__), statement]))
    return list(ordered)
