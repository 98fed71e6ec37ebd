"""Tests the rule language, and the engine's behaviour on awkward programs."""

import re

import pytest

from harness.rules import RuleError, applicable, followed
from harness.rules.measures import MEASURES, PAIR_MEASURES

PLAIN = "def f(n):\n    return n\n"
COMMENTED = "# One.\n# Two.\ndef f(n):\n    return n\n"

AWKWARD = {
    "empty": "",
    "no entry point": "def g():\n    pass",
    "lambda": "f = lambda n, *rest, k=1: f(n - 1) if n else k",
    "class": "class f:\n    size: int = 3\n    def go(self):\n        return self.go()",
    "imported": "from . import f\nfrom math import *\nimport os.path",
    "async": "async def f(xs):\n    async with xs as y:\n        async for x in y:\n"
    "            yield [await z async for z in x]",
    "match": "def f(v):\n    match v:\n        case [a, *b] | {'k': a, **b} if a:\n"
    "            return b\n        case _:\n            pass",
    "non-ASCII": "def f(größe):\n    名 = 'é\u2028\x0c'; return f'{名!r:>{größe}} ✓'",
    "line endings": "\ufeffdef f(n):\r\n\tn += 1\r\treturn (n)",
    "continuation": "def f(n):\n    return \\\n  n \\\n\n",
    "misplaced": "return 1\nyield\nbreak\nnonlocal x\nglobal f\nx = f(g(1))",
    "decorated": "@(lambda g: g)\n@a.b[0](c(1))\ndef f(n=lambda: f(len([]))): ...",
    "odd calls": "import re\ndef f(x):\n    re.sub(); pow(*x); x.count(); x[0].y[1] = sum()",
    "invalid escape": "def f():\n    return '\\d', f'\\d{1}'",
    "huge integer": f"def f(n):\n    n = n + 0x{'f' * 5000}\n    return n",
    "long chain": f"def f(n):\n    n = {' + '.join(['n'] * 400)}\n    return n",
}
UNPARSABLE = {
    "syntax": "def f(:",
    "null byte": "def f(): pass\0",
    "surrogate": "def f(): return '\ud800'",
    "deep brackets": f"def f(): return {'(' * 5000}1{')' * 5000}",
    "deep operators": f"def f(): return {'-' * 50_000}1",
}


def holds(rule, code):
    return applicable(code, "f", {"id": rule}) == ["id"]


@pytest.mark.parametrize(
    ("rule", "expected"),
    [
        ("comments", True),
        ("lambdas", False),
        (" comments * 3 - functions + 1 == 6", True),
        ("0 < comments <= 2", True),
        ("0 < comments < 2", False),
        ("lambdas > -1 and comments != 1", True),
        ("lambdas or not comments >= 2", False),
    ],
)
def test_expressions_evaluate_like_python(rule, expected):
    assert holds(rule, COMMENTED) == expected


def test_applicable_keeps_the_given_order():
    assert applicable(PLAIN, "f", {"z": "1", "m": "0", "a": "functions"}) == ["z", "a"]


def test_followed_measures_each_side():
    assert followed(COMMENTED, PLAIN, "f", "before.comments == 2 and after.comments == 0")


@pytest.mark.parametrize(
    ("rule", "cause"),
    [
        ("", "not an expression"),
        ("comments >", "not an expression"),
        ("coments > 0", "unknown measure `coments`; did you mean `comments`?"),
        ("1 or nonsense", "unknown measure `nonsense`"),
        ("after.comments", "without a prefix"),
        ("kept_locals", "use it in `followed`"),
        ("len(comments)", "`len(comments)` is not allowed"),
        ("comments / 2", "is not allowed"),
        ("comments is 2", "is not allowed"),
        ("comments > 0.5", "`0.5` is not allowed"),
        ("True", "`True` is not allowed"),
        pytest.param("-" * 50_000 + "1", "nested too deeply", id="deep"),
    ],
)
def test_a_bad_applies_rule_names_its_cause_whatever_the_code(rule, cause):
    with pytest.raises(RuleError, match=re.escape(cause)):
        holds(rule, "def f(:")


@pytest.mark.parametrize(
    ("rule", "cause"),
    [
        ("comments == 0", "write before.comments or after.comments"),
        ("during.comments", "`during` is not a side"),
        ("after.comments.real", "`after.comments` is not a side"),
        ("after.nonsense", "unknown measure `nonsense`"),
        ("after.kept_locals", "without a prefix"),
    ],
)
def test_a_bad_followed_rule_names_its_cause_whatever_the_code(rule, cause):
    with pytest.raises(RuleError, match=re.escape(cause)):
        followed(PLAIN, PLAIN, "f", rule)


@pytest.mark.parametrize(
    "after",
    [
        PLAIN,
        "\n\ndef f(n):  \r\n    return n\t\n\n",
        "def g(n):\n    return n\n",
        "class C:\n    def f(self, n):\n        return n\n",
    ],
)
def test_unchanged_code_or_a_lost_entry_point_is_not_followed(after):
    assert not followed(PLAIN, after, "f", "1")


@pytest.mark.parametrize("after", ["f = lambda n: n", "async def f(n): ...", "f = make()"])
def test_the_entry_point_may_be_bound_in_any_way(after):
    assert followed(PLAIN, after, "f", "1")


@pytest.mark.parametrize("name", UNPARSABLE)
def test_nothing_holds_for_code_that_does_not_parse(name):
    code = UNPARSABLE[name]
    assert not holds("1", code)
    assert not followed(PLAIN, code, "f", "1")
    assert not followed(code, PLAIN, "f", "1")


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", AWKWARD)
def test_every_measure_copes_with_an_awkward_program(name):
    rules = {measure: f"{measure} >= 0" for measure in MEASURES}
    assert applicable(AWKWARD[name], "f", rules) == list(rules)
    assert followed(AWKWARD[name], PLAIN, "f", " + ".join(PAIR_MEASURES) + " >= 0")


def test_a_tree_too_deep_to_measure_counts_as_not_parsing():
    target = "n" + ".next" * 900
    assert not holds("longhand_updates >= 0", f"def f(n):\n    {target} = {target} + 1")


def test_the_code_is_never_run(capsys):
    assert holds("print_calls == 1", "print('ran')")
    assert capsys.readouterr().out == ""


def test_a_measure_is_taken_lazily_and_once(monkeypatch):
    taken = []
    monkeypatch.setitem(MEASURES, "probe", lambda program: taken.append(program) or 1)
    applicable(PLAIN, "f", {"a": "0 and probe"})
    assert taken == []
    applicable(PLAIN, "f", {"a": "probe + probe", "b": "probe"})
    assert len(taken) == 1


@pytest.mark.parametrize(
    ("rule", "code"),
    [
        ("sum_calls == 1", "def g(sum):\n    return sum\ndef f(xs):\n    return sum(xs)"),
        ("sum_calls == 0", "def sum(a, b):\n    return a + b\ndef f(n):\n    return sum(n, n)"),
        ("local_variables == 0", "calls = 0\ndef f():\n    global calls\n    calls += 1"),
        ("recursive_functions == 0", "def f():\n    f.calls += 1"),
        ("recursive_functions == 0", "class C:\n    def f(self): ...\ndef f():\n    C().f()"),
        ("recursive_functions == 1", "def f(xs):\n    return max(xs, key=lambda x: f(x))"),
        ("entry_parameters == 2", "def f(a): ...\ndef f(a, b): ..."),
        ("manual_caches == 0", "def f(n):\n    memo = [0] * n\n    memo[0] = 1"),
        ("manual_caches == 1", "def f(n):\n    f.cache[n] = n"),
        ("deepest_nesting == 2", "if a:\n    pass\nelse:\n    if b:\n        pass"),
        ("f_strings == 1 and missing_spaces == 0", "x = f'{a,b} {c=:>{d}}'"),
    ],
)
def test_measures_see_through_lookalikes(rule, code):
    assert holds(rule, code)
