"""Checks that the gate's hooks reach the model through the real coding agents.

It needs Linux with user namespaces, git, and Node 20.11 or later. To install the agents, copy
package.json to a folder, and run `npm install --no-package-lock` there.
"""

import argparse
import shutil
import sys
import tempfile
from pathlib import Path

from agents import AGENTS
from isolation import enter_namespace
from scenarios import SCENARIOS
from trial import TrialError, run_trial


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--turnproof", type=Path, required=True, help="the program to check")
    parser.add_argument("--agents", type=Path, required=True, help="the folder with node_modules")
    parser.add_argument("--only", choices=[agent.name for agent in AGENTS], help="try one agent")
    options = parser.parse_args()
    agents = [agent for agent in AGENTS if options.only in (None, agent.name)]
    turnproof = options.turnproof.resolve()
    programs = options.agents.resolve() / "node_modules/.bin"
    for program in [turnproof, *(programs / agent.name for agent in agents)]:
        if not program.is_file():
            parser.error(f"{program} does not exist; build or install it first")

    enter_namespace()
    scratch = Path(tempfile.mkdtemp(prefix="agent-hooks-")).resolve()
    failed = False
    for agent in agents:
        for scenario in SCENARIOS:
            root = scratch / f"{agent.name}-{scenario.name}"
            try:
                run_trial(agent, scenario, turnproof, programs / agent.name, root)
            except TrialError as error:
                failed = True
                print(f"FAIL {agent.name} {scenario.name}: {error} (see {root})", flush=True)
            else:
                print(f"ok   {agent.name} {scenario.name}", flush=True)
    if failed:
        return 1
    shutil.rmtree(scratch, ignore_errors=True)
    return 0


if __name__ == "__main__":
    sys.exit(main())
