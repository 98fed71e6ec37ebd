"""Programs that share a digest share their verdicts, so they must behave alike."""

import pytest

from harness.extraction.ast_digest import ast_digest

TOTAL = """import math
def f(xs, scale=1):
    total = 0
    for x in xs:
        total += math.floor(x)
    return [n * total for n in range(scale)], total
"""
SWAP = "def f(x):\n    a = x\n    b = 2 * x\n    return a - b\n"


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("    total = 0\n", "\n    # Start.\n    total = (\n        0\n    )  # none yet\n"),
        ("    total = 0\n", '    """Adds up, with no help from __doc__."""\n    total = 0\n'),
        ("import math\n", '"""Sums."""\nimport math\n'),
        ("x in xs:\n        total += math.floor(x)", "one in xs: total += math.floor(one)"),
        ("n * total for n", "step * total for step"),
    ],
)
def test_a_change_in_how_a_program_reads_keeps_its_digest(old, new):
    assert old in TOTAL
    assert ast_digest(TOTAL.replace(old, new)) == ast_digest(TOTAL) is not None


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (TOTAL, TOTAL.replace("= 0", "= 0.0")),
        (TOTAL, TOTAL.replace("= 0", "= False")),
        (TOTAL, TOTAL.replace("scale=1", "scale=2")),
        (TOTAL, TOTAL.replace("floor", "ceil")),
        (TOTAL, TOTAL.replace("n * total", "n + total")),
        (TOTAL, TOTAL.replace("def f", "def g")),
        (TOTAL, TOTAL.replace("scale", "factor")),
        (TOTAL, TOTAL.replace("xs, ", "xs, *, ")),
        (TOTAL, TOTAL.replace("    total = 0\n", "    assert xs\n    total = 0\n")),
        # The new name hides the builtin that the last line calls.
        (TOTAL, TOTAL.replace("x in", "range in").replace("(x)", "(range)")),
        (SWAP, SWAP.replace("a - b", "b - a")),
        ("def f(): return 0.0", "def f(): return -0.0"),
        ("def f(*a): return a", "def f(**a): return a"),
        ("def f(x): return f'{x=}'", "def f(x): return f'{x =}'"),
        (
            "def f(x):\n try: x(); x(1)\n except OSError: return 1",
            "def f(x):\n x()\n try: x(1)\n except OSError: return 1",
        ),
    ],
)
def test_a_change_in_what_a_program_does_changes_its_digest(before, after):
    assert len({ast_digest(before), ast_digest(after), None}) == 3


@pytest.mark.parametrize(
    "reads",
    [
        "return f.__doc__",
        "return '{0.__doc__}'.format(f)",
        "return getattr(f, '_' + '_doc__')",
        "import doctest; return doctest.testmod()",
        "from helpers import describe; return describe(f)",
        "return locals()",
        "return dir()",
        "return eval('old')",
        "try: return x()\n    except Exception as error: return str(error)",
    ],
)
def test_docstrings_and_local_names_count_where_a_program_could_read_them(reads):
    variants = [("A", "old"), ("B", "old"), ("A", "new")]
    programs = [f"def f(x):\n    '{doc}'\n    {name} = x\n    {reads}\n" for doc, name in variants]
    assert len({*map(ast_digest, programs), None}) == 4
    assert ast_digest(f"# Reads itself.\n{programs[0]}") == ast_digest(programs[0])


def test_a_program_that_can_read_its_own_lines_has_no_digest():
    assert ast_digest("import inspect\ndef f(x): return inspect.currentframe().f_lineno") is None
    assert ast_digest("def f(x): return f.__code__.co_firstlineno") is None
