"""Times the sides of a ratio alternately.

A shared host's speed can halve from one minute to the next. If one side were timed after the other,
the ratio would show that change as if it were the product's.
"""

import statistics
from collections.abc import Callable, Iterable


def medians(rounds: int, sides: Iterable[Callable[[], float]]) -> list[float]:
    """Calls each side once in every round, and returns the median of each side's times."""
    sides = list(sides)
    times = [[side() for side in sides] for _ in range(rounds)]
    return [statistics.median(of_side) for of_side in zip(*times, strict=True)]
