"""Measures Turnproof beside its peers, and prints each ratio beside its target.

Needs Linux, the folders TURNPROOF_DATASETS and TURNPROOF_RECORDED for grading and ten-turns,
and a virtual environment made with `pip install --no-deps -r peers.txt`.
"""

import argparse
import signal
import sys
import tempfile
from pathlib import Path

import back_ends
import conversations
import figures
import grading
import many_runs
import pages
import repositories
import ten_turns
from commands import BenchError
from config import BenchConfig, install_packages

PARTS = {
    "grading": grading.measure,
    "ten-turns": ten_turns.measure,
    "conversations": conversations.measure,
    "repositories": repositories.measure,
    "back-ends": back_ends.measure,
    "pages": pages.measure,
    "many-runs": many_runs.measure,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--turnproof", type=Path, required=True, metavar="BINARY")
    parser.add_argument("--peers", type=Path, required=True, metavar="VENV")
    parser.add_argument("--small", action="store_true", help="only test the benchmark itself")
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"{', '.join(PARTS)}; default all")
    options = parser.parse_args()
    if unknown := [name for name in options.parts if name not in PARTS]:
        parser.error(f"there is no part {unknown[0]}; use {', '.join(PARTS)}")
    binary = options.turnproof.absolute()
    peers = options.peers.absolute()
    for program in (binary, peers / "bin/python"):
        if not program.is_file():
            parser.error(f"{program} does not exist")

    figures.print_line(figures.hardware())
    figures.print_line(figures.pythons(peers))
    if options.small:
        figures.print_line("A smoke test: these figures measure nothing.")
    with tempfile.TemporaryDirectory(prefix="turnproof-bench-") as temporary:
        packages = install_packages(binary, Path(temporary))
        for name in dict.fromkeys(options.parts or PARTS):
            folder = Path(temporary, name)
            folder.mkdir()
            figures.print_line(f"\n{name.capitalize()}")
            PARTS[name](BenchConfig(binary, peers, packages, folder, options.small))


if __name__ == "__main__":
    # Children have process groups of their own, so they end only if this process unwinds.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        main()
    except BenchError as error:
        sys.exit(f"The benchmark failed: {error}")
