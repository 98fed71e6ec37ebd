"""Searches the leaderboard with many readers. It is a program, so that it has its own process.

It prints one line when the readers start, and then their `LoadResult` as a line of JSON.
"""

import argparse
import dataclasses
import json
import random
from collections.abc import Iterator
from urllib.parse import urlencode

from figures import print_line
from readers import run_readers
from synthetic_turns import MODEL_PREFIX, TURNS

READERS = 10


def searches(runs: int, rng: random.Random) -> list[tuple[str, int]]:
    """Draws searches for every run, for a hundred and for ten, each with its number of matches.

    A search matches a run if any of its words is in the run's name, such as `model-123`.
    """
    decades = rng.sample(range(runs // 10), min(10, runs // 10))
    return [
        (f"{MODEL_PREFIX},-{rng.randrange(runs):03}", runs),
        (",".join(f"-{decade:02}" for decade in decades), 10 * len(decades)),
        (",".join(f"-{run:03}" for run in rng.sample(range(runs), 10)), 10),
    ]


def path(k: int, search: str) -> str:
    return f"/?{urlencode({'k': k, 'search': search})}"


def _paths(runs: int, seed: int) -> Iterator[str]:
    rng = random.Random(seed)
    while True:
        search, _ = rng.choice(searches(runs, rng))
        yield path(rng.randint(1, TURNS), search)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("port", type=int)
    parser.add_argument("runs", type=int)
    parser.add_argument("seconds", type=float)
    options = parser.parse_args()
    paths = [_paths(options.runs, seed) for seed in range(READERS)]
    print_line("The readers are starting.")
    reading = run_readers(options.port, paths, lambda seconds: seconds > options.seconds)
    print_line(json.dumps(dataclasses.asdict(reading)))


if __name__ == "__main__":
    main()
