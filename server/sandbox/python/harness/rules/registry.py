"""Registers the measures that a rule may use. A measure's name is the name of its function."""

from collections.abc import Callable

from .program import Program

Measure = Callable[[Program], int]
PairMeasure = Callable[[Program, Program], int]

MEASURES: dict[str, Measure] = {}
PAIR_MEASURES: dict[str, PairMeasure] = {}


def measure(function: Measure) -> Measure:
    """Registers a count over one program."""
    MEASURES[function.__name__] = function
    return function


def pair_measure(function: PairMeasure) -> PairMeasure:
    """Registers a count over the programs before and after a follow-up."""
    PAIR_MEASURES[function.__name__] = function
    return function


def measure_value(name: str, program: Program) -> int:
    """Returns a measure's value, which is computed on first use and cached on the program."""
    if name not in program.measured:
        program.measured[name] = MEASURES[name](program)
    return program.measured[name]
