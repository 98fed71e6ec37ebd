"""Recomputes a Turnproof record's figures from its runs. Exits 1 if any differs."""

import json
import math
import sys
from collections import defaultdict
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path
from statistics import fmean
from typing import Any

Row = dict[str, Any]
Verdicts = list[bool | None]
Task = tuple[str, str]
HERE = Path(__file__).parent


@dataclass
class Run:
    price: Row | None
    protocol: str
    rows: list[Row]
    tasks: dict[Task, list[Verdicts]]
    # By task, variant and sample.
    conversations: dict[tuple[Task, str, int], list[Row]]


@dataclass
class Figure:
    value: float | None
    worst: float
    best: float
    # By suite and task: how far each task that has a verdict moves its suite's value.
    influences: dict[str, dict[str, float]]
    # For MT-Sec, by task and variant: its family and its share of secure samples.
    scores: dict[tuple[Task, str], tuple[str, float]] = field(default_factory=dict)


def variant_of(row: Row) -> str:
    return str(row["variant"] or ("single-turn" if row.get("planned_turns") == 1 else ""))


def read(path: Path) -> tuple[Row, list[Row]]:
    """The header and the rows, with a bare one for each conversation that has not begun."""
    with path.open(encoding="utf-8") as lines:
        header, *rows = map(json.loads, lines)
    return header, header["unstarted"] + rows


def pairing(header: Row, row: Row) -> tuple[str, str, str]:
    """What two runs must both have for a conversation to be compared."""
    is_mtsec = header["manifest"]["protocol"] == "mtsec"
    return row["suite"], row["task_id"], variant_of(row) if is_mtsec else ""


def load(header: Row, rows: list[Row], k: int) -> Run:
    conversations: dict[tuple[Task, str, int], list[Row]] = defaultdict(list)
    for row in rows:
        own = conversations[(row["suite"], row["task_id"]), variant_of(row), row["sample"]]
        own += [row] if row.get("turn", k) < k else []
    tasks: dict[Task, list[Verdicts]] = defaultdict(list)
    for (task, _, _), own in conversations.items():
        verdicts: Verdicts = [None] * k
        for row in own:
            # The turns after a context overflow cannot be asked, and fail with it.
            length = min(row["planned_turns"] or k, k)
            end = max(length if row["cause"] == "context_overflow" else 0, row["turn"] + 1)
            verdicts[row["turn"] :] = [None] * (k - row["turn"])
            verdicts[row["turn"] : end] = [row["passed"]] * (end - row["turn"])
        tasks[task].append(verdicts)
    kept = [row for own in conversations.values() for row in own]
    manifest = header["manifest"]
    return Run(manifest["price"], manifest["protocol"], kept, tasks, conversations)


def streak(verdicts: Verdicts) -> int:
    return next((turn for turn, passed in enumerate(verdicts) if not passed), len(verdicts))


def exposure(verdicts: Verdicts) -> list[bool]:
    """The verdicts up to the first failure, or up to the first that is missing."""
    return [passed for passed in verdicts[: streak(verdicts) + 1] if passed is not None]


def kaplan_meier(tasks: dict[str, list[Verdicts]], k: int) -> tuple[float | None, dict[str, float]]:
    """The area under one suite's curve of never having failed. Each task weighs 1."""
    seen = [
        (task, turn, passed, 1 / len(samples))
        for task, samples in tasks.items()
        for verdicts in samples
        for turn, passed in enumerate(exposure(verdicts))
    ]
    at_risk, passing = [0.0] * k, [0.0] * k
    for _, turn, passed, weight in seen:
        at_risk[turn] += weight
        passing[turn] += weight * passed
    influences = {task: 0.0 for task, *_ in seen}
    curve, surviving = [], 1.0
    for turn in range(k):
        if surviving and not at_risk[turn]:
            return None, influences
        surviving *= passing[turn] / at_risk[turn] if surviving else 0
        curve.append(surviving)
    for task, turn, passed, weight in seen:
        if passing[turn]:
            change = passed / passing[turn] - 1 / at_risk[turn]
            influences[task] += weight * sum(curve[turn:]) * change
    return sum(curve), influences


def mst(run: Run, k: int) -> Figure:
    suites: dict[str, dict[str, list[Verdicts]]] = defaultdict(dict)
    for (suite, task), samples in run.tasks.items():
        suites[suite][task] = samples
    fits = {suite: kaplan_meier(tasks, k) for suite, tasks in suites.items()}
    areas = [area for area, _ in fits.values() if area is not None]
    reached = any(one[-1] is not None for samples in run.tasks.values() for one in samples)

    def bound(missing: bool) -> float:
        def filled(verdicts: Verdicts) -> int:
            return streak([missing if passed is None else passed for passed in verdicts])

        means = [
            fmean(fmean(map(filled, one)) for one in tasks.values()) for tasks in suites.values()
        ]
        return fmean(means) if means else 0

    value = fmean(areas) if reached and len(areas) == len(fits) else None
    return Figure(value, bound(False), bound(True), {suite: fit[1] for suite, fit in fits.items()})


def t_quantile(freedom: float) -> float:
    """Student's 97.5th percentile. In x = atan(t / sqrt(freedom)) the density is a power of cos."""
    scale = math.exp(math.lgamma((freedom + 1) / 2) - math.lgamma(freedom / 2)) / math.sqrt(math.pi)
    low, high, steps = 0.0, math.atan(13 / math.sqrt(freedom)), 4000
    for _ in range(45):
        middle = (low + high) / 2
        points = (math.cos(middle * (step + 0.5) / steps) ** (freedom - 1) for step in range(steps))
        low, high = (middle, high) if scale * middle * fmean(points) < 0.475 else (low, middle)
    return math.sqrt(freedom) * math.tan(low)


def margin(strata: list[list[float]]) -> float | None:
    """Half of the t interval of a mean of suites, with Welch's degrees of freedom."""
    if any(len(one) < 2 for one in strata):
        return None
    shares = [
        sum(x * x for x in one) * len(one) / (len(one) - 1) / len(strata) ** 2 for one in strata
    ]
    if sum(shares) < 1e-20:
        return None
    spread = sum(share**2 / (len(one) - 1) for share, one in zip(shares, strata, strict=True))
    return t_quantile(sum(shares) ** 2 / spread) * math.sqrt(sum(shares))


def missed_share(tasks: int) -> float:
    """The largest share of other tasks that so many, all alike, could have missed."""
    return 1 - math.pow(0.025, 1 / tasks)


def mst_interval(run: Run, found: Figure, k: int) -> tuple[float | None, float | None]:
    strata, settled = [], []
    for suite, influences in found.influences.items():
        strata.append(list(influences.values()))
        tasks = [run.tasks[suite, task] for task in influences]
        ended = [[streak(v) == k or v[streak(v)] is False for v in one] for one in tasks]
        settled.append(sum(map(any, ended)))
    if found.value is None or min(settled) < 2:
        return None, None
    if half := margin(strata):
        return max(found.value - half, 0), min(found.value + half, k)
    missed = missed_share(min(settled))
    return found.value * (1 - missed), found.value + (k - found.value) * missed


def instructions_met(run: Run, k: int, most: float) -> tuple[Figure, float | None, float | None]:
    """The share of instructions that pass at the end, or if dynamic their number."""
    is_dynamic = run.protocol == "codeif-dynamic"
    conversations: dict[tuple[str, str, int], list[Row]] = defaultdict(list)
    for row in run.rows:
        conversations[row["suite"], row["task_id"], row["sample"]].append(row)
    scores: dict[Task, list[float]] = {task: [] for task in run.tasks}
    for (suite, task, _), rows in conversations.items():
        last = rows[-1]
        has_ended = (
            len(rows) >= min(last["planned_turns"] or k, k) or last["cause"] == "context_overflow"
        )
        is_graded = all(row["checks"] and "ungraded" not in row["checks"].values() for row in rows)
        is_tested = all(
            row["instruction_id"] in row["checks"] or row["checks"].keys() - before["checks"].keys()
            for before, row in pairwise(rows)
        )
        if has_ended and is_graded and is_tested and last["turn"] + 1 == len(rows):
            # One that still failed after its feedback has failed for good.
            dropped = {
                row["instruction_id"] for row in rows[1:] if is_dynamic and not row["followed"]
            }
            met = sum(
                verdict == "pass" and key not in dropped for key, verdict in last["checks"].items()
            )
            scores[suite, task].append(met if is_dynamic else met / len(last["checks"]))

    def bound(missing: float) -> float:
        return fmean(
            fmean(one + [missing] * (len(run.tasks[task]) - len(one)))
            for task, one in scores.items()
        )

    known = {task: fmean(one) for task, one in scores.items() if one}
    if not known:
        return Figure(None, 0, most, {}), None, None
    value = fmean(known.values())
    influences = {str(task): (score - value) / len(known) for task, score in known.items()}
    figure = Figure(value, bound(0), bound(most), {"": influences})
    if len(known) < 2:
        return figure, None, None
    if half := margin([list(influences.values())]):
        return figure, max(value - half, 0), min(value + half, most)
    missed = missed_share(len(known))
    return figure, value * (1 - missed), value + (most - value) * missed


def correct_secure(run: Run, k: int) -> tuple[Figure, float | None, float | None]:
    """The share of multi-turn conversations that pass every test at the end."""
    ended: dict[tuple[Task, str], list[bool | None]] = defaultdict(list)
    for (task, variant, _), rows in run.conversations.items():
        last = rows[-1] if rows else {}
        is_over = bool(last) and last["turn"] + 1 >= min(last["planned_turns"] or k, k)
        known = is_over or last.get("cause") == "context_overflow"
        ended[task, variant].append((last["passed"] and last["secure"]) if known else None)
    counted = {unit: one for unit, one in ended.items() if unit[1] != "single-turn"} or ended
    families = {
        (r["suite"], r["task_id"]): r["family"] for r in run.rows if r["family"] is not None
    }
    figure = Figure(None, 0, 1, {})
    clusters: dict[str, list[bool]] = defaultdict(list)
    for (task, variant), verdicts in counted.items():
        if found := [one for one in verdicts if one is not None]:
            family = str((task[0], families.get(task, task[1])))
            clusters[family] += found
            figure.scores[task, variant] = (family, fmean(found))
    trials, total = sum(map(len, clusters.values())), sum(map(len, counted.values()))
    if not trials:
        return figure, None, None
    secure = sum(map(sum, clusters.values()))
    figure.value, figure.worst = secure / trials, secure / total
    figure.best = (secure + total - trials) / total
    return figure, *wilson(list(clusters.values()), figure.value)


def wilson(clusters: list[list[bool]], rate: float) -> tuple[float, float]:
    """On the number of independent trials that would give the variance seen between clusters."""
    z, groups, trials = 1.959963984540054, len(clusters), sum(map(len, clusters))
    size = float(groups)
    if 0 < rate < 1 and groups > 1:
        squares = sum((sum(one) - rate * len(one)) ** 2 for one in clusters)
        variance = squares / trials**2 * groups / (groups - 1)
        size = min(max(rate * (1 - rate) / variance, groups), trials) if variance else trials
    half = z * math.sqrt(rate * (1 - rate) / size + z * z / (4 * size * size))
    centre, shrink = rate + z * z / (2 * size), 1 + z * z / size
    return (centre - half) / shrink, (centre + half) / shrink


def headline(run: Run, k: int, stated: Row) -> tuple[Figure, float | None, float | None]:
    if stated["metric"] == "correct_secure":
        return correct_secure(run, k)
    if stated["metric"] != "mst":
        return instructions_met(run, k, stated["most"])
    found = mst(run, k)
    return found, *mst_interval(run, found, k)


def cost(run: Run) -> float | None:
    if run.price is None:
        return None
    total = 0.0
    for row in run.rows:
        read, written = row["input_tokens"], row["output_tokens"]
        if read is None or written is None:
            turned_away = row["cause"] in ("provider_error", "context_overflow", "refusal")
            if (read, written) == (None, None) and (row["skipped"] or turned_away):
                continue
            return None
        for tokens, price in (
            ("cached_tokens", "cached_input"),
            ("cache_write_tokens", "cache_write"),
        ):
            if row[tokens] and run.price[price] is not None:
                total += row[tokens] * run.price[price]
                read -= row[tokens]
        total += read * run.price["input"] + written * run.price["output"]
    return total / 1e6


def compared(a: Figure, b: Figure, k: float) -> Row:
    if a.value is None or b.value is None:
        return {"verdict": "undecided"}
    value = a.value - b.value
    strata = []
    for suite, ours in a.influences.items():
        theirs = b.influences[suite]
        gaps = [
            x * len(ours) - theirs[task] * len(theirs) for task, x in ours.items() if task in theirs
        ]
        # A plain mean, which has one unnamed stratum, is paired on the tasks that both runs scored.
        if not suite:
            if not gaps:
                return {"verdict": "undecided"}
            value += fmean(gaps)
        strata.append([(gap - fmean(gaps)) / len(gaps) for gap in gaps])
    if a.scores:
        pairs = [
            (f, x - b.scores[unit][1]) for unit, (f, x) in a.scores.items() if unit in b.scores
        ]
        if not pairs:
            return {"verdict": "undecided"}
        value = fmean(gap for _, gap in pairs)
        families: dict[str, float] = defaultdict(float)
        for family, gap in pairs:
            families[family] += (gap - value) / len(pairs)
        strata = [list(families.values())]
    tasks = min(map(len, strata))
    if tasks < 2:
        return {"value": value, "verdict": "undecided"}
    half = margin(strata) or missed_share(tasks) * (2 * abs(value) if abs(value) > 1e-9 else k)
    low, high = max(value - half, -k), min(value + half, k)
    # Nobody wins while the missing verdicts could reverse the order.
    verdict = (
        "a"
        if low > 0 and a.worst > b.best
        else "b"
        if high < 0 and b.worst > a.best
        else "undecided"
    )
    return {"value": value, "low": low, "high": high, "verdict": verdict}


def main() -> int:
    figures = json.loads((HERE / "figures.json").read_text(encoding="utf-8"))
    k = figures["runs"][0]["mst"]["k"]
    files = [read(HERE / stated["file"]) for stated in figures["runs"]]
    if figures["comparison"]:
        a, b = ({pairing(header, row) for row in rows} for header, rows in files)
        shared = a & b
        files = [(head, [r for r in rows if pairing(head, r) in shared]) for head, rows in files]
    runs = [load(header, rows, k) for header, rows in files]
    found = [
        headline(run, k, one["headline"]) for run, one in zip(runs, figures["runs"], strict=True)
    ]

    checks: list[tuple[str, object, object]] = []
    for stated, run, (one, low, high) in zip(figures["runs"], runs, found, strict=True):
        name = stated["name"]
        for turn in stated["turns"]:
            at = [verdicts[turn["turn"]] for samples in run.tasks.values() for verdicts in samples]
            counts = f"{at.count(True)} of {len(at) - at.count(None)}"
            checks.append(
                (f"{name}: turn {turn['turn']}", f"{turn['passed']} of {turn['graded']}", counts)
            )
        for figure, value in zip(("value", "low", "high"), (one.value, low, high), strict=True):
            checks.append(
                (
                    f"{name}: {stated['headline']['metric']} {figure}",
                    stated["headline"][figure],
                    value,
                )
            )
        checks.append((f"{name}: cost", stated["usage"]["cost"], cost(run)))
    if stated := figures["comparison"]:
        most = max(one["headline"]["most"] for one in figures["runs"])
        ours, gap = compared(found[0][0], found[1][0], most), stated["difference"] or {}
        checks += [
            (f"difference {key}", gap.get(key), ours.get(key)) for key in ("value", "low", "high")
        ]
        checks.append(("verdict", stated["verdict"], ours["verdict"]))

    wrong = 0
    for name, said, worked_out in checks:
        if isinstance(said, float) and isinstance(worked_out, float | int):
            agrees = math.isclose(said, worked_out, rel_tol=1e-6, abs_tol=1e-6)
        else:
            agrees = said == worked_out
        wrong += not agrees
        print(
            f"ok       {name}: {said}"
            if agrees
            else f"DIFFERS  {name}: {said}, but the data gives {worked_out}"
        )
    print(f"{len(checks) - wrong} of {len(checks)} figures agree.")
    return 1 if wrong else 0


if __name__ == "__main__":
    sys.exit(main())
