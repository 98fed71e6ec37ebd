"""What a program is, apart from its comments and layout."""

import ast
import hashlib
import re

# With these a program can see where its lines are, or what its source says.
_INTROSPECTION = re.compile(r"inspect|traceback|linecache|lineno|_getframe|__code__|co_\w+|f_back")


def substance(code: str) -> str | None:
    """Docstrings count, since a program can read its own."""
    try:
        tree = ast.dump(ast.parse(code))
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None
    return None if _INTROSPECTION.search(tree) else hashlib.sha256(tree.encode()).hexdigest()
