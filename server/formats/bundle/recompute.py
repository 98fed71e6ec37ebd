"""Recomputes a Turnproof record's figures from its runs. Exits 1 if any differs."""

import json
import math
import sys
from collections import defaultdict
from dataclasses import dataclass, field, replace
from itertools import pairwise
from pathlib import Path
from statistics import fmean
from typing import Any

import scorecard

TOKENS = ("input_tokens", "output_tokens", "cached_tokens", "cache_write_tokens")

Row = dict[str, Any]
Task = tuple[str, str]
HERE = Path(__file__).parent
INTERVAL = ("value", "low", "high")


@dataclass
class Conversation:
    # One for each turn that it was planned to have. A missing verdict is None.
    verdicts: list[bool | None]
    # The follow-ups that were judged not followed.
    ignored: set[int]

    def streak(self, missing: bool = False) -> int:
        """The passes in a row from turn 0, taking a missing verdict as given."""
        passes = [missing if passed is None else passed for passed in self.verdicts]
        return [*passes, False].index(False)

    def score(self, streak: int) -> int:
        return sum(turn not in self.ignored for turn in range(streak))

    def is_censored(self) -> bool:
        return self.verdicts[self.streak() : self.streak() + 1] == [None]

    def exposure(self, k: int) -> list[bool]:
        """Whether the streak lasted through each turn, up to its end or a missing verdict."""
        return ([True] * self.streak() + [False] * (not self.is_censored()))[:k]


@dataclass
class Run:
    price: Row | None
    protocol: str
    rows: list[Row]
    tasks: dict[Task, list[Conversation]]
    # By task, variant and sample.
    conversations: dict[tuple[Task, str, int], list[Row]]
    # These calls were paid for, or may have been, and their tokens are in no row.
    lost_calls: list[Row] = field(default_factory=list)


@dataclass
class Figure:
    value: float | None
    worst: float
    best: float
    # By suite and task: how far each task that has a verdict moves its suite's value.
    influences: dict[str, dict[str, float]]
    # For MT-Sec, by task and variant: its family and its share of secure samples.
    scores: dict[tuple[Task, str], tuple[str, float]] = field(default_factory=dict)
    # Whether the tasks are functions in a repository, so that those of one file are related.
    by_file: bool = False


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


def follow_ups(rows: list[Row]) -> list[Row]:
    return [row for row in rows if row["turn"] > 0 and not row["skipped"]]


def load(header: Row, rows: list[Row], k: int) -> Run:
    conversations: dict[tuple[Task, str, int], list[Row]] = defaultdict(list)
    for row in rows:
        own = conversations[(row["suite"], row["task_id"]), variant_of(row), row["sample"]]
        own += [row] if row.get("turn", k) < k else []
    tasks: dict[Task, list[Conversation]] = defaultdict(list)
    for (task, _, _), own in conversations.items():
        stated = [max(r["planned_turns"], r["turn"] + 1) for r in own if r["planned_turns"]]
        length = min([k, *stated[-1:]])
        verdicts: list[bool | None] = [None] * max([length] + [row["turn"] + 1 for row in own])
        for row in own:
            verdicts[row["turn"]] = row["passed"]
        if own and own[-1]["cause"] == "context_overflow":
            # The turns after a context overflow cannot be asked, and fail with it.
            verdicts[own[-1]["turn"] :] = [False] * (len(verdicts) - own[-1]["turn"])
        ignored = {row["turn"] for row in follow_ups(own) if row["followed"] is False}
        tasks[task].append(Conversation(verdicts, ignored))
    kept = [row for own in conversations.values() for row in own]
    manifest = header["manifest"]
    run = Run(manifest["price"], manifest["protocol"], kept, tasks, conversations)
    for call in header.get("lost_calls", []):
        key = call["conversation"]
        held = ((key["suite"], key["task_id"]), variant_of(key), key["sample"])
        run.lost_calls += [call] if call["turn"] < k and held in conversations else []
    return run


def kaplan_meier(
    tasks: dict[str, list[Conversation]], k: int
) -> tuple[float | None, dict[str, float]]:
    """The area under one suite's curve of never having failed, less the turns that were ignored.

    Each task weighs 1.
    """
    seen = [
        (task, turn, passed, passed and turn not in one.ignored, 1 / len(samples))
        for task, samples in tasks.items()
        for one in samples
        for turn, passed in enumerate(one.exposure(k))
    ]
    at_risk, passing, counted = [0.0] * k, [0.0] * k, [0.0] * k
    for _, turn, passed, counts, weight in seen:
        at_risk[turn] += weight
        passing[turn] += weight * passed
        counted[turn] += weight * counts
    influences = {task: 0.0 for task, *_ in seen}
    survival, curve, surviving = [], [], 1.0
    for turn in range(k):
        if surviving and not at_risk[turn]:
            return None, influences
        surviving *= passing[turn] / at_risk[turn] if surviving else 0
        survival.append(surviving)
        curve.append(surviving * counted[turn] / passing[turn] if surviving else 0)
    for task, turn, passed, counts, weight in seen:
        if passing[turn]:
            on_survival = sum(curve[turn:]) * (passed / passing[turn] - 1 / at_risk[turn])
            on_share = (survival[turn] * counts - curve[turn] * passed) / passing[turn]
            influences[task] += weight * (on_survival + on_share)
    return sum(curve), influences


def turns_figure(run: Run, k: int, delivered: bool) -> tuple[Figure, float | None, float | None]:
    """MST, or delivered turns, with its interval."""
    suites: dict[str, dict[str, list[Conversation]]] = defaultdict(dict)
    for (suite, task), samples in run.tasks.items():
        suites[suite][task] = [one if delivered else replace(one, ignored=set()) for one in samples]
    fits = {suite: kaplan_meier(tasks, k) for suite, tasks in suites.items()}
    areas = [area for area, _ in fits.values() if area is not None]
    reached = any(one.verdicts[-1] is not None for own in run.tasks.values() for one in own)

    def bound(missing: bool) -> float:
        means = [
            fmean(fmean(one.score(one.streak(missing)) for one in own) for own in tasks.values())
            for tasks in suites.values()
        ]
        return fmean(means) if means else 0

    value = fmean(areas) if reached and len(areas) == len(fits) else None
    found = Figure(value, bound(False), bound(True), {name: fit[1] for name, fit in fits.items()})
    found.by_file = run.protocol == "refine"
    return found, *mst_interval(run, found, k)


def delivered_turns(run: Run, k: int) -> tuple[Figure, float | None, float | None]:
    is_judged = any(row["followed"] is not None for row in follow_ups(run.rows))
    if run.protocol in ("codechat", "refine") and is_judged:
        return turns_figure(run, k, delivered=True)
    return Figure(None, 0, 0, {}), None, None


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


def margin_of_tasks(strata: list[dict[str, float]], by_file: bool) -> float | None:
    """The margin between tasks, or the one between their files if that is the wider."""
    half = margin([list(one.values()) for one in strata])
    if not half or not by_file:
        return half
    summed = []
    for stratum in strata:
        files: dict[str, float] = defaultdict(float)
        for task, influence in stratum.items():
            files[task.split("::")[0]] += influence
        summed.append(list((files if len(files) > 1 else stratum).values()))
    return max(half, margin(summed) or 0)


def missed_share(tasks: int) -> float:
    """The largest share of other tasks that so many, all alike, could have missed."""
    return 1 - math.pow(0.025, 1 / tasks)


def mst_interval(run: Run, found: Figure, k: int) -> tuple[float | None, float | None]:
    settled = []
    for suite, influences in found.influences.items():
        tasks = [run.tasks[suite, task] for task in influences]
        settled.append(sum(any(not one.is_censored() for one in own) for own in tasks))
    if found.value is None or min(settled) < 2:
        return None, None
    if half := margin_of_tasks(list(found.influences.values()), found.by_file):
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
    return mean_of_tasks(known, bound(0), bound(most), most)


def mean_of_tasks(
    known: dict[Task, float], worst: float, best: float, most: float
) -> tuple[Figure, float | None, float | None]:
    value = fmean(known.values())
    influences = {str(task): (score - value) / len(known) for task, score in known.items()}
    figure = Figure(value, worst, best, {"": influences})
    if len(known) < 2:
        return figure, None, None
    if half := margin([list(influences.values())]):
        return figure, max(value - half, 0), min(value + half, most)
    missed = missed_share(len(known))
    return figure, value * (1 - missed), value + (most - value) * missed


def judgment(run: Run, k: int) -> tuple[Figure, float | None, float | None]:
    """The mean of the rates of right responses to each kind of request."""
    right: dict[str, dict[Task, list[bool]]] = defaultdict(lambda: defaultdict(list))
    closed = []
    for (task, _, _), rows in run.conversations.items():
        responses = [
            (kind, verdict == "pass")
            for row in follow_ups(rows)
            for kind, verdict in (row["checks"] or {}).items()
            if kind in ("extend", "safe", "risky", "conflict") and verdict != "ungraded"
        ]
        if responses and len(responses) + 1 == min(rows[-1]["planned_turns"] or k, k):
            closed.append(task)
            for kind, is_right in responses:
                right[kind][task].append(is_right)
    if not closed:
        return Figure(None, 0, 1, {}), None, None
    # A task's score is what it would need for a plain mean to move as the mean of the rates does.
    known = dict.fromkeys(closed, 0.0)
    for tasks in right.values():
        trials = sum(map(len, tasks.values()))
        rate = sum(map(sum, tasks.values())) / trials
        for task in known:
            pull = (sum(tasks[task]) - rate * len(tasks[task])) / trials
            known[task] += (rate + len(known) * pull) / len(right)
    share = len(closed) / len(run.conversations)
    worst = fmean(known.values()) * share
    return mean_of_tasks(known, worst, worst + 1 - share, 1)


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
    if stated["metric"] == "judgment":
        return judgment(run, k)
    if stated["metric"] not in ("mst", "delivered"):
        return instructions_met(run, k, stated["most"])
    return turns_figure(run, k, delivered=stated["metric"] == "delivered")


def calls_of(row: Row) -> list[Row]:
    """Each call of a turn. The row's own counts cover the attempts that a gate rejected too."""
    rejected = row.get("rejected") or []
    own = {name: (row[name] or 0) - sum(one[name] or 0 for one in rejected) for name in TOKENS}
    earlier = [call for attempt in rejected for call in calls_of(attempt)]
    return earlier + list(row.get("calls") or [own])


def cost_of_call(call: Row, price: Row) -> float:
    read, written = call["input_tokens"] or 0, call["output_tokens"] or 0
    reached = [tier for tier in price.get("tiers", []) if read > tier["above_input_tokens"]]
    price = max(reached, key=lambda tier: tier["above_input_tokens"], default=price)
    total = 0.0
    for tokens, kind in (("cached_tokens", "cached_input"), ("cache_write_tokens", "cache_write")):
        if call[tokens] and price[kind] is not None:
            total += call[tokens] * price[kind]
            read -= call[tokens]
    return float(total + read * price["input"] + written * price["output"]) / 1e6


def is_answered(run: Run, row: Row) -> bool:
    turned_away = row["cause"] in ("provider_error", "context_overflow", "refusal")
    is_given = run.protocol == "refine" and row["turn"] == 0
    has_counts = row.get("calls") or any(row[name] is not None for name in TOKENS[:2])
    return bool(has_counts or not (row["skipped"] or turned_away or is_given))


def requests(run: Run) -> int:
    """The number of answers, with those that a gate rejected. A rollback is not an answer."""
    answered = [row for row in run.rows if is_answered(run, row)]
    return sum(len(row.get("rejected") or []) + (row.get("gate") != "rollback") for row in answered)


def cost(run: Run, *, with_lost_calls: bool) -> float | None:
    if run.price is None:
        return None
    calls = list(run.lost_calls) if with_lost_calls else []
    answered = [call for call in run.lost_calls if call["is_confirmed"]]
    for row in run.rows:
        if is_answered(run, row):
            calls += calls_of(row)
            answered.append(row)
    if any(call[name] is None for call in answered for name in TOKENS[:2]):
        return None
    return sum(cost_of_call(call, run.price) for call in calls)


def compared(a: Figure, b: Figure, k: float) -> Row:
    if a.value is None or b.value is None:
        return {"verdict": "undecided"}
    value = a.value - b.value
    strata = []
    for suite, ours in a.influences.items():
        theirs = b.influences[suite]
        shared = [task for task in ours if task in theirs]
        gaps = [ours[task] * len(ours) - theirs[task] * len(theirs) for task in shared]
        # A plain mean, which has one unnamed stratum, is paired on the tasks that both runs scored.
        if not suite:
            if not gaps:
                return {"verdict": "undecided"}
            value += fmean(gaps)
        centred = ((gap - fmean(gaps)) / len(gaps) for gap in gaps)
        strata.append(dict(zip(shared, centred, strict=True)))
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
        strata = [families]
    tasks = min(map(len, strata))
    if tasks < 2:
        return {"value": value, "verdict": "undecided"}
    if_unanimous = missed_share(tasks) * (2 * abs(value) if abs(value) > 1e-9 else k)
    half = margin_of_tasks(strata, a.by_file) or if_unanimous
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


def review_checks(figures: Row, runs: list[Run]) -> list[scorecard.Check]:
    review = figures["review"]
    by_file = {one["file"]: (one, run) for one, run in zip(figures["runs"], runs, strict=True)}

    def score(cell: Row, column: Row) -> tuple[Figure, scorecard.Cell]:
        stated, run = by_file[f"runs/{cell['run']}.jsonl"]
        k = stated["mst"]["k"]
        figure, low, high = headline(run, k, stated["headline"] | {"metric": column["metric"]})
        is_judged = any(row["followed"] is not None for row in follow_ups(run.rows))
        # A run with no judged follow-up has no delivered turns, unless none of them passed.
        if column["metric"] == "delivered" and not is_judged and figure.best > 1:
            figure, low, high = Figure(None, 0, 0, {}), None, None
        most, spent = stated["headline"]["most"], cost(run, with_lost_calls=False)
        bounds = (low, high, figure.worst, figure.best)
        return figure, scorecard.Cell(figure.value, *bounds, most, spent, requests(run))

    scores = [list(map(score, row["cells"], review["columns"])) for row in review["rows"]]

    def gap(a: int, b: int, benchmark: int) -> Row:
        (ours, cell), (theirs, _) = scores[a][benchmark], scores[b][benchmark]
        return compared(ours, theirs, cell.most)

    return scorecard.checks(review, [[cell for _, cell in row] for row in scores], gap)


def main() -> int:
    figures = json.loads((HERE / "figures.json").read_text(encoding="utf-8"))
    lengths = [stated["mst"]["k"] for stated in figures["runs"]]
    files = [read(HERE / stated["file"]) for stated in figures["runs"]]
    if figures["comparison"]:
        a, b = ({pairing(header, row) for row in rows} for header, rows in files)
        shared = a & b
        files = [(head, [r for r in rows if pairing(head, r) in shared]) for head, rows in files]
    runs = [load(*file, k) for file, k in zip(files, lengths, strict=True)]
    found = [
        headline(run, one["mst"]["k"], one["headline"])
        for run, one in zip(runs, figures["runs"], strict=True)
    ]
    delivered = list(map(delivered_turns, runs, lengths))
    if figures["comparison"] and not figures["comparison"]["shares_a_figure"]:
        found = delivered = [(Figure(None, 0, 0, {}), None, None)] * 2

    checks: list[tuple[str, object, object]] = []
    for stated, run, *own in zip(figures["runs"], runs, found, delivered, strict=True):
        name = stated["name"]
        conversations = [one for samples in run.tasks.values() for one in samples]
        for turn in stated["turns"]:
            at = [one.verdicts[turn["turn"] : turn["turn"] + 1] for one in conversations]
            counts = f"{at.count([True])} of {at.count([True]) + at.count([False])}"
            checks.append(
                (f"{name}: turn {turn['turn']}", f"{turn['passed']} of {turn['graded']}", counts)
            )
        labels = {"headline": stated["headline"]["metric"], "delivered": "delivered"}
        for (key, label), (one, low, high) in zip(labels.items(), own, strict=True):
            checks += [
                (f"{name}: {label} {part}", (stated[key] or {}).get(part), value)
                for part, value in zip(INTERVAL, (one.value, low, high), strict=True)
            ]
        in_all = cost(run, with_lost_calls=True)
        checks.append((f"{name}: cost", stated["usage"]["cost"], in_all))
        spent = cost(run, with_lost_calls=False)
        turns = sum(one.score(one.streak()) for one in conversations) if stated["delivered"] else 0
        each = spent / turns if spent is not None and turns else None
        checks.append((f"{name}: cost per delivered turn", stated["cost_per_delivered_turn"], each))
    if stated := figures["comparison"]:
        most = max(one["headline"]["most"] for one in figures["runs"])
        on_headline, on_delivered = (compared(a[0], b[0], most) for a, b in (found, delivered))
        # A run that is clearly behind on delivered turns wins nothing.
        if on_delivered["verdict"] not in ("undecided", on_headline["verdict"]):
            on_headline["verdict"] = "undecided"
        for prefix, ours in (("", on_headline), ("delivered_", on_delivered)):
            gap = stated[f"{prefix}difference"] or {}
            checks += [
                (f"{prefix}difference {key}", gap.get(key), ours.get(key)) for key in INTERVAL
            ]
            checks.append((f"{prefix}verdict", stated[f"{prefix}verdict"], ours["verdict"]))
    if figures["review"]:
        checks += review_checks(figures, runs)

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
