"""Sets up the program, folders and environment for Turnproof and for each peer."""

import json
import os
import shutil
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from commands import Command, require, start


def folder_from_env(variable: str) -> Path:
    value = os.environ.get(variable, "")
    require(value and Path(value).is_dir(), f"set {variable} to a folder; see docs/method.md")
    return Path(value).absolute()


def install_packages(binary: Path, folder: Path) -> Path:
    """Makes a cache that holds the sandbox's Python packages and nothing else."""
    cache = folder / "packages"
    # Only this command may reach beyond loopback, so it keeps the user's settings for pip.
    env = {**os.environ, "TURNPROOF_CACHE_DIR": str(cache)}
    arguments = [binary, "doctor", "--install", "--data-dir", folder / "doctor"]
    with start(arguments, env, folder) as command:
        command.finish()
    return cache


def _environment(home: Path) -> dict[str, str]:
    """Builds a minimal environment that inherits no proxy, key or PYTHONDONTWRITEBYTECODE."""
    return {"PATH": os.environ["PATH"], "LANG": "C.UTF-8", "HOME": str(home), "TMPDIR": str(home)}


@dataclass(frozen=True)
class Turnproof:
    binary: Path
    folder: Path
    data: str = "data"

    def with_data(self, name: str) -> "Turnproof":
        """Returns a copy that has the same cache and another data folder."""
        return replace(self, data=name)

    def start(self, *arguments: object) -> AbstractContextManager[Command]:
        env = _environment(self.folder)
        env["TURNPROOF_DATA_DIR"] = str(self.folder / self.data)
        env["TURNPROOF_CACHE_DIR"] = str(self.folder / "cache")
        if python := os.environ.get("TURNPROOF_PYTHON"):
            env["TURNPROOF_PYTHON"] = python
        if datasets := os.environ.get("TURNPROOF_DATASETS"):
            env["TURNPROOF_DATASETS"] = os.path.abspath(datasets)
        return start([self.binary, *arguments], env, self.folder)

    def output(self, *arguments: object) -> str:
        with self.start(*arguments) as command:
            command.finish()
            return command.output()

    def report(self, run: str) -> Any:
        return json.loads(self.output("report", run, "--json"))


def complete_runs(command: Command) -> list[Any]:
    """Returns the runs that a finished command printed with `--json`."""
    runs: list[Any] = json.loads(command.output())["runs"]
    states = {run["state"] for run in runs}
    require(states == {"complete"}, f"Turnproof left its runs {sorted(states)}")
    return runs


@dataclass(frozen=True)
class BenchConfig:
    binary: Path
    peers: Path
    packages: Path
    folder: Path
    small: bool

    def turnproof(self, name: str = "turnproof") -> Turnproof:
        """Returns a Turnproof installation with no data and no cached expected values."""
        shutil.copytree(self.packages, self.folder / name / "cache")
        return Turnproof(self.binary, self.folder / name)

    def peer(self, program: str, *arguments: object, **env: str) -> AbstractContextManager[Command]:
        offline = {"HF_HUB_OFFLINE": "1", "HF_HUB_DISABLE_TELEMETRY": "1", "DO_NOT_TRACK": "1"}
        env = _environment(self.folder) | offline | env
        return start([self.peers / "bin" / program, *arguments], env, self.folder)
