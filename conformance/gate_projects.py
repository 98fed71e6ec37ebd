"""Check that the gate names what a one-line regression breaks in six real projects."""

import argparse
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from shlex import split

REGRESSED = 3
RUNS = 3


@dataclass(frozen=True)
class Project:
    """The edit holds a file, the text to find in it, and the text to put in its place."""

    bare: str
    edit: tuple[str, str, str]
    broken: tuple[str, ...]
    install: tuple[str, ...] = ()
    needs_command: bool = False


PROJECTS = {
    "toolz": Project(
        bare=".venv/bin/python -m pytest",
        edit=("toolz/itertoolz.py", "return tail(1, seq)[0]", "return tail(2, seq)[0]"),
        broken=("test_last",),
        install=("python3 -m venv .venv", ".venv/bin/pip install pytest -e ."),
    ),
    "minimist": Project(
        bare="node_modules/.bin/tape test/*.js",
        edit=("index.js", "test(x)) { return true; }", "test(x)) { return false; }"),
        broken=("nums",),
        install=("npm install --ignore-scripts --no-audit --no-package-lock",),
        needs_command=True,
    ),
    "ufo": Project(
        bare="node_modules/.bin/vitest run --typecheck",
        edit=("src/utils.ts", 'return ["./", "../"].some', 'return ["./"].some'),
        broken=("isRelative", "../test"),
        install=("pnpm install --frozen-lockfile",),
    ),
    "strsim": Project(
        bare="cargo test",
        edit=("src/lib.rs", "return Err(StrSimError::DifferentLengthArgs)", "return Ok(count)"),
        broken=("hamming_unequal_length", "src/lib.rs - hamming"),
    ),
    "go-humanize": Project(
        bare="go test -count=1 ./...",
        edit=("ordinals.go", "x%100 != 13", "x%100 != 14"),
        broken=("TestOrdinals",),
    ),
    "jsemver": Project(
        bare="mvn -B test",
        edit=(
            "src/main/java/com/github/zafarkhaja/semver/Version.java",
            "return !isPreRelease();",
            "return true;",
        ),
        broken=(
            "shouldCheckIfVersionSatisfiesPredicates",
            "shouldConsiderPreReleaseVersionsAsUnstable",
            "shouldDropBuildMetadataWhenPromotingToStableVersion",
        ),
    ),
}


def run(command: list[str], folder: Path, code: int = 0) -> str:
    done = subprocess.run(command, cwd=folder, stdin=subprocess.DEVNULL, capture_output=True)
    output = (done.stdout + done.stderr).decode(errors="replace")
    if done.returncode != code:
        raise RuntimeError(f"{command} exited {done.returncode}, not {code}:\n{output[-3000:]}")
    return output


def seconds(command: list[str], folder: Path) -> float:
    start = time.perf_counter()
    run(command, folder)
    return time.perf_counter() - start


def verify(project: Project, folder: Path, turnproof: str) -> str:
    bare = split(project.bare)
    check = [turnproof, "gate", "check"]
    run(bare, folder)
    run([turnproof, "gate", "pin", *(["--", *bare] if project.needs_command else [])], folder)
    run(check, folder)
    # The two commands take turns, so that a change in the machine's load affects both.
    pairs = [(seconds(bare, folder), seconds(check, folder)) for _ in range(RUNS)]
    alone, gated = (statistics.median(times) for times in zip(*pairs, strict=True))
    path, old, new = project.edit
    original = (folder / path).read_bytes()
    if original.count(old.encode()) != 1:
        raise RuntimeError(f"{path} does not hold {old!r} exactly once.")
    try:
        (folder / path).write_bytes(original.replace(old.encode(), new.encode()))
        output = run(check, folder, REGRESSED)
    finally:
        (folder / path).write_bytes(original)
    if unnamed := [name for name in project.broken if name not in output]:
        raise RuntimeError(f"The gate did not name {unnamed}:\n{output}")
    added = gated - alone
    return f"bare {alone:.2f} s, check {gated:.2f} s, added {added:+.2f} s ({added / alone:+.0%})"


def unpack(name: str, projects: Path, folder: Path) -> None:
    """Unpacks a project's archive, and installs its dependencies."""
    if not (archives := sorted(projects.glob(f"{name}[-.]*"))):
        raise RuntimeError(f"{projects} holds no archive of {name}.")
    run(["tar", "xzf", str(archives[0]), "--strip-components=1"], folder)
    for command in PROJECTS[name].install:
        run(split(command), folder)


def attempt(name: str, projects: Path, turnproof: str, prepared: bool) -> str:
    with tempfile.TemporaryDirectory() as temporary:
        folder = projects / name if prepared else Path(temporary)
        if not prepared:
            unpack(name, projects, folder)
        try:
            return verify(PROJECTS[name], folder, turnproof)
        finally:
            run(["rm", "-rf", ".turnproof"], folder)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--turnproof", type=Path, required=True, metavar="PATH")
    parser.add_argument("--projects", type=Path, required=True, metavar="FOLDER")
    parser.add_argument("--prepared", action="store_true", help="use FOLDER/NAME in place")
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(PROJECTS))
    args = parser.parse_args()
    if unknown := set(args.names) - set(PROJECTS):
        parser.error(f"no such project: {', '.join(sorted(unknown))}")
    projects = args.projects.resolve()
    turnproof = str(args.turnproof.resolve())
    failed = False
    for name in args.names or PROJECTS:
        try:
            print(f"{name}: {attempt(name, projects, turnproof, args.prepared)}", flush=True)
        except (RuntimeError, OSError) as error:
            print(f"{name}: FAILED. {error}", flush=True)
            failed = True
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
