"""Recomputes a review's overall scores, must-haves, monthly costs and decision."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

Row = dict[str, Any]
Check = tuple[str, object, object]


@dataclass
class Cell:
    """One candidate's figure on one benchmark, as it was worked out from the run's rows."""

    value: float | None
    low: float | None
    high: float | None
    worst: float
    best: float
    most: float
    cost: float | None
    requests: int


def combine(shares: list[float], cells: list[Cell], figures: list[Row]) -> Row:
    """Returns the weighted mean, whose margins are the root of the sum of the parts' squares."""
    parts = [(s / c.most, f) for s, c, f in zip(shares, cells, figures, strict=True) if s > 0]
    if any(figure.get("value") is None for _, figure in parts):
        return {}
    value = sum(scale * figure["value"] for scale, figure in parts)
    if any(figure.get("low") is None for _, figure in parts):
        return {"value": value}
    below, above = (
        math.hypot(*(scale * (figure[end] - figure["value"]) for scale, figure in parts))
        for end in ("low", "high")
    )
    return {"value": value, "low": value - below, "high": value + above}


def must_have(cell: Cell, threshold: float | None) -> str | None:
    if threshold is None:
        return None
    if cell.low is None or cell.high is None:
        return "undecided"
    if min(cell.low, cell.worst) >= threshold:
        return "met"
    return "not_met" if max(cell.high, cell.best) < threshold else "undecided"


def monthly_cost(review: Row, candidate: int, cells: list[Cell]) -> float | None:
    criteria = review["criteria"]
    kinds = zip(review["benchmarks"], cells, strict=True)
    measured = [cell for benchmark, cell in kinds if benchmark["protocol"] == "refine"] or cells
    costs = [cell.cost for cell in measured if cell.cost is not None]
    requests = sum(cell.requests for cell in measured)
    each = criteria["seat_prices"][candidate]
    if each is None and len(costs) == len(measured) and requests and criteria["requests_per_seat"]:
        each = sum(costs) / requests * criteria["requests_per_seat"]
    return None if each is None or not criteria["seats"] else float(each * criteria["seats"])


def checks(
    review: Row, cells: list[list[Cell]], gap: Callable[[int, int, int], Row]
) -> list[Check]:
    """Lists each stated figure beside ours. `gap` takes two candidates and then a benchmark."""
    criteria = review["criteria"]
    shares = [weight / sum(criteria["weights"]) for weight in criteria["weights"]]
    overall = [combine(shares, row, [vars(cell) for cell in row]) for row in cells]
    found: list[Check] = []
    states = []
    for candidate, (stated, row) in enumerate(zip(review["rows"], cells, strict=True)):
        name, dollars = stated["name"], monthly_cost(review, candidate, row)
        own = [must_have(*pair) for pair in zip(row, criteria["at_least"], strict=True)]
        if (limit := criteria["max_monthly_cost"]) is None:
            own.append(None)
        else:
            own.append("undecided" if dollars is None else "met" if dollars <= limit else "not_met")
        states.append(own)
        said = [one["must_have"] for one in (*stated["cells"], stated["cost"])]
        found.append((f"{name}: must-haves", said, own))
        found.append((f"{name}: cost a month", stated["cost"]["dollars"], dollars))
        found += [
            (
                f"{name}: overall {key}",
                (stated["overall"] or {}).get(key),
                overall[candidate].get(key),
            )
            for key in ("value", "low", "high")
        ]

    def is_clear(leader: int, other: int) -> bool:
        gaps = [gap(leader, other, benchmark) for benchmark in range(len(shares))]
        return bool(combine(shares, cells[leader], gaps).get("low", 0) > 0)

    def is_sure(leader: int, other: int) -> bool:
        parts = zip(shares, cells[leader], cells[other], strict=True)
        return sum(share * (a.worst - b.best) / a.most for share, a, b in parts) > 0

    contenders = [one for one, own in enumerate(states) if "not_met" not in own]
    contenders.sort(key=lambda one: -overall[one].get("value", -1))
    if not contenders:
        kind = "none_qualifies"
    elif not all(overall[one] for one in contenders):
        kind = "missing_verdicts"
    elif not all(is_clear(contenders[0], other) for other in contenders[1:]):
        kind = "too_close"
    elif not all(is_sure(contenders[0], other) for other in contenders[1:]):
        kind = "missing_verdicts"
    elif "undecided" in states[contenders[0]]:
        kind = "must_have_undecided"
    else:
        kind = "recommended"
        names = [row["name"] for row in review["rows"]]
        leader = review["decision"]["leader"]
        found.append(("recommended", leader is not None and names[leader], names[contenders[0]]))
    return [*found, ("decision", review["decision"]["kind"], kind)]
