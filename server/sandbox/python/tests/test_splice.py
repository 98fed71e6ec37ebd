"""Tests splicing a reply into a project's source, and a test into the project's tests."""

from typing import Any

import pytest

from harness.projects.splice import add_test, splice

SHOP = '''\
"""A shop."""
import datetime

RATE = 2


def price(n):
    return -1


class Till:
    def price(self, n):
        return -2

    @classmethod
    def open(cls):
        return None

    @property
    def total(self):
        return -3

    @total.setter
    def total(self, value):
        self.stored = value


class Closed(Exception):
    year = datetime.date(2000, 1, 1).year
'''

TESTS = """\
class TestTill:
  def test_old(self):
    return "old"


def test_free():
    return "free"
"""


def load(source: str) -> dict[str, Any]:
    names: dict[str, Any] = {}
    exec(source, names)
    return names


def shop(name: str, reply: str, line: int = 1) -> dict[str, Any]:
    return load(splice(SHOP, f"shop.{name}", line, reply))


@pytest.mark.parametrize(
    "reply",
    [
        "def price(self, n):\n    return n * RATE",
        "        def price(self, n):\n            return n * RATE\n",
        "def price(self, n):\r\n\tif n:\r\n\t\treturn n * RATE\r\n",
        "def price(self, n): return n * RATE",
        "class Till:\n  def price(self, n):\n    return n * RATE",
        "def price(self, n):\n    return 0\ndef price(self, n):\n    return n * RATE",
    ],
)
def test_a_method_is_replaced_whatever_the_reply_layout(reply: str) -> None:
    names = shop("Till.price", reply)
    assert (names["Till"]().price(3), names["price"](3)) == (6, -1)


def test_the_rest_of_the_file_and_the_reply_text_are_unchanged() -> None:
    new = splice(SHOP, "shop.price", 7, "def price( n ):\n    return n  # as is")
    assert new == SHOP.replace("(n):\n    return -1", "( n ):\n    return n  # as is")


def test_the_line_chooses_between_functions_of_one_name() -> None:
    reply = "def total(self, value):\n    self.stored = value + 1"
    till = shop("Till.total", reply, line=25)["Till"]()
    till.total = 1
    assert (till.total, till.stored) == (-3, 2)


@pytest.mark.parametrize("decorator", ["", "@classmethod\n", "@staticmethod\n"])
def test_the_original_decorators_stay(decorator: str) -> None:
    names = shop("Till.open", decorator + "def open(cls):\n    return cls")
    assert names["Till"].open() is names["Till"]


def test_a_new_decorator_comes_along() -> None:
    reply = "from functools import cache\n@cache\ndef price(n):\n    return [n]"
    price = shop("price", reply)["price"]
    assert price(1) is price(1)


def test_a_multiline_string_keeps_its_value() -> None:
    reply = 'def price(self, n):\n    return f"""a\n {n}\n""" + """\nb"""'
    assert shop("Till.price", reply)["Till"]().price(1) == "a\n 1\n\nb"


def test_helpers_come_along_and_usage_examples_do_not() -> None:
    reply = """\
import math
BASE = 10
STEP = BASE + 1
def up(n):
    return math.ceil(n) + STEP
def price(n):
    result = up(n)
    return result
result = price(None)
print(1 / 0)
"""
    assert shop("price", reply)["price"](0.5) == 12


def test_new_methods_join_the_class_and_restated_ones_are_ignored() -> None:
    reply = """\
RATE = 100
class Till:
    FEE = 1
    def open(cls): ...
    def fee(self):
        return self.FEE
    def price(self, n):
        return n * RATE + self.fee()
"""
    till = shop("Till.price", reply)["Till"]
    assert (till().price(1), till.open()) == (3, None)


def test_a_helper_follows_the_definition_that_it_extends() -> None:
    names = shop("price", "class Late(Closed): ...\ndef price(n):\n    raise Late")
    with pytest.raises(names["Closed"]):
        names["price"](1)


def test_a_clashing_import_affects_only_the_function() -> None:
    reply = "from datetime import datetime\ndef price(n):\n    return datetime(n, 1, 1).year"
    names = shop("price", reply)
    assert (names["price"](1999), names["Closed"].year) == (1999, 2000)


def test_a_future_import_goes_first() -> None:
    reply = "from __future__ import annotations\ndef price(self, n) -> Till:\n    return n"
    assert shop("Till.price", reply)["__doc__"] == "A shop."


@pytest.mark.parametrize(
    ("name", "reply", "cause"),
    [
        ("cost", "def cost(): ...", "the source defines no function named cost"),
        ("price", "def cost(): ...", "the reply defines no function named price"),
        ("price", "", "the reply defines no function named price"),
        ("price", "  def price(:", r"the reply is not valid Python: .* \(line 1\)"),
        ("price", "\0", "the reply"),
    ],
)
def test_splice_names_the_cause(name: str, reply: str, cause: str) -> None:
    with pytest.raises(ValueError, match=cause):
        shop(name, reply)


def test_a_test_joins_its_class_at_that_indentation() -> None:
    text = "import math\ndef test_new(self):\n    return math.floor(1.5)"
    source, node = add_test(TESTS, "t.py::TestTill::test_new", text)
    assert (node, load(source)["TestTill"]().test_new()) == ("t.py::TestTill::test_new", 1)


def test_a_test_replaces_one_of_the_same_name() -> None:
    source, _ = add_test(TESTS, "t.py::TestTill::test_old", "def test_old(self):\n    return 1")
    assert load(source)["TestTill"]().test_old() == 1


def test_a_test_without_self_still_runs_in_its_class() -> None:
    source, _ = add_test(TESTS, "t.py::TestTill::test_new", "def test_new():\n    return 1")
    assert load(source)["TestTill"]().test_new() == 1


@pytest.mark.parametrize("node_id", ["t.py::test_new", "'t.py::test_new'", "t.py::test_free"])
def test_the_returned_id_names_the_added_test(node_id: str) -> None:
    source, node = add_test(TESTS, node_id, "def test_new():\n    return 1")
    assert (node, load(source)["test_new"]()) == ("t.py::test_new", 1)


@pytest.mark.parametrize(
    ("node_id", "text", "cause"),
    [
        ("t.py", "def test_new(): ...", "names no test"),
        ("t.py::test_new", "def test_new(self): ...", "names no class"),
        ("t.py::TestGone::test_new", "def test_new(self): ...", "no class named TestGone"),
        ("t.py::test_new", "x = 1", "defines no test function"),
        ("t.py::test_new", "def test_new(:", "not valid Python"),
    ],
)
def test_add_test_names_the_cause(node_id: str, text: str, cause: str) -> None:
    with pytest.raises(ValueError, match=cause):
        add_test(TESTS, node_id, text)
