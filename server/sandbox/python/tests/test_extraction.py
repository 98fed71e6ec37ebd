import random
import textwrap

import pytest

from harness.extraction import Extraction, extract

DOUBLE = "def double(n):\n    return n * 2\n"
DRAFT = "def double(n):\n    return n + 2\n"
SCALED = "def double(n):\n    return n * FACTOR\n"
LOOKUP = "def double(n):\n    return TABLE[n]\n"
DELEGATING = "def double(n):\n    return add(n, n)\n"
ADD = "def add(a, b):\n    return a + b\n"


def fenced(*blocks: str) -> str:
    return "\nAnd then:\n\n".join(f"```python\n{block}```\n" for block in blocks)


def code_of(reply: str) -> str:
    result = extract(reply, "double")
    assert (result.status, result.detail) == ("found", None)
    assert result.code is not None
    assert extract(result.code, "double") == result
    return result.code


def cases(**named: str) -> pytest.MarkDecorator:
    return pytest.mark.parametrize("text", named.values(), ids=list(named))


@cases(
    tildes=f"~~~python\n{DOUBLE}~~~\nDone.",
    long_fence=f"`````py\n{DOUBLE}`````",
    in_a_list="1. Write:\n\n" + textwrap.indent(fenced(DOUBLE), "   "),
    in_a_quote=textwrap.indent(fenced(DOUBLE), "> "),
    in_markdown=f"````markdown\n{fenced(DOUBLE)}````",
    glued_closing=f"```python\n{DOUBLE.rstrip()}```\nIt's short.",
    glued_opening=f"Here it is: ```python\n{DOUBLE}```",
    code_on_the_fence_line=f"```python {DOUBLE}```",
    no_opening=f"{DOUBLE}```\nUse it so:\n```python\nprint(double(1))\n```",
    no_closing=f"```python\n{DOUBLE}\nThat's all (I think).\n    return early\n",
    other_languages=f"```bash\nx='\n```\n{fenced(DOUBLE)}```js\ndouble = n => n\n```",
    wrong_label=f"```text\n{DOUBLE}```",
    crlf=fenced(DOUBLE).replace("\n", "\r\n"),
    nul_and_surrogate=f"\ud800 \0\n{fenced(DOUBLE)}\0",
    between_prose=f"# Answer\n\nHere's how:\n\n{DOUBLE}\nif you like, it's O(1).\nOutput: 4",
    indented_in_prose=f"Try:\n\n{textwrap.indent(DOUBLE, '    ')}\nDone!",
    indented_prose=f"{DOUBLE}\n  That is all.",
    label_with_a_file_name=f"```python:double.py\n{DOUBLE}```",
    end_marker=f"{DOUBLE.rstrip()}<|im_end|>\n{DRAFT}",
    closed_reasoning=f"{fenced(DOUBLE)}<thinking>\n{fenced(DRAFT)}</thinking>",
    lone_closing_tag=f"{fenced(DRAFT)}No.</think>{DOUBLE}",
    unclosed_reasoning=f"{fenced(DOUBLE)}<reasoning>\n{fenced(DRAFT)}",
    tag_in_a_sentence=f"No `<think>` tag here.\n{fenced(DOUBLE)}And no `</think>`.",
    draft_with_open_string=fenced('def double(n):\n    """Oops\n', DOUBLE),
)
def test_code_is_found_in_any_wrapping(text: str) -> None:
    assert code_of(text) == DOUBLE


@cases(
    layout=f'#!/bin/python\n"""Doc."""\nimport os  # é\n\n\n\n{DOUBLE}    # end\n\n# Last.\n',
    unused=f"import re\n\n__all__ = ['double']\nUNUSED = 1\n\n{ADD}\n{DOUBLE}",
    fence_in_docstring='def double(n):\n    """A\n```py\ndouble(1)\n```\n"""\n    return n\n',
    tags_in_strings=f"A = '</think>'\nB = '''\n<think>\n<|endoftext|>'''\n{DOUBLE}",
    setting=f"import sys\nsys.setrecursionlimit(9999)\n{DOUBLE}",
    table_loop=f"{LOOKUP}TABLE = {{}}\nfor i in range(9):\n    TABLE[i] = 2 * i\nTABLE[0] = 0\n",
    guarded_import=f"try:\n    import numpy\nexcept ImportError:\n    print('no')\n{DOUBLE}",
    wrapped=f"from functools import cache\n{DOUBLE}double = cache(double)\n",
    registered=f"@dispatch\n{DOUBLE}@double.register\ndef _(n: str):\n    return n\n",
    attribute=f"{DOUBLE}double.seen = set()\n",
    assigned=f"{ADD}double = lambda n: add(n, n)\n",
    overloads=f"@overload\ndef double(n: int): ...\n{DOUBLE}",
    misleading_comment=f"{LOOKUP}# Sample points\ntable = []\ntable.append(0)\nTABLE = table\n",
    comprehension=f"TABLE = []\n[TABLE.append(2 * i) for i in range(9)]\n{LOOKUP}",
    semicolons=f"import os; FACTOR = 2; import re\n{SCALED}",
    needed_alias=f"{DELEGATING}add = wrap(double)\n",
)
def test_a_program_comes_back_verbatim(text: str) -> None:
    assert code_of(text) == text
    assert code_of(f"Sure.\n\n{fenced(text)}\nDone.") == text


@cases(
    prints="# Example usage\nvalue = 3\nresult = double(value)\nprint(result)  # 6\n# Output: 6\n",
    asserts="assert double(1) == 3\n",
    reads_input="n = int(input())\ndouble(n)\n",
    main_guard="def main():\n    print(double(1))\nif __name__ == '__main__':\n    main()\n",
    tests="import pytest\ndef test_it():\n    pytest.raises(TypeError, double)\ntest_it()\n",
    loop="out = []\nfor n in (1, 2):\n    out.append(double(n))\n",
    transcript=">>> double('a')\n'aa'\n",
    takes_the_name="double = double(2)\n",
    cut_off="cases = [1]\nfor n in cases:\n    print(double(n",
    cut_off_test='def test_it():\n    """Checks',
    stub="def double(n):\n    ...\n",
)
def test_usage_is_dropped(text: str) -> None:
    assert code_of(f"```python\n{DOUBLE}\n{text}") == DOUBLE
    assert code_of(f"{DOUBLE}\n{text}") == DOUBLE
    assert code_of(fenced(DOUBLE, f"from solution import double\n{text}\n")) == DOUBLE


def test_a_match_statement_survives_an_error_elsewhere() -> None:
    program = f"match 1:\n    case _:\n        FACTOR = 2\n{SCALED}"
    assert code_of(program + "print(double(") == program


def test_usage_after_a_semicolon_is_dropped() -> None:
    assert code_of("double = lambda n: n * 2; print(double(1))") == "double = lambda n: n * 2\n"


def test_a_demo_variable_does_not_clobber_a_constant() -> None:
    program = f"FACTOR = 2\n{SCALED}"
    demo = "FACTOR = 5\nprint(double(1))\n"
    assert code_of(fenced(program + demo)) == program
    assert code_of(fenced(program, demo)) == program


def test_a_demo_variable_does_not_clobber_a_builtin() -> None:
    program = "def double(n):\n    return sum([n, n])\n"
    assert code_of(program + "sum = 4\nprint(double(sum))\n") == program


def test_a_constant_among_the_usage_stays_if_needed() -> None:
    assert code_of(f"{SCALED}# Example\nFACTOR = 2\nprint(double(FACTOR))\n").endswith("= 2\n")


def test_a_placeholder_may_be_filled_after_the_definition() -> None:
    program = f"TABLE = None\n{LOOKUP}TABLE = [0, 2]\n"
    assert code_of(program + "print(double(1))\n") == program


def test_the_last_definition_wins() -> None:
    assert code_of(fenced(f"import os\n{DRAFT}", "def double(n:\n", DOUBLE)) == DOUBLE


@cases(
    signature="def double(n: int) -> int:\n",
    no_colon="def double(n)\n",
    elided="def double(...):\n    # as before\n",
    docstring='def double(n):\n    """Doubles."""\n',
    excerpt="def double(n):\n    check(n)\n    ...\n",
    body_line="return n * 2\n",
    local_variable="double = int(n)\n",
)
def test_a_later_quotation_is_not_a_definition(text: str) -> None:
    assert code_of(fenced(DOUBLE, text)) == DOUBLE


def test_helpers_and_imports_come_from_other_blocks() -> None:
    helper = "def add(a, b):\n    return operator.add(a, b)\n"
    code = code_of(fenced("import os\nimport operator\n", DELEGATING, helper))
    assert code == f"import operator\n\n\n{DELEGATING}\n\n{helper}"


def test_a_table_brings_its_set_up_along() -> None:
    table = "TABLE = {}\ndef fill():\n    TABLE[1] = 2\nfill()\n"
    code = code_of(fenced(table, LOOKUP, "TABLE[n] = n * 2\n"))
    assert code.split() == (table + LOOKUP).split()


def test_a_later_block_may_wrap_the_entry_point() -> None:
    code = code_of(fenced(DOUBLE, "from functools import cache\ndouble = cache(double)\n"))
    assert code == f"from functools import cache\n\n\n{DOUBLE}\n\ndouble = cache(double)\n"


def test_a_later_decorator_moves_ahead_of_its_use() -> None:
    assert code_of(fenced(f"@keep\n{DOUBLE}", "def keep(f):\n    return f\n")).startswith("def k")


def test_a_revised_helper_replaces_the_first() -> None:
    code = code_of(fenced(ADD.replace("+", "-") + DELEGATING, ADD))
    assert code == f"{DELEGATING}\n\n{ADD}"


def test_a_local_name_borrows_nothing() -> None:
    assert code_of(fenced("n = 3\n", DOUBLE)) == DOUBLE


def test_future_imports_come_first() -> None:
    future = "from __future__ import annotations\n"
    assert code_of(fenced(ADD, future + DELEGATING)).startswith(future)
    assert code_of(f"import os\n{future}{DOUBLE}").startswith(future)


@cases(
    cut_off=fenced(DRAFT) + "```python\ndef double(n):\n    return (n *",
    cut_off_at_signature=fenced(DRAFT) + "```python\ndef double(n):",
    no_colon=fenced(DRAFT, "def double(n)\n    return n * 2\n"),
    top_level_return=fenced("def double(n):\n    m = n * 2\nreturn m\n"),
    unindented_body=fenced(DRAFT, "def double(n):\nreturn n * 2\n"),
    broken_helper=fenced(DELEGATING + "def add(a, b):\n    return a +\n"),
    broken_import=fenced(f"from math import floor,\n{DOUBLE}"),
    deep_brackets=f"def double(n):\n    return {'(' * 5000}n{')' * 5000}\n",
    deep_tree=f"def double(n):\n    return n{' + n' * 50_000}\n",
)
def test_a_broken_program_is_a_syntax_error(text: str) -> None:
    result = extract(text, "double")
    assert result.status == "syntax_error"
    assert result.code and result.code != DRAFT and result.detail


def test_a_syntax_error_names_its_line_in_the_code() -> None:
    code = "def double(n):\n    if n\n        return 1\n"
    expected = Extraction("syntax_error", code, "line 2: expected ':'")
    assert extract(f"Here:\n{fenced(code)}", "double") == expected


def test_a_missing_entry_point_names_what_was_defined() -> None:
    expected = Extraction("missing_entry_point", ADD, "defines add, but not double")
    assert extract(fenced(ADD, "print(add(1, 2))\n"), "double") == expected


@cases(
    empty="",
    one_word="Done",
    prose="It already does that (see above).",
    shell="```bash\npip install double\n```",
    only_reasoning=f"<think>\n{fenced(DOUBLE)}",
)
def test_a_reply_without_python_has_no_code(text: str) -> None:
    assert extract(text, "double") == Extraction("no_code", None, None)


def test_compiler_warnings_stay_quiet(recwarn: pytest.WarningsRecorder) -> None:
    code_of("def double(n):\n    return '\\d' is 1\n")
    assert not recwarn


FRAGMENTS = [
    *[DOUBLE, DRAFT, SCALED, LOOKUP, DELEGATING, ADD, "```python\n", "```\n"] * 3,
    *["~~~\n", "```", "<think>", "</think>", "<|endoftext|>", "Some prose.\n", "\n", "\r", "\f"],
    *["'''", '"""', "'", "(", ")", "\\", "\\\n", "\0", "\ud800", "\ufeff", "é", "; ", "    ", "\t"],
    *["FACTOR = 2\n", "TABLE = {}\n", "TABLE[1] = 2\n", "import os\n", "x = double(1)\n", "@add\n"],
    *["print(x)\n", "# Example\n", "# note", "double = add\n", "double = add(double)\n", ">>> "],
    *["from __future__ import annotations\n", "if __name__ == '__main__':\n", "return 1\n"],
]


def test_random_replies_never_raise_and_found_code_is_stable() -> None:
    rng = random.Random(1)
    for _ in range(2000):
        reply = "".join(rng.choices(FRAGMENTS, k=rng.randint(1, 14)))
        result = extract(reply, "double")
        assert (result.code is None) == (result.status == "no_code"), reply
        if result.status == "found" and result.code:
            assert extract(result.code, "double") == result, reply


LONG = "def double(n):\n    result = n\n    result += n\n    return result\n"


@cases(
    dots="# ... rest of code unchanged ...",
    bare_dots="# ...",
    same="# (same as before)",
    existing="# existing logic",
    remains="# The setup remains the same.",
)
def test_a_recap_that_elides_code_does_not_replace_the_definition(text):
    recap = f"def double(n):\n    {text}\n    return result\n"
    assert code_of(fenced(LONG, recap)) == LONG


def test_a_whole_revision_wins_although_a_comment_speaks_of_what_is_unchanged():
    revised = LONG.replace("    result += n", "    # The sign is unchanged.\n    result *= 2")
    assert code_of(fenced(LONG, revised)) == revised
    assert code_of(fenced(LONG, DOUBLE)) == DOUBLE


def test_a_helper_that_the_last_block_elides_is_taken_from_where_it_is_whole():
    whole = "def add(a, b):\n    total = a + b\n    return total\n"
    recap = "def add(a, b):\n    # ... as before ...\n    return total\n"
    assert "total = a + b" in code_of(fenced(whole + DELEGATING, recap + DELEGATING))


def test_without_the_entry_point_the_code_is_the_definitions_and_not_their_usage():
    usage = "def main():\n    print(add(1, 2))\nmain()\n"
    assert extract(fenced(ADD + "print(add(1, 2))\n", usage), "double").code == ADD
    method = "class Number:\n    def double(self):\n        return 2\n"
    assert extract(fenced(ADD, method, "print(Number().double())\n"), "double").code == method
