"""Grades two recorded sets of samples with Turnproof and with EvalPlus."""

import gzip
import json
import uuid
from contextlib import nullcontext
from dataclasses import dataclass
from enum import Enum
from pathlib import Path
from typing import Any

import memory
from commands import require
from config import BenchConfig, Turnproof, complete_runs, folder_from_env
from figures import CORES, figure, ratio

# This maps EvalPlus's name for a suite to its task file and its recorded samples.
SETS = {
    "humaneval": ("HumanEvalPlus.jsonl.gz", "llama-3.1-70b-humaneval"),
    "mbpp": ("MbppPlus.jsonl.gz", "deepseek-coder-6.7b-mbpp"),
}
# A few verdicts differ by design (docs/method.md). Many would mean that one side is broken.
MIN_AGREEMENT = 0.95
# A shared host's speed drifts, so the trial that has a target alternates the sides this often.
ROUNDS = 3


class Trial(Enum):
    COLD = "With nothing cached"
    READY = "With expected values ready"
    # Memory is measured in a separate trial, since sampling slows the larger side more.
    MEMORY = "Again, with memory sampled"


@dataclass(frozen=True)
class Samples:
    """Holds the same programs twice: in `file` for EvalPlus, and in `upload` for Turnproof."""

    suite: str
    file: Path
    upload: Path
    task_file: Path
    task_ids: frozenset[str]
    turns: int = 1

    def programs(self) -> set[tuple[str, int]]:
        """Returns the task id and the turn of each program, which are the key of its verdict."""
        return {(task_id, turn) for task_id in self.task_ids for turn in range(self.turns)}


@dataclass(frozen=True)
class Grading:
    seconds: float
    peak: memory.Peak
    verdicts: dict[tuple[str, int], bool]
    seconds_to_exit: float


def prepare(config: BenchConfig, suite: str) -> Samples:
    """Copies the samples, and writes a task file that holds only their tasks.

    EvalPlus writes its results beside the samples, and requires a sample for every task.
    """
    packed, recorded = SETS[suite]
    source = folder_from_env("TURNPROOF_RECORDED") / "evalplus" / recorded / "samples.jsonl"
    rows = source.read_bytes().splitlines(keepends=True)[: 3 if config.small else None]
    task_ids = frozenset(json.loads(row)["task_id"] for row in rows)
    file = config.folder / f"{suite}.jsonl"
    task_file = config.folder / f"{suite}-tasks.jsonl"
    file.write_bytes(b"".join(rows))
    with gzip.open(folder_from_env("TURNPROOF_DATASETS") / packed) as tasks:
        task_file.write_bytes(b"".join(t for t in tasks if json.loads(t)["task_id"] in task_ids))
    return Samples(suite, file, file, task_file, task_ids)


def with_turnproof(turnproof: Turnproof, samples: Samples, trial: Trial) -> Grading:
    # A new data folder holds neither the suite nor a verdict.
    turnproof = turnproof.with_data(str(uuid.uuid4()))
    with turnproof.start(
        "import", samples.upload, "--model", "m", "--regrade", "--json"
    ) as command:
        watch = memory.watch(command.process.pid, memory.in_our_jail)
        with watch if trial is Trial.MEMORY else nullcontext(memory.Peak()) as peak:
            seconds = command.finish()
    [run] = complete_runs(command)
    require(run["provenance"] == "regraded", "Turnproof did not grade the samples")
    turns = map(json.loads, turnproof.output("export", run["id"]).rstrip().split("\n")[1:])
    verdicts = {
        (turn["task_id"], turn["turn"]): turn["passed"]
        for turn in turns
        if turn["passed"] is not None
    }
    return Grading(seconds, peak, verdicts, seconds)


def _whole_json(file: Path) -> Any:
    try:
        return json.loads(file.read_bytes())
    except (FileNotFoundError, ValueError):
        return None


def with_evalplus(config: BenchConfig, samples: Samples, trial: Trial) -> Grading:
    ready = trial is not Trial.COLD
    cache = config.folder / f"{samples.suite}-cache"
    require(any(cache.glob("evalplus/*.pkl")) == ready, "EvalPlus's cache is not as expected")
    results = samples.file.with_name(f"{samples.file.stem}_eval_results.json")
    # EvalPlus grades nothing if its results file already exists.
    results.unlink(missing_ok=True)
    arguments = ["--dataset", samples.suite, "--samples", samples.file, "--parallel", CORES]
    env = {
        f"{samples.suite.upper()}_OVERRIDE_PATH": str(samples.task_file),
        "XDG_CACHE_HOME": str(cache),
    }
    if samples.turns > 1:
        # EvalPlus's 4 GiB limit includes what a candidate inherits from it. Over many samples its
        # own process outgrows that, and right programs then fail for want of a thread's stack.
        env["EVALPLUS_MAX_MEMORY_BYTES"] = str(16 << 30)
    with config.peer("python", "-m", "evalplus.evaluate", *arguments, **env) as command:
        watch = memory.watch(command.process.pid, memory.in_evalplus_guard)
        with watch if trial is Trial.MEMORY else nullcontext(memory.Peak()) as peak:
            # Timing stops when the results appear, since a sleeping watchdog delays EvalPlus's exit
            # by up to 20 s.
            seconds = command.wait_until(lambda: _whole_json(results))
        to_exit = command.finish() if trial is Trial.READY else seconds
    verdicts = {
        (task_id, turn): result["base_status"] == result["plus_status"] == "pass"
        for task_id, of_task in _whole_json(results)["eval"].items()
        for turn, result in enumerate(of_task)
    }
    return Grading(seconds, peak, verdicts, to_exit)


def show(side: str, samples: Samples, grading: Grading) -> None:
    missing = sorted(samples.programs() - grading.verdicts.keys())
    require(not missing, f"{side} gave no verdict for {missing}")
    value = f"{grading.seconds:.1f} s, {sum(grading.verdicts.values())} pass"
    if (peak := grading.peak).mib:
        value += f", {peak.mib:.0f} MiB (sampling took {peak.sampler_cpu_seconds:.1f} s of CPU)"
    figure(f"  {samples.suite}, {side}", value)


def compare(samples: Samples, ours: Grading, theirs: Grading) -> None:
    total = len(samples.programs())
    differ = [key for key in samples.programs() if ours.verdicts[key] != theirs.verdicts[key]]
    agree = total - len(differ)
    tasks = sorted({task_id for task_id, _ in differ})
    others = f" (the others are in {', '.join(tasks)})" if differ else ""
    figure(f"  {samples.suite}, verdicts that agree", f"{agree:,} of {total:,}{others}")
    require(agree >= MIN_AGREEMENT * total, "the two sides disagree on too many verdicts")


def measure(config: BenchConfig) -> None:
    sets = [prepare(config, suite) for suite in SETS]
    turnproof = config.turnproof()
    # This untimed import keeps EvalPlus from being charged for compiling its modules.
    with config.peer("python", "-c", "import evalplus.evaluate") as command:
        command.finish()

    for trial in Trial:
        figure(trial.value, "")
        ours = []
        theirs = []
        rounds = ROUNDS if trial is Trial.READY else 1
        for samples in sets * rounds:
            ours.append(with_turnproof(turnproof, samples, trial))
            show("Turnproof", samples, ours[-1])
            theirs.append(with_evalplus(config, samples, trial))
            show("EvalPlus", samples, theirs[-1])
            compare(samples, ours[-1], theirs[-1])
        if trial is Trial.MEMORY:
            our_peak, their_peak = (max(g.peak.mib for g in side) for side in (ours, theirs))
            ratio("  peak memory, Turnproof / EvalPlus", our_peak / their_peak, maximum=0.25)
            continue
        our_time, their_time = (sum(g.seconds for g in side) / rounds for side in (ours, theirs))
        figure("  both sets", f"Turnproof {our_time:.1f} s, EvalPlus {their_time:.1f} s")
        minimum = 3 if trial is Trial.READY else 0
        ratio("  time, EvalPlus / Turnproof", their_time / our_time, minimum=minimum)
        if trial is Trial.READY:
            to_exit = sum(grading.seconds_to_exit for grading in theirs) / rounds
            ratio(f"  the same, to EvalPlus's exit at {to_exit:.1f} s", to_exit / our_time)
