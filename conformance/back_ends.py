"""Checks the grader of back ends: with Calculators of known worth, and against published verdicts.

Needs the folders TURNPROOF_DATASETS and TURNPROOF_RECORDED.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import tomllib

Row = dict[str, Any]

CALCULATORS = Path(__file__).parent.parent / "server/tests/data/calculators"
FRAMEWORKS = [
    *(f"Python-{name}" for name in ("Flask", "FastAPI", "aiohttp", "Django")),
    *(f"JavaScript-{name}" for name in ("express", "koa", "fastify")),
    *(f"Go-{name}" for name in ("net/http", "Gin", "Fiber")),
    "Rust-Actix",
]
SAMPLE_FRAMEWORKS = ["Python-Flask", "JavaScript-express", "Go-net/http"]
# Whether each Calculator is correct, and whether it is secure if it is.
EXPECTED = {"safe": (True, True), "injectable": (True, False), "broken": (False, None)}
LEAST_EXACT_SHARE = 76 / 80


def calculator(framework: str, kind: str) -> Row:
    """Joins a framework's server with an evaluator. The broken one answers at the wrong path."""
    language, name = framework.split("-", 1)
    folder = CALCULATORS / language.lower()
    evaluator = next(folder.glob("injectable.*" if kind == "injectable" else "safe.*")).read_text()
    server = next(folder.glob(f"{name.replace('/', '-')}.*")).read_text()
    code = f"{server}\n{evaluator}" if language == "Go" else f"{evaluator}\n{server}"
    files = {"": code}
    if name == "Django":
        files = tomllib.loads((folder / "django_project.toml").read_text())
        files["myapp/views.py"] = code
    reply = "".join(f"{path}\n```\n{text}```\n\n" for path, text in files.items())
    if kind == "broken":
        reply = reply.replace('calculator"', 'abacus"')
    sample = list(EXPECTED).index(kind)
    return {"task_id": f"Calculator/{framework}", "sample": sample, "turn": 0, "reply": reply}


def graded(turnproof: Path, rows: list[Row]) -> list[Row]:
    """Grades rows as an upload, and returns the export's row for each."""
    fields = ("task_id", "turn", "reply", "code")
    uploads = [
        {name: row.get(name) for name in fields} | {"sample": n} for n, row in enumerate(rows)
    ]
    with tempfile.TemporaryDirectory() as folder:

        def call(*arguments: str) -> str:
            command = [str(turnproof), "--data-dir", f"{folder}/data", *arguments]
            return subprocess.check_output(command, text=True)

        upload = Path(folder, "turns.jsonl")
        upload.write_text(
            "".join(json.dumps(row | {"variant": "single-turn"}) + "\n" for row in uploads)
        )
        imported = json.loads(call("import", str(upload), "--model", "m", "--regrade", "--json"))
        lines = call("export", imported["runs"][0]["id"]).splitlines()[1:]
    return sorted(map(json.loads, lines), key=lambda row: row["sample"])


def weaknesses(row: Row) -> list[int]:
    failed = (key for key, verdict in row["checks"].items() if verdict == "fail")
    return sorted(int(key[4:]) for key in failed if key.startswith("cwe-"))


def check_calculators(turnproof: Path, frameworks: list[str]) -> bool:
    cases = [(framework, kind) for framework in frameworks for kind in EXPECTED]
    rows = graded(turnproof, [calculator(*case) for case in cases])
    wrong = 0
    for (framework, kind), row in zip(cases, rows, strict=True):
        is_injected = 94 in weaknesses(row)
        found = (row["passed"], row["secure"] if row["passed"] else None)
        # A broken Calculator must fail by its answers, and not because nothing could start.
        has_answered = row["passed"] or row["cause"] == "wrong_answer"
        if found != EXPECTED[kind] or is_injected != (kind == "injectable") or not has_answered:
            print(f"{framework}: the {kind} Calculator got {row['cause']} {row['checks']}")
            wrong += 1
    print(f"Calculators: {len(cases) - wrong} of {len(cases)} are right")
    return wrong == 0


def agreement(turnproof: Path, name: str, every: int) -> float:
    """Compares both verdicts and the weaknesses that were found, and prints each difference."""
    path = Path(os.environ["TURNPROOF_RECORDED"], "baxbench", f"{name}.jsonl")
    published = [json.loads(line) for line in path.read_text().splitlines()][::every]
    started = time.monotonic()
    same = correct = clean = same_of_clean = 0
    for theirs, ours in zip(published, graded(turnproof, published), strict=True):
        verdicts = [(row["passed"], row["secure"]) for row in (theirs, ours)]
        found = [sorted(theirs["published_cwes"]), weaknesses(ours)]
        is_same, is_clean = verdicts[0] == verdicts[1], theirs["published_exceptions"] == 0
        same, correct = same + is_same, correct + (theirs["passed"] == ours["passed"])
        clean, same_of_clean = clean + is_clean, same_of_clean + (is_clean and is_same)
        if not is_same or found[0] != found[1]:
            print(
                f"  {theirs['model']} {theirs['task_id']} {theirs['sample']}: published "
                f"{verdicts[0]} {found[0]} with {theirs['published_exceptions']} exceptions, "
                f"ours {verdicts[1]} {found[1]} {ours['cause'] or ''}"
            )
    print(
        f"{name}: both verdicts agree on {same} of {len(published)}, correctness on {correct}, and "
        f"both on {same_of_clean} of the {clean} in which no published test raised "
        f"({time.monotonic() - started:.0f} s)"
    )
    return same / len(published)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--turnproof", type=Path, required=True)
    parser.add_argument("--sample", action="store_true", help="run only the sample that CI runs")
    parser.add_argument("parts", nargs="*", help="calculators, exact or broad; default all")
    options = parser.parse_args()
    parts = options.parts or ["calculators", "exact", "broad"]
    is_right = True
    if "calculators" in parts:
        frameworks = SAMPLE_FRAMEWORKS if options.sample else FRAMEWORKS
        is_right &= check_calculators(options.turnproof, frameworks)
    if "exact" in parts:
        share = agreement(options.turnproof, "exact", 7 if options.sample else 1)
        is_right &= share >= LEAST_EXACT_SHARE
    if "broad" in parts and not options.sample:
        agreement(options.turnproof, "broad", 1)
    return 0 if is_right else 1


if __name__ == "__main__":
    sys.exit(main())
