"""Computes a digest of a program's syntax tree, which ignores comments and layout."""

import ast
import hashlib
import re

# These names let a program see its own line numbers or source text.
_INTROSPECTION = re.compile(r"inspect|traceback|linecache|lineno|_getframe|__code__|co_\w+|f_back")


def ast_digest(code: str) -> str | None:
    """Returns the digest, or None if the code does not parse or may inspect its own source.

    Docstrings affect the digest, since a program can read its own.
    """
    try:
        tree = ast.dump(ast.parse(code))
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None
    return None if _INTROSPECTION.search(tree) else hashlib.sha256(tree.encode()).hexdigest()
