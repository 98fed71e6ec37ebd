"""Grades a whole ten-turn run on HumanEval+ and MBPP+ with Turnproof and with EvalPlus.

Turn 0 of each task is a recorded program, and each follow-up is a seeded edit of the turn before.
"""

import itertools
import json
import random
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from pathlib import Path

import edits
import grading
from config import BenchConfig
from figures import figure, ratio
from grading import Samples, Trial
from program import Program, normalised_tree, parses, syntax_tree

SLOTS_PER_SCOPE = 3
TURNS = 1 + SLOTS_PER_SCOPE * len(edits.BY_SCOPE)
# This is the share of follow-ups that send the same program again. In CodeIF-Bench's recorded
# replies, GPT-4o, Claude 3.5 Sonnet and DeepSeek V3 did so in 9 of the 806 follow-ups where both
# turns had a fenced function. Those requests mostly ask for new behaviour, so refinements may be
# left undone more often. The two far smaller models in server/example_runs did so in 115 of 359.
REPEAT_SHARE = 0.01
# This is the chance that an edit also plants a bug. It is an assumption, not a measurement.
BUG_SHARE = 0.05
MIN_SPEED_UP = 5


@dataclass(frozen=True)
class Turn:
    code: str
    edit: edits.Edit | None = None
    plants_bug: bool = False


def _apply(edit: edits.Edit, code: str, earlier: list[Turn], rng: random.Random) -> str | None:
    """Applies the edit in a random place. It must parse, and must not undo an earlier edit."""
    program = Program(code)
    choices = list(edit(program))
    rng.shuffle(choices)
    seen = {turn.code for turn in earlier}
    results = map(program.spliced, choices)
    return next((result for result in results if result not in seen and parses(result)), None)


def _follow_up(scope: str, earlier: list[Turn], rng: random.Random) -> Turn:
    code = earlier[-1].code
    if not parses(code) or rng.random() < REPEAT_SHARE:
        return Turn(code)
    used = {turn.edit for turn in earlier}
    groups = (edits.BY_SCOPE[scope], edits.FALLBACKS.get(scope, ()))
    shuffled = [edit for group in groups for edit in rng.sample(group, len(group))]
    for edit in (edit for edit in shuffled if edit not in used):
        if edited := _apply(edit, code, earlier, rng):
            if rng.random() < BUG_SHARE and (
                wrong := _apply(edits.plant_bug, edited, earlier, rng)
            ):
                return Turn(wrong, edit, plants_bug=True)
            return Turn(edited, edit)
    # No edit applies, so the turn is skipped and the code carries over, as in a real run.
    return Turn(code)


def conversation(task_id: str, code: str) -> list[Turn]:
    """Draws as the catalogue does: the first unused edit that applies, for a shuffled agenda."""
    rng = random.Random(task_id)
    agenda = list(edits.BY_SCOPE) * SLOTS_PER_SCOPE
    rng.shuffle(agenda)
    turns = [Turn(code)]
    for scope in agenda:
        turns.append(_follow_up(scope, turns, rng))
    return turns


def _show_change(
    name: str, conversations: Iterable[list[Turn]], tree: Callable[[str], str]
) -> None:
    changed = [
        before != after
        for turns in conversations
        for before, after in itertools.pairwise(tree(turn.code) for turn in turns)
    ]
    figure(name, f"{sum(changed) / len(changed):.1%} ({sum(changed):,} of {len(changed):,})")


def _write_rows(file: Path, rows: Iterable[dict[str, object]]) -> Path:
    file.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return file


def _write_run(first: Samples, conversations: dict[str, list[Turn]]) -> Samples:
    """Writes the run as a turn file for Turnproof, and as ten samples of each task for EvalPlus."""
    programs = [
        (task_id, number, turn.code)
        for task_id, turns in conversations.items()
        for number, turn in enumerate(turns)
    ]
    file = _write_rows(
        first.file.with_name(f"{first.suite}-samples.jsonl"),
        ({"task_id": task_id, "solution": code} for task_id, _, code in programs),
    )
    upload = _write_rows(
        first.file.with_name(f"{first.suite}-turns.jsonl"),
        ({"task_id": task_id, "turn": turn, "code": code} for task_id, turn, code in programs),
    )
    return replace(first, file=file, upload=upload, turns=TURNS)


def _conversations(first: Samples) -> dict[str, list[Turn]]:
    rows = map(json.loads, first.file.read_bytes().splitlines())
    return {row["task_id"]: conversation(row["task_id"], row["solution"]) for row in rows}


def measure(config: BenchConfig) -> None:
    firsts = [grading.prepare(config, suite) for suite in grading.SETS]
    by_suite = [_conversations(first) for first in firsts]
    every = [turns for conversations in by_suite for turns in conversations.values()]
    figure("Programs", f"{TURNS * len(every):,} ({len(every)} tasks by {TURNS} turns)")
    _show_change("Follow-ups whose syntax tree changed", every, syntax_tree)
    _show_change("Follow-ups that changed in substance", every, normalised_tree)

    turnproof = config.turnproof()
    our_time = their_time = 0.0
    figure(Trial.READY.value, "")
    for first, conversations in zip(firsts, by_suite, strict=True):
        # These untimed passes grade only turn 0, and leave each side's expected values cached.
        grading.with_turnproof(turnproof, first, Trial.COLD)
        grading.with_evalplus(config, first, Trial.COLD)
        run = _write_run(first, conversations)
        ours = grading.with_turnproof(turnproof, run, Trial.READY)
        grading.show("Turnproof", run, ours)
        theirs = grading.with_evalplus(config, run, Trial.READY)
        grading.show("EvalPlus", run, theirs)
        grading.compare(run, ours, theirs)
        our_time += ours.seconds
        their_time += theirs.seconds
    figure("  both sets", f"Turnproof {our_time:.1f} s, EvalPlus {their_time:.1f} s")
    ratio("  time, EvalPlus / Turnproof", their_time / our_time, minimum=MIN_SPEED_UP)
