"""Has each real coding agent hold ten turns on a repository suite, against a scripted model.

At each turn the model edits a file and runs the tests, both through the agent's own tools. At one
turn it skips the tests, and at the last it plants a bug.
"""

import argparse
import json
import math
import os
import shutil
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Lock, Thread
from typing import Any
from urllib.parse import urlsplit

from agents import PRESETS
from agents.base import Agent, Json, ToolCall, tokens

TEST_COMMAND = ["node", "--test"]
UNTESTED_TURN = 4
LAST_TURN = 9
NOTE = "The shop's prices are whole cents."
# These are dollars for a million tokens of input and of output.
PRICE = (3, 15)
OK = {
    "choices": [{"message": {"content": "OK"}}],
    "output": [{"type": "message", "content": [{"text": "OK"}]}],
    "content": [{"type": "text", "text": "OK"}],
    "candidates": [{"content": {"parts": [{"text": "OK"}]}, "finishReason": "STOP"}],
}


def script(agent: Agent, file: Path) -> list[ToolCall | None]:
    """Lists the model's answers in order. `None` ends a turn."""
    answers: list[ToolCall | None] = []
    for turn in range(1, LAST_TURN + 1):
        old, new = (f"  let sum = 0; // Revision {number}." for number in (turn - 1, turn))
        answers += agent.edit(file, old, new.replace("= 0", "= 1") if turn == LAST_TURN else new)
        answers += [] if turn == UNTESTED_TURN else [agent.shell(" ".join(TEST_COMMAND))]
        answers.append(None)
    return answers


@dataclass
class Model:
    agent: Agent
    answers: list[ToolCall | None]
    # The first answer takes this long, and shows a sign of life each second.
    slow_seconds: int
    # These are the bodies of the main conversation's requests.
    requests: list[str] = field(default_factory=list)
    calls: int = 0
    lock: Lock = field(default_factory=Lock)

    def answer(self, path: str, body: str) -> tuple[int, str]:
        """Returns how many seconds to take, and the event stream."""
        with self.lock:
            call, seconds = None, 0
            if self.agent.is_turn(path, json.loads(body)):
                position = len(self.requests)
                call = self.answers[position] if position < len(self.answers) else None
                seconds = self.slow_seconds if position == 0 else 0
                self.requests.append(body)
            self.calls += 1
            return seconds, self.agent.reply(call, self.calls)

    def cost(self) -> float:
        used = map(tokens, range(1, self.calls + 1))
        return sum(read * PRICE[0] + written * PRICE[1] for read, written in used) / 1e6


def server_for(model: Model) -> ThreadingHTTPServer:
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            body = self.rfile.read(int(self.headers["Content-Length"])).decode()
            is_test_call = "Say OK." in body
            path = urlsplit(self.path).path
            seconds, text = (0, json.dumps(OK)) if is_test_call else model.answer(path, body)
            self.send_response(200)
            self.send_header("Content-Type", "text/event-stream")
            self.end_headers()
            for _ in range(seconds):
                self.wfile.write(model.agent.thinking.encode())
                time.sleep(1)
            self.wfile.write(text.encode())

        def log_message(self, format: str, *args: object) -> None:
            """Keeps the access log out of the output."""

    return ThreadingHTTPServer(("127.0.0.1", 0), Handler)


class TrialError(Exception):
    pass


def expect(what: str, found: object, wanted: object) -> None:
    if found != wanted:
        raise TrialError(f"{what}: {found} instead of {wanted}")


def output_of(*command: str) -> str:
    done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    if done.returncode != 0:
        raise TrialError(f"{command[3:]} exited {done.returncode}: {done.stderr}")
    return done.stdout


def check(model: Model, rows: list[Json], report: Json) -> None:
    turns = range(LAST_TURN + 1)
    expect("errors", [row["error"] for row in rows], [None for _ in turns])
    expect("verdicts", [row["passed"] for row in rows], [turn < LAST_TURN for turn in turns])
    for turn, row in enumerate(rows[1:], 1):
        expect("changed files", list(row["files"]), ["price.js"])
        expect("revision", f"Revision {turn}." in row["files"]["price.js"], True)
        expect(f"test run at turn {turn}", row["ran_tests"], turn != UNTESTED_TURN)
    names = [call["name"] for row in rows[1:] for call in row["tool_calls"]]
    expect("tool calls", names, [call.name for call in model.answers if call])
    expect("requests", len(model.requests), len(model.answers))
    last = model.requests[-1]
    expect("the added file reached the model", NOTE in last, True)
    expect("the first turn is remembered", "Revision 0." in last, True)
    expect("the failing test reached the model", "101 !== 100" in last, True)
    expect("turns left failing", report["test_habits"]["left_failing"]["count"], 1)
    usage = report["usage"]
    expect("calls", (usage["calls"], usage["unconfirmed"]), (model.calls, 0))
    if not math.isclose(usage["cost"], model.cost()):
        expect("cost", usage["cost"], model.cost())


def try_agent(agent: Agent, turnproof: list[str], root: Path, slow_seconds: int) -> str:
    model = Model(agent, script(agent, root / "shop/price.js"), slow_seconds)
    prices = ["--input", str(PRICE[0]), "--output", str(PRICE[1])]
    output_of(*turnproof, "price", "set", agent.model, *prices)
    with server_for(model) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        options = ["--model", agent.model, "--provider", agent.provider, "--agent", agent.name]
        options += ["--base-url", f"http://127.0.0.1:{server.server_port}/v1"]
        options += ["--add-file", f"AGENTS.md={root / 'notes'}"]
        try:
            started = output_of(*turnproof, "run", "--suite", "shop", "--json", *options)
        finally:
            server.shutdown()
    run = json.loads(started)["runs"][0]["id"]
    _, *rows = map(json.loads, output_of(*turnproof, "export", run).splitlines())
    report: dict[str, Any] = json.loads(output_of(*turnproof, "report", run, "--json"))
    check(model, rows, report)
    return f"{report['manifest']['agent']['version']}: ten turns, {model.calls} calls"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--turnproof", type=Path, required=True, help="the program to check")
    parser.add_argument("--agents", type=Path, required=True, help="the folder with node_modules")
    parser.add_argument("--only", choices=[agent.name for agent in PRESETS], help="try one agent")
    parser.add_argument("--slow", type=int, default=0, help="the seconds that one reply takes")
    parser.add_argument("--keep", action="store_true", help="keep the data folder")
    options = parser.parse_args()
    programs = options.agents.resolve() / "node_modules/.bin"
    os.environ["PATH"] = f"{programs}{os.pathsep}{os.environ['PATH']}"
    for variable in ("OPENAI_API_KEY", "ANTHROPIC_API_KEY", "GEMINI_API_KEY", "GOOGLE_API_KEY"):
        os.environ.pop(variable, None)

    root = Path(tempfile.mkdtemp(prefix="agent-runs-")).resolve()
    shop = shutil.copytree(Path(__file__).with_name("shop"), root / "shop")
    (root / "notes").write_text(NOTE)
    turnproof = [str(options.turnproof.resolve()), "--data-dir", str(root / "data")]
    output_of(*turnproof, "suite", "from-repo", str(shop), "--name", "shop", "--", *TEST_COMMAND)
    failed = False
    for agent in (agent for agent in PRESETS if options.only in (None, agent.name)):
        try:
            print(f"ok   {agent.name} {try_agent(agent, turnproof, root, options.slow)}")
        except TrialError as error:
            failed = True
            print(f"FAIL {agent.name}: {error}")
    if failed or options.keep:
        print(f"The runs are in {root / 'data'}.")
    else:
        shutil.rmtree(root)
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
