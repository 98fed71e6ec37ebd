"""Tests the instruction catalogue, and each of its rules against its examples."""

import ast
import copy
import re
from collections import Counter
from itertools import product
from pathlib import Path

import pytest
import tomllib

from harness.rules import applicable, followed
from harness.rules.measures import MEASURES, PAIR_MEASURES

TESTS = Path(__file__).parent
CATALOGUE = TESTS.parents[2] / "protocols" / "catalogue"
SCOPES = ("cosmetic", "structural", "semantic")
OPERATIONS = ("add", "remove", "modify")


def read(path):
    return tomllib.loads(path.read_text(encoding="utf-8"))


FILES = {scope: read(CATALOGUE / f"{scope}.toml")["instruction"] for scope in SCOPES}
INSTRUCTIONS = [instruction for file in FILES.values() for instruction in file]
RULES = {each["id"]: each for each in INSTRUCTIONS if "applies" in each}
EXAMPLES = {
    id_: examples
    for path in sorted((TESTS / "rule_examples").glob("*.toml"))
    for id_, examples in read(path).items()
}
# The name of an example's parameter selects the inputs that it is called with.
INPUTS = {
    "n": [*range(13), 100],
    "s": ["", "a", "banana split", " Two  Words "],
    "xs": [[], [4], [3, -1, 0, 3, 8], [2, 2, 1]],
}

every_rule = pytest.mark.parametrize("id_", RULES)


def applies(id_, example):
    return applicable(EXAMPLES[id_][example], "f", {id_: RULES[id_]["applies"]}) == [id_]


def is_followed(id_, example):
    return followed(EXAMPLES[id_]["applies"], EXAMPLES[id_][example], "f", RULES[id_]["followed"])


def results(code, inputs):
    namespace = {"__name__": "example"}
    exec(code, namespace)
    # `repr` tells 1 from True and from 1.0.
    return [repr(namespace["f"](copy.copy(value))) for value in inputs]


@every_rule
def test_rule_applies_only_where_it_fits(id_):
    assert applies(id_, "applies")
    assert not applies(id_, "does_not_apply")


@every_rule
def test_rule_tells_obedience_from_a_near_miss(id_):
    assert is_followed(id_, "followed")
    assert not is_followed(id_, "not_followed")


@every_rule
def test_unchanged_code_is_never_followed(id_):
    assert not is_followed(id_, "applies")


@every_rule
def test_an_unrelated_change_is_not_followed(id_):
    code = EXAMPLES[id_]["applies"]
    assert not followed(code, f"{code}pass\n", "f", RULES[id_]["followed"])


@every_rule
def test_examples_are_four_different_programs(id_):
    examples = EXAMPLES[id_]
    assert set(examples) == {"applies", "does_not_apply", "followed", "not_followed"}
    assert len(set(examples.values())) == 4
    # Every example must parse and define `f`, or a negative one could pass for the wrong reason.
    assert all(followed("", code, "f", "1") for code in examples.values())


@every_rule
def test_followed_example_preserves_behaviour(id_):
    before = EXAMPLES[id_]["applies"]
    after = EXAMPLES[id_]["followed"]
    inputs = INPUTS[re.search(r"def f\((\w+)", before)[1]]
    assert results(after, inputs) == results(before, inputs)


def test_examples_and_rules_match_one_to_one():
    assert set(EXAMPLES) == set(RULES)


def test_instructions_are_well_formed():
    judged = {"id", "scope", "operation", "text"}
    for scope, instructions in FILES.items():
        for instruction in instructions:
            assert set(instruction) in (judged, judged | {"applies", "followed"})
            assert re.fullmatch(r"[a-z]+(-[a-z]+)*", instruction["id"])
            assert instruction["scope"] == scope
            assert instruction["operation"] in OPERATIONS
            assert instruction["text"].endswith(".")


@pytest.mark.parametrize("field", ["id", "text"])
def test_no_two_instructions_share(field):
    counts = Counter(instruction[field] for instruction in INSTRUCTIONS)
    assert [value for value, count in counts.items() if count > 1] == []


def test_catalogue_is_large_enough_in_every_scope():
    assert len(FILES["cosmetic"]) >= 30
    assert len(FILES["structural"]) >= 65
    assert len(FILES["semantic"]) >= 70
    assert len(RULES) >= 100


@pytest.mark.parametrize("pair", list(product(SCOPES, OPERATIONS)), ids="-".join)
def test_rules_cover_every_scope_and_operation(pair):
    assert sum((rule["scope"], rule["operation"]) == pair for rule in RULES.values()) >= 6


@pytest.mark.parametrize("body", ["a * b", "a.lower()", "list(a)", "a[b]", "a == b"])
@pytest.mark.parametrize("scope", SCOPES)
def test_rules_alone_fill_the_agenda_of_a_one_liner(scope, body):
    rules = {id_: rule["applies"] for id_, rule in RULES.items() if rule["scope"] == scope}
    assert len(applicable(f"def f(a, b):\n    return {body}\n", "f", rules)) >= 3


def test_every_measure_is_used_by_some_rule():
    used = {
        node.attr if isinstance(node, ast.Attribute) else node.id
        for rule, field in product(RULES.values(), ("applies", "followed"))
        for node in ast.walk(ast.parse(rule[field]))
        if isinstance(node, ast.Name | ast.Attribute)
    }
    # A team's rule needs `main_guards`, because no other measure sees a main guard.
    assert {*MEASURES, *PAIR_MEASURES} - used == {"main_guards"}


def test_every_measure_has_a_one_line_docstring():
    for name, measure in {**MEASURES, **PAIR_MEASURES}.items():
        assert measure.__doc__ and "\n" not in measure.__doc__, name
