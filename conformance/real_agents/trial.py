"""Runs one agent through one scenario, in a repository and a home folder of their own."""

import os
import shutil
import signal
import subprocess
from dataclasses import dataclass
from pathlib import Path

from agents.base import HookedAgent
from model import ScriptedModel, serve
from scenarios import BROKEN_LINE, SOURCE_FILE, Scenario, find_fault

PROJECT = Path(__file__).with_name("project")
TEST_COMMAND = ["node", "--test", "--test-reporter=junit", "--test-reporter-destination={junit}"]
TIMEOUT_SECONDS = 180


class TrialError(Exception):
    """The trial failed, for the reason in the message."""


@dataclass(frozen=True)
class Workspace:
    """A workspace is one trial's folder. It also holds the logs and the requests to the model."""

    root: Path

    @property
    def home(self) -> Path:
        return self.root / "home"

    @property
    def repository(self) -> Path:
        return self.root / "repository"

    def run(self, step: str, command: list[str], variables: dict[str, str] | None = None) -> None:
        """Runs a command in the repository, with none of the user's variables except PATH."""
        environment = {"PATH": os.environ["PATH"], "HOME": str(self.home), "TMPDIR": str(self.root)}
        log = self.root / f"{step}.log"
        with log.open("w") as output:
            try:
                process = subprocess.Popen(
                    command,
                    cwd=self.repository,
                    env=environment | (variables or {}),
                    stdin=subprocess.DEVNULL,
                    stdout=output,
                    stderr=output,
                    start_new_session=True,
                )
                status = process.wait(TIMEOUT_SECONDS)
            except OSError as error:
                raise TrialError(f"the {step} step could not start: {error}") from error
            except subprocess.TimeoutExpired as error:
                os.killpg(process.pid, signal.SIGKILL)
                process.wait()
                raise TrialError(f"the {step} step took over {TIMEOUT_SECONDS} s") from error
        if status != 0:
            first_line = log.read_text(errors="replace").strip().partition("\n")[0]
            raise TrialError(f"the {step} step exited with {status}: {first_line}")


def run_trial(
    agent: HookedAgent, scenario: Scenario, turnproof: Path, program: Path, root: Path
) -> None:
    """Raises `TrialError` unless the gate's report reaches the model through `program`."""
    workspace = Workspace(root)
    workspace.home.mkdir(parents=True)
    shutil.copytree(PROJECT, workspace.repository)
    workspace.run("git", ["git", "init", "--quiet"])
    workspace.run("pin", [str(turnproof), "gate", "pin", "--runs=1", "--", *TEST_COMMAND])
    mode = ["--on-stop"] if scenario.on_stop else []
    workspace.run("hook", [str(turnproof), "gate", "hook", agent.name, *mode])

    model = ScriptedModel(agent, scenario.calls(agent, workspace.repository))
    with serve(model) as origin:
        launch = agent.configure(workspace.home, workspace.repository, origin)
        try:
            workspace.run("agent", [str(program), *launch.arguments], launch.environment)
        finally:
            for number, body in enumerate(model.requests, start=1):
                (root / f"request-{number}.json").write_text(body)

    if BROKEN_LINE not in (workspace.repository / SOURCE_FILE).read_text():
        raise TrialError("the agent did not make the scripted edit, so the gate was not tried")
    if fault := find_fault(scenario, model.requests, len(model.calls)):
        raise TrialError(fault)
