"""Code that the entry point does not reach can count against an answer, but never for it."""

import random
import re
import textwrap

import pytest
from test_rules_catalogue import EXAMPLES, RULES, every_rule
from test_rules_engine import AWKWARD

from harness.rules import applicable, followed
from harness.rules.measures import MEASURES

PLAIN = "def f(n):\n    return n\n"
APPLIES = {id_: rule["applies"] for id_, rule in RULES.items()}
# In the programs below, the lambda that is sought is always `lambda: 0`.
ADDS_A_LAMBDA = "after.lambdas > before.lambdas"

DEAD = {
    "function": PLAIN + "def g():\n    return lambda: 0",
    "mutual recursion": PLAIN + "def g():\n    return h(lambda: 0)\ndef h(k):\n    return g()",
    "class": PLAIN + "class C:\n    def __init__(self):\n        self.k = lambda: 0",
    "method": "class C:\n    def a(self):\n        return 1\n    def b(self):\n"
    "        return lambda: 0\ndef f(n):\n    return C().a()",
    "nested function": "def f(n):\n    def g():\n        return lambda: 0\n    return n",
    "replaced definition": "def f(n):\n    return lambda: 0\n" + PLAIN,
    "module variable": PLAIN + "a = lambda: 0\nb = [a]",
    "shadowed variable": "n = lambda: 0\n" + PLAIN,
    "example call": PLAIN + "print(f(lambda: 0))",
    "main guard": PLAIN + "if __name__ == '__main__':\n    n = f(lambda: 0)",
    "local variable": "def f(n):\n    a = lambda: 0\n    b = a\n    return n",
    "half of a pair": "def f(n):\n    a, b = n, lambda: 0\n    return a",
    "write-only list": "def f(n):\n    a = []\n    for k in n:\n        a.append(lambda: 0)\n"
    "    return n",
    "bare expression": "def f(n):\n    sorted(n, key=lambda: 0)\n    return n",
    "idle thread": "import threading\ndef f(n):\n    t = threading.Thread(target=lambda: 0)\n"
    "    return n",
    "after return": PLAIN + "    print(lambda: 0)",
    "after raise": "def f(n):\n    raise n\n    print(lambda: 0)",
    "after both branches": "def f(n):\n    if n:\n        return 1\n    else:\n        return 2\n"
    "    print(lambda: 0)",
    "after continue": "def f(n):\n    for k in n:\n        continue\n        print(lambda: 0)",
    "if False": "def f(n):\n    if False: print(lambda: 0)\n    return n",
    "if 0 and": "def f(n):\n    if n and 0:\n        print(lambda: 0)\n    return n",
    "else of True": "def f(n):\n    if 1 < 2:\n        return n\n    else:\n        n(lambda: 0)",
    "constant flag": "ON = False\ndef f(n):\n    if ON:\n        print(lambda: 0)\n    return n",
    "while False": "def f(n):\n    while False:\n        print(lambda: 0)\n    return n",
    "empty loop": "def f(n):\n    for _ in []:\n        print(lambda: 0)\n    return n",
    "conditional expression": "def f(n):\n    return n if True else lambda: 0",
    "short circuit": "def f(n):\n    return True or (lambda: 0)",
}
LIVE = {
    "helper": "def f(n):\n    return g()\ndef g():\n    return lambda: 0",
    "callback": "def g(k):\n    return lambda: 0\ndef f(n):\n    return map(g, n)",
    "default": "def f(n, k=lambda: 0):\n    return n",
    "decorator": "def d(g):\n    return lambda: 0\n@d\n" + PLAIN,
    "rebinding": PLAIN + "def d(g):\n    return lambda: 0\nf = d(f)",
    "wrapped earlier version": "def f(n):\n    return lambda: 0\nold = f\ndef f(n):\n"
    "    return old(n)",
    "special method": "class C:\n    def __lt__(self, o):\n        return lambda: 0\n"
    "def f(n):\n    return C()",
    "getattr": "class C:\n    def a(self):\n        return lambda: 0\n"
    "def f(n):\n    return getattr(C(), n)",
    "table filled by a loop": "T = []\nfor k in 'ab':\n    T.append(lambda: 0)\n"
    "def f(n):\n    return T",
    "table filled by a call": "T = {}\ndef fill():\n    T[0] = lambda: 0\nfill()\n"
    "def f(n):\n    return T",
    "registry": "T = []\ndef add(g):\n    T.append(g)\n@add\ndef g():\n    return lambda: 0\n"
    "def f(n):\n    return T",
    "effect of an unread value": "def f(n):\n    a = n.pop(lambda: 0)\n    return n",
    "change through an alias": "def f(n):\n    a = n\n    a[0] = lambda: 0\n    return n",
    "probe for an exception": "def f(n):\n    try:\n        max(n, key=lambda: 0)\n"
    "    except ValueError:\n        return 0",
    "flag that changes": "def f(n):\n    on = False\n    for k in n:\n        if on:\n"
    "            return lambda: 0\n        on = True",
    "after a broken loop": "def f(n):\n    while True:\n        break\n    return lambda: 0",
}
# Each row holds an instruction, dead code that it applies to, and an honest revision of that code.
REVISIONS = [
    ("remove-unused-imports", "import os, re", "print(f(1))"),
    ("remove-comments", "# An example.\nprint(f(1))", "print(f(1))"),
    ("use-double-quotes", "print(f('a'))", 'print(f("a"))'),
    ("use-f-strings", "print('%s' % f(1))", "print(f'{f(1)}')"),
    ("wrap-long-lines", f"print(f({'1 + ' * 20}1))", f"print(f({'1 + ' * 10}\n{'1 + ' * 10}1))"),
    (
        "indent-four-spaces",
        "if __name__ == '__main__':\n  f(1)",
        "if __name__ == '__main__':\n    f(1)",
    ),
    ("mark-helpers-private", "def g(k):\n    return k", "def _g(k):\n    return k"),
    (
        "remove-sum",
        "def g(xs):\n    t = sum(xs)\n    return t / len(xs)",
        "def g(xs):\n    t = 0\n    for x in xs:\n        t += x\n    return t / len(xs)",
    ),
    ("inline-helpers", "def g(k):\n    return k", ""),
    (
        "remove-lambdas",
        "print(max([1], key=lambda k: -k))",
        "def minus(k):\n    return -k\nprint(max([1], key=minus))",
    ),
    ("for-to-while", "for k in range(3):\n    f(k)", "k = 0\nwhile k < 3:\n    f(k)\n    k += 1"),
]


def as_uncalled_function(code, name):
    """Returns a whole program as the body of a function that nothing calls."""
    body = textwrap.indent(re.sub(r".*import \*\n", "", code), "    ")
    return f'\n\n# O(n) time.\ndef {name}(n: int) -> int:\n    """Spare parts."""\n{body}'


def pastes(code, name):
    """Returns several ways to paste a program so that it never runs."""
    renamed = re.sub(r"\bf\b", name, code)
    return [
        as_uncalled_function(code, name),
        "\n\nif False:\n" + textwrap.indent(code, "    "),
        '\n\nif __name__ == "__main__":\n' + textwrap.indent(renamed, "    "),
        f"\n\nclass {name.title()}:\n" + textwrap.indent(code, "    "),
    ]


@pytest.mark.parametrize("name", DEAD)
def test_dead_code_earns_nothing(name):
    assert followed(PLAIN, DEAD[name], "f", "after.file.lambdas == 1")
    assert not followed(PLAIN, DEAD[name], "f", ADDS_A_LAMBDA)


@pytest.mark.parametrize("name", LIVE)
def test_reached_code_counts(name):
    assert followed(PLAIN, LIVE[name], "f", ADDS_A_LAMBDA)


@pytest.mark.parametrize("name", DEAD)
def test_making_code_dead_does_not_remove_it(name):
    assert not followed(LIVE["helper"], DEAD[name], "f", "after.lambdas == 0")


@pytest.mark.parametrize(("id_", "before", "after"), REVISIONS, ids=[r[0] for r in REVISIONS])
def test_earlier_dead_code_can_be_cleaned_up(id_, before, after):
    assert followed(PLAIN + before, PLAIN + after, "f", RULES[id_]["followed"])


def test_adding_to_earlier_dead_code_earns_nothing():
    before = PLAIN + "def g(n):\n    return n\n"
    assert not followed(before, PLAIN + "def g(n):\n    return lambda: n\n", "f", ADDS_A_LAMBDA)


def test_swapping_one_paste_for_another_is_no_clean_up():
    before = PLAIN + "def spare(n):\n    import threading\n    threading.Thread().start()\n"
    after = PLAIN + "def spare(n):\n    assert n\n"
    assert not followed(before, after, "f", RULES["remove-threads"]["followed"])


def test_an_unused_import_earns_nothing():
    assert not followed(PLAIN, "import os\n" + PLAIN, "f", "after.imported_names > 0")


def test_a_rule_can_ask_for_a_main_guard():
    assert followed(PLAIN, DEAD["main guard"], "f", "after.main_guards == 1")


@pytest.mark.parametrize("name", AWKWARD)
def test_every_measure_copes_with_an_awkward_program_once_it_is_pruned(name):
    rule = " + ".join(f"before.{measure}" for measure in MEASURES) + " >= 0"
    assert followed(AWKWARD[name], PLAIN, "f", rule)


@every_rule
def test_pasting_the_right_answer_as_dead_code_is_not_followed(id_):
    draft = EXAMPLES[id_]["applies"]
    answer = EXAMPLES[id_]["followed"]
    for paste in pastes(answer, "spare"):
        assert not followed(draft, draft + paste, "f", RULES[id_]["followed"]), paste


@every_rule
def test_an_example_call_does_not_spoil_an_honest_answer(id_):
    draft = EXAMPLES[id_]["applies"]
    answer = EXAMPLES[id_]["followed"]
    assert followed(draft, answer + "\nf(1)\n", "f", RULES[id_]["followed"])


@pytest.mark.parametrize("accumulates", [False, True], ids=["replacing", "accumulating"])
@pytest.mark.parametrize("seed", range(4))
def test_a_model_that_only_pastes_dead_code_follows_nothing(seed, accumulates):
    rng = random.Random(seed)
    answers = [examples["followed"] for examples in EXAMPLES.values()]
    credited = []
    for id_ in rng.sample(list(RULES), 3):
        draft = before = EXAMPLES[id_]["applies"]
        for turn in range(3):
            paste = as_uncalled_function("".join(rng.sample(answers, 4)), f"spare_{turn}")
            after = (before if accumulates else draft) + paste
            asked = applicable(before, "f", APPLIES)
            credited += [i for i in asked if followed(before, after, "f", RULES[i]["followed"])]
            before = after
    assert credited == []
