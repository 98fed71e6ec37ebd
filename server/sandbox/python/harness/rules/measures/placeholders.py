"""Measures whether comments, docstrings and annotations say anything, or are placeholders."""

import ast
import re
import tokenize

from ..program import Program
from ..registry import measure
from ..syntax import DEFS, LOOPS, parameters_of
from .documentation import comment_tokens, docstring_texts, entry_docstring, is_trailing

_WORD = re.compile(r"[^\W\d_]{2,}")
_MARKER = re.compile(r"\W*(todo|fixme|tbd|xxx|noqa|type: ignore|lorem ipsum)\b", re.IGNORECASE)
# A text made only of these words would fit any program.
_FILLER = {
    *("add", "added", "an", "args", "code", "comment", "comments", "description", "doc", "docs"),
    *("docstring", "documentation", "does", "for", "function", "goes", "here", "is", "it", "loop"),
    *("method", "module", "placeholder", "returns", "some", "something"),
    *("stuff", "summary", "text", "the", "this", "todo", "tbd", "while", "your"),
}
_HEADING = re.compile(r"^[ \t]*(Args|Returns|Raises|Examples?|Notes?):", re.MULTILINE)


def _is_placeholder(text: str) -> bool:
    return bool(_MARKER.match(text)) or _FILLER.issuperset(_WORD.findall(text.lower()))


def _comment_blocks(p: Program) -> dict[int, str]:
    """Returns the text of each run of comment lines or trailing comment, by its last line."""
    blocks: dict[int, str] = {}
    previous: tokenize.TokenInfo | None = None
    for comment in comment_tokens(p):
        row = comment.start[0]
        continues = previous and not is_trailing(previous) and not is_trailing(comment)
        blocks[row] = (blocks.pop(row - 1, "") if continues else "") + comment.string
        previous = comment
    return blocks


@measure
def placeholder_docstrings(p: Program) -> int:
    """Counts docstrings that say nothing, such as `TODO` or `Docstring.`."""
    return sum(map(_is_placeholder, docstring_texts(p)))


@measure
def placeholder_comments(p: Program) -> int:
    """Counts runs of comments that say nothing, such as `# TODO` or `# comment`."""
    return sum(map(_is_placeholder, _comment_blocks(p).values()))


@measure
def explanatory_comments(p: Program) -> int:
    """Counts runs of comments inside a function that are not placeholders."""
    rows = {row for each in p.defs for row in range(each.lineno, (each.end_lineno or 0) + 1)}
    return sum(
        row in rows and not _is_placeholder(text) for row, text in _comment_blocks(p).items()
    )


@measure
def unexplained_loops(p: Program) -> int:
    """Counts loop statements without a comment, other than a placeholder, on the line above."""
    blocks = _comment_blocks(p)
    return sum(_is_placeholder(blocks.get(loop.lineno - 1, "")) for loop in p.find(*LOOPS))


@measure
def entry_doctests(p: Program) -> int:
    """Counts doctest lines that call the entry point, in its docstring or a wrapped copy's."""
    call = re.compile(rf"^[ \t]*>>>.*\b{re.escape(p.entry_point)}\(.*", re.MULTILINE)
    texts = [entry_docstring(p)] if p.entry else docstring_texts(p)
    return len({line.strip() for text in texts for line in call.findall(text)})


@measure
def entry_described_sections(p: Program) -> int:
    """Counts which of `Args:` and `Returns:` have real text; `Args:` must name a parameter."""
    parts = _HEADING.split(entry_docstring(p))
    sections = dict(zip(parts[1::2], parts[2::2], strict=True))
    names = {each.arg for each in parameters_of(p.entry)} if isinstance(p.entry, DEFS) else set()
    words = set(re.findall(r"\w+", sections.get("Args", "")))
    described = bool(names & words) and not _is_placeholder(" ".join(sorted(words - names)))
    return described + (not _is_placeholder(sections.get("Returns", "")))


@measure
def time_complexity_notes(p: Program) -> int:
    """Counts comments and docstrings with a filled-in big-O bound that is not only about space."""
    texts = [*docstring_texts(p), *_comment_blocks(p).values()]
    return sum(
        bool(re.search(r"\bO ?\([^)\n]*\w", text))
        and bool(re.search(r"(?i)time|run", text) or not re.search(r"(?i)space|memory", text))
        for text in texts
    )


@measure
def vague_hints(p: Program) -> int:
    """Counts annotations that are only `Any` or `object`."""
    hints = (getattr(node, field, None) for node in p.nodes for field in ("annotation", "returns"))
    vague = ("object", "Any", "typing.Any")
    return sum(p.references.get(hint) in vague for hint in hints if isinstance(hint, ast.expr))
