"""Formats and prints the benchmark's results."""

import os
import platform
import re
import subprocess
from pathlib import Path

CORES = len(os.sched_getaffinity(0))


def print_line(line: str) -> None:
    print(line, flush=True)


def hardware() -> str:
    model = re.search(r"^model name\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    return (
        f"{model[1] if model else platform.machine()}, {CORES} cores, {memory:.1f} GiB, "
        f"load average {os.getloadavg()[0]:.2f}"
    )


def pythons(peers: Path) -> str:
    """Describes the measured interpreters, which may differ from the one running the benchmark."""
    system = "/usr/bin/python3" if os.path.exists("/usr/bin/python3") else "python3"
    ours, theirs = (
        subprocess.check_output([python, "--version"], text=True).strip()
        for python in (os.environ.get("TURNPROOF_PYTHON") or system, str(peers / "bin/python"))
    )
    return f"{ours} in Turnproof's sandbox, {theirs} for the peers"


def figure(name: str, value: str) -> None:
    print_line(f"  {name:<58} {value}".rstrip())


def ratio(name: str, value: float, *, minimum: float = 0, maximum: float = 0) -> None:
    target = "no target"
    if minimum:
        target = f"target at least {minimum:g}: {'met' if value >= minimum else 'MISSED'}"
    elif maximum:
        target = f"target at most {maximum:g}: {'met' if value <= maximum else 'MISSED'}"
    figure(name, f"{value:.2f} ({target})")
