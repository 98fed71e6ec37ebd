"""Tokenizes source in the same way on every supported Python version."""

import contextlib
import io
import tokenize
import warnings
from tokenize import TokenInfo


def read_tokens(source: str) -> list[TokenInfo]:
    """Returns the tokens of a source that parses, with each f-string as one STRING token."""
    tokens: list[TokenInfo] = []
    open_strings: list[TokenInfo] = []
    lines = source.split("\n")
    # `tokenize` rejects a few oddities that the parser accepts. Tokens read before then are kept.
    with warnings.catch_warnings(), contextlib.suppress(tokenize.TokenError, SyntaxError):
        warnings.simplefilter("ignore")
        for token in tokenize.generate_tokens(io.StringIO(source + "\n").readline):
            # From Python 3.12, an f-string arrives as several tokens.
            kind = tokenize.tok_name[token.type]
            if kind == "FSTRING_START":
                open_strings.append(token)
            elif kind == "FSTRING_END":
                first = open_strings.pop()
                if not open_strings:
                    text = _between(lines, first.start, token.end)
                    tokens.append(first._replace(type=tokenize.STRING, string=text, end=token.end))
            elif not open_strings:
                tokens.append(token)
    return tokens


def _between(lines: list[str], start: tuple[int, int], end: tuple[int, int]) -> str:
    spanned = lines[start[0] - 1 : end[0]]
    spanned[-1] = spanned[-1][: end[1]]
    return "\n".join(spanned)[start[1] :]
