"""Generates seeded, synthetic turn files with which to fill a store."""

import json
import random
from collections.abc import Iterator
from pathlib import Path

SUITE = "made-up"
MODEL_PREFIX = "model-"
TURNS = 10
PROGRAMS = 4000
INSTRUCTIONS = [
    {
        "instruction": f"Make {scope} change {n}: {operation}.",
        "scope": scope,
        "operation": operation,
    }
    for scope in ("cosmetic", "structural", "semantic")
    for operation in ("add", "remove", "modify")
    for n in range(15)
]


def task_id(task: int) -> str:
    return f"{SUITE}/{task}"


def _run(model: int, tasks: int) -> Iterator[dict[str, object]]:
    rng = random.Random(model)
    quality = rng.uniform(0.7, 0.97)
    for task in range(tasks):
        passed = True
        for turn in range(TURNS):
            # A failure tends to last, as it does with real models.
            passed = rng.random() < (quality if passed else 0.15)
            row: dict[str, object] = {
                "model": f"{MODEL_PREFIX}{model:03}",
                "suite": SUITE,
                "task_id": task_id(task),
                "turn": turn,
                "passed": passed,
                "code": f"def solve(n):\n    return n + {rng.randrange(PROGRAMS)}\n",
                "input_tokens": 200 * (turn + 1) + rng.randrange(100),
                "output_tokens": rng.randrange(50, 300),
            }
            if turn > 0:
                row.update(rng.choice(INSTRUCTIONS), followed=rng.random() < quality)
            yield row


def write(file: Path, models: range, tasks: int) -> None:
    with file.open("w") as out:
        for model in models:
            out.writelines(json.dumps(row) + "\n" for row in _run(model, tasks))
