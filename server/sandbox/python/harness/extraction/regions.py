"""Cuts a reply at its fences, leaving out the reasoning and all after an end-of-text marker."""

import re
from dataclasses import dataclass
from enum import Enum, auto

from .scanner import CODE_START, END_MARKER, REASONING_TAG, Scanner

_MARKUP = re.compile(
    rf"(?P<fence>`{{3,}}|~{{3,}})|(?<!`)(?:(?P<tag>{REASONING_TAG})|(?P<end>{END_MARKER}))"
)
_CODE_MARKUP = re.compile(
    rf"(?P<fence>`{{3,}}|~{{3,}})|(?P<tag>{REASONING_TAG})|(?P<end>{END_MARKER})"
)
_TILDE_FENCE = re.compile(r"[ \t]*(?=~~~+[ \t]*\w*[ \t]*$)", re.MULTILINE)
_FENCE_PREFIX = re.compile(r"[ \t>]*(?:(?:[-*+]|\d+[.)])[ \t]+)?")
_LABEL_ONLY = re.compile(r"[A-Za-z][\w+#-]*[ \t]*$", re.MULTILINE)
_LABEL = re.compile(r"[ \t]*\{?\.?([\w+#-]*)")
_PYTHON_LABEL = re.compile(r"(?:i?py\w*|code|)", re.IGNORECASE)
_CODE_ON_FENCE_LINE = re.compile(r"(?i:py\w{0,5})?[ \t]*(?=(?:def|class|import|from) |@\w)")
_QUOTE_PREFIX = re.compile(r"^[ \t]*> ?", re.MULTILINE)


class Kind(Enum):
    PROSE = auto()  # Prose is outside any fence, but may still hold code.
    PYTHON = auto()
    UNLABELLED = auto()
    OTHER_LANGUAGE = auto()


@dataclass(frozen=True)
class Region:
    text: str
    kind: Kind
    closed: bool  # This is true if a closing fence ends the region.


def dedent(text: str, width: int) -> str:
    """Takes up to `width` columns of indentation off each line, as Markdown does."""
    return re.sub(rf"(?m)^[ \t]{{1,{width}}}", "", text) if width else text


def split_regions(text: str) -> list[Region]:
    return _Splitter(text).split()


class _Splitter:
    def __init__(self, text: str) -> None:
        self._text = text
        self._scanner = Scanner(text)
        self._regions: list[Region] = []
        self._reasoning_from: int | None = None  # This is an index into `_regions`.
        self._last_closing_tag = max(
            (tag.start() for tag in re.finditer(REASONING_TAG, text) if "/" in tag.group()),
            default=-1,
        )
        self._line_end = -1
        self._in_code = False
        self._begin(0, Kind.PROSE)

    def split(self) -> list[Region]:
        position = 0
        while position < len(self._text):
            markup, end = self._next_markup(position)
            if markup is None:
                position = end + 1
            elif markup["fence"]:
                position = self._at_fence(markup, position)
            elif markup["tag"]:
                position = self._at_tag(markup, position)
            else:
                self._finish(markup.start())
                position = self._begin(markup.end(), Kind.PROSE)
                if self._regions:
                    return self._regions[: self._reasoning_from]
        self._finish(len(self._text))
        return self._regions[: self._reasoning_from]

    def _next_markup(self, position: int) -> tuple[re.Match[str] | None, int]:
        """Returns the first markup on the rest of this line, and the position of the line's end."""
        text = self._text
        starts_line = position == self._start or text[position - 1] == "\n"
        if starts_line and (tilde := _TILDE_FENCE.match(text, position)):
            return _CODE_MARKUP.match(text, tilde.end()), tilde.end()
        if self._kind is Kind.PROSE:
            continues = self._in_code and text[position] in " \t\n#)]}"
            self._in_code = starts_line and (continues or bool(CODE_START.match(text, position)))
        if self._in_code:
            line = self._scanner.code_line(position)
            return _CODE_MARKUP.match(text, line.end) if line.at_markup else None, line.end
        end = self._end_of_line(position)
        return _MARKUP.search(text, position, end), end

    def _at_fence(self, fence: re.Match[str], position: int) -> int:
        text = self._text
        after = fence.end()
        labelled = _LABEL_ONLY.match(text, after)
        if self._kind is not Kind.PROSE:
            self._finish(fence.start(), closed=True)
            if not labelled:
                return self._begin(after, Kind.PROSE)
            self._begin(fence.start(), Kind.PROSE)

        prefix = text[position : fence.start()]
        leads = position == 0 or text[position - 1] == "\n"
        leads = leads and bool(_FENCE_PREFIX.fullmatch(prefix))
        end = self._end_of_line(after)
        if code := _CODE_ON_FENCE_LINE.match(text, after):
            self._finish(fence.start())
            return self._begin(code.end(), Kind.PYTHON)
        if not (labelled or after == end or (leads and "```" not in text[after:end])):
            return after
        self._finish(fence.start())
        label = _LABEL.match(text, after)
        return self._begin(end + 1, _kind_of(label[1] if label else ""), prefix if leads else "")

    def _at_tag(self, tag: re.Match[str], position: int) -> int:
        if "/" in tag.group():
            del self._regions[self._reasoning_from or 0 :]
            self._reasoning_from = None
            return self._begin(tag.end(), Kind.PROSE)
        mid_sentence = self._text[position : tag.start()].strip() and not self._in_code
        if mid_sentence and tag.start() > self._last_closing_tag:
            return tag.end()
        self._finish(tag.start())
        if self._reasoning_from is None:
            self._reasoning_from = len(self._regions)
        return self._begin(tag.end(), Kind.PROSE)

    def _end_of_line(self, position: int) -> int:
        # The result is cached, because one long line can hold any amount of markup.
        if position > self._line_end:
            self._line_end = self._scanner.line_end(position)
        return self._line_end

    def _begin(self, start: int, kind: Kind, prefix: str = "") -> int:
        self._start = start
        self._kind = kind
        self._prefix = prefix
        self._in_code = kind in (Kind.PYTHON, Kind.UNLABELLED)
        return start

    def _finish(self, end: int, closed: bool = False) -> None:
        text = self._text[self._start : end]
        if ">" in self._prefix:
            text = _QUOTE_PREFIX.sub("", text)
        elif first := re.search(r"(?m)^([ \t]*)\S", text):
            text = dedent(text, min(len(self._prefix), len(first[1])))
        if text.strip():
            self._regions.append(Region(text, self._kind, closed))


def _kind_of(label: str) -> Kind:
    if not label:
        return Kind.UNLABELLED
    return Kind.PYTHON if _PYTHON_LABEL.fullmatch(label) else Kind.OTHER_LANGUAGE
