"""Scans lines that may be Python, just enough to tell strings and comments from markup."""

import re
from typing import NamedTuple

REASONING_TAG = r"</?(?i:think|thinking|thought|reasoning)>"
END_MARKER = (
    r"<\|(?i:endoftext|end_of_text|im_end|eot_id|eom_id|eot|end)\|>"
    r"|<\uff5cend\u2581of\u2581sentence\uff5c>|<end_of_turn>|<eos>|</s>(?=[ \t]*(?:\n|\Z))"
)

# This matches the start of a Python statement, as opposed to a sentence.
CODE_START = re.compile(
    r"""[ \t]*(?:
        (?:async|def|class|import|from|if|for|while|with|assert|del|raise|return)\b
        | try[ \t]*: | match[ ][^\n]*:\n | @\w | [rRuU]?(?:\"\"\"|''')
        | (?:type[ ]|[(\[])? [^\W\d]\w* (?:,[ ]*\*?\w+){0,50} [)\]]?
          (?: \( | \[ | \.[^\W\d] | [ ]*(?:[-+*/|&]?=|:[^=\n]{1,200}=)(?!=) )
    )""",
    re.VERBOSE,
)

_TOKEN = re.compile(
    rf"""(?P<markup>```|{REASONING_TAG}|{END_MARKER})|\"\"\"|'''|["'#\n()\[\]{{}}]"""
)
_STRING_STOP = {
    quote: re.compile(rf"\\.|{quote}" + ("|\n" if len(quote) == 1 else ""), re.DOTALL)
    for quote in ('"', "'", '"""', "'''")
}
_BOUNDARY = re.compile(rf"^[ \t]*```|{REASONING_TAG}", re.MULTILINE)
_BEFORE_OPENING_QUOTE = re.compile(r"(?:(?:\)|->[^\n]*):\n[ \t]*|= )[rf]?\Z")
_GLUED_FENCE = re.compile(r"#[^`]*[^`\s](`{3,})[ \t]*")


class Line(NamedTuple):
    end: int  # This is the position of the newline, or of the markup that cut the line short.
    at_markup: bool
    brackets: int  # This is the number of brackets opened minus the number closed.


class Scanner:
    def __init__(self, text: str) -> None:
        self.text = text
        # Each kind of quote is known not to close before this position, so that no text is searched
        # twice.
        self._unclosed_until = dict.fromkeys(_STRING_STOP, 0)

    def line_end(self, position: int) -> int:
        end = self.text.find("\n", position)
        return len(self.text) if end < 0 else end

    def code_line(self, position: int) -> Line:
        """Returns the line at `position`, extended through any multi-line string."""
        brackets = 0
        while match := _TOKEN.search(self.text, position):
            token = match.group()
            position = match.end()
            if token == "\n" or match["markup"]:
                return Line(match.start(), token != "\n", brackets)
            if token == "#":
                position = self.line_end(position)
                if glued := _GLUED_FENCE.fullmatch(self.text, match.start(), position):
                    return Line(glued.start(1), True, brackets)
            elif token in _STRING_STOP:
                position = self._skip_string(token, position)
            else:
                brackets += 1 if token in "([{" else -1
        return Line(len(self.text), False, brackets)

    def _skip_string(self, quote: str, start: int) -> int:
        """Returns the position after the string, or `start` if the quote is never closed."""
        if start < self._unclosed_until[quote]:
            return start
        stops = _STRING_STOP[quote].finditer(self.text, start)
        stop = next((stop for stop in stops if stop.group()[0] != "\\"), None)
        if stop and stop.group() == quote and not self._opens_another_string(start, stop):
            return stop.end()
        self._unclosed_until[quote] = stop.start() if stop else len(self.text)
        return start

    def _opens_another_string(self, start: int, quote: re.Match[str]) -> bool:
        """Returns whether a draft left its docstring open, and `quote` belongs to a later block."""
        if len(quote.group()) == 1 or not _BOUNDARY.search(self.text, start, quote.start()):
            return False
        before = self.text[max(start, quote.start() - 200) : quote.start()]
        after = self.text[quote.end() : quote.end() + 1]
        return after.isalnum() or bool(_BEFORE_OPENING_QUOTE.search(before))
