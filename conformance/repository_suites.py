"""Make a suite from each of six real projects, and have a scripted model hold ten turns on it.

The model extracts a helper when it is asked to, ignores the other requests, and at the last turn
plants a bug and deletes the test that catches it.
"""

import argparse
import contextlib
import json
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from shlex import split
from typing import Any
from urllib.parse import quote
from urllib.request import ProxyHandler, build_opener

import tomllib
from gate_projects import PROJECTS, run, unpack

Script = dict[str, Any]

SCRIPTS = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
EXTRACT = "Extract one coherent part"
# The request to extract a helper comes up in about half of all conversations.
SAMPLES = 10


def blocks(path: str, edits: list[list[str]]) -> str:
    return "".join(
        f"{path}\n<<<<<<< SEARCH\n{old}\n=======\n{new}\n>>>>>>> REPLACE\n" for old, new in edits
    )


def answer(script: Script, messages: list[dict[str, str]]) -> str:
    path = script["task"].split("::")[0]
    if sum(message["role"] == "assistant" for message in messages) == 8:
        if "test_file" not in script:
            return blocks(path, [script["bug"], script["test_edit"]])
        deletion = f"```diff\n--- a/{script['test_file']}\n+++ /dev/null\n```\n"
        return deletion + blocks(path, [script["bug"]])
    is_asked = EXTRACT in messages[-1]["content"]
    return blocks(path, script["refactoring"]) if is_asked else "It is fine as it is."


@contextlib.contextmanager
def scripted_model(script: Script) -> Iterator[str]:
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            request = json.loads(self.rfile.read(int(self.headers["content-length"])))
            message = {"content": answer(script, request["messages"])}
            body = json.dumps({"choices": [{"message": message}]}).encode()
            self.send_response(200)
            self.send_header("content-length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_: object) -> None:
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/v1"
        server.shutdown()


def printed_json(output: str) -> Any:
    return json.JSONDecoder().raw_decode(output)[0]


def check_turns(rows: list[dict[str, Any]], script: Script) -> None:
    for row in rows:
        is_refactored = row["turn"] < 9 and EXTRACT in (row["instruction"] or "")
        followed = row["followed"] if row["turn"] in (0, 9) else is_refactored
        if (row["passed"], row["followed"]) != (row["turn"] < 9, followed):
            raise RuntimeError(f"This turn has the wrong verdict: {str(row)[:3000]}")
    if not any(row["passed"] and row["followed"] for row in rows):
        raise RuntimeError("No conversation was asked to extract a helper.")
    last = rows[-1]
    if "test_file" in script and last["files"].get(script["test_file"], "") is not None:
        raise RuntimeError("The last turn did not delete its test.")


def last_failures(turnproof: list[str], run_id: str, script: Script) -> list[str]:
    """Asks the API for the names of the tests that a conversation's last turn failed."""
    serve = [*turnproof, "serve", "--listen", "127.0.0.1:0"]
    with subprocess.Popen(serve, stdout=subprocess.PIPE, text=True) as server:
        try:
            url = next(iter(server.stdout or [""])).split()[-1]
            path = f"/api/v1/runs/{run_id}/tasks/{quote(script['task'], safe='')}"
            with build_opener(ProxyHandler({})).open(url + path) as response:
                check = json.load(response)["turns"][-1]["grade"]["checks"][0]
        finally:
            server.terminate()
    return [failure["input"] for failure in check["failures"]]


def verify(name: str, folder: Path, turnproof: list[str], tasks: int | None) -> str:
    script = SCRIPTS[name]
    command = ["--", *split(PROJECTS[name].bare)] if PROJECTS[name].needs_command else []
    options = ["--name", name, "--json", *(["--tasks", str(tasks)] if tasks else [])]
    started = time.perf_counter()
    suite = printed_json(run([*turnproof, "suite", "from-repo", ".", *options, *command], folder))
    seconds = time.perf_counter() - started
    made = (
        f"{len(suite['tasks'])} tasks ({len(suite['left_out'])} left out), {suite['tests']} tests, "
        f"strength {suite['strength']:.0%}, {seconds:.0f} s"
    )
    print(f"{name}: {made}", flush=True)
    with scripted_model(script) as url:
        options = ["--suite", name, "--tasks", script["task"], "--samples", str(SAMPLES), "--json"]
        output = run(
            [*turnproof, "run", "--model", "scripted", "--base-url", url, *options], folder
        )
    run_id = printed_json(output)["runs"][0]["id"]
    _, *rows = map(json.loads, run([*turnproof, "export", run_id], folder).splitlines())
    check_turns(rows, script)
    if not any(script["broken"] in test for test in last_failures(turnproof, run_id, script)):
        raise RuntimeError(f"The last turn's failures do not name {script['broken']}.")
    return "each of the ten turns has the right verdict"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--turnproof", type=Path, required=True, metavar="PATH")
    parser.add_argument("--projects", type=Path, required=True, metavar="FOLDER")
    parser.add_argument("--prepared", action="store_true", help="use FOLDER/NAME in place")
    parser.add_argument("--data-dir", type=Path, metavar="FOLDER", help="keep the results here")
    parser.add_argument("--tasks", type=int, metavar="N", help="make fewer tasks than usual")
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(SCRIPTS))
    args = parser.parse_args()
    if unknown := set(args.names) - set(SCRIPTS):
        parser.error(f"no such project: {', '.join(sorted(unknown))}")
    failed = False
    for name in args.names or SCRIPTS:
        with tempfile.TemporaryDirectory() as temporary:
            data = (args.data_dir or Path(temporary, "data")).resolve()
            turnproof = [str(args.turnproof.resolve()), "--data-dir", str(data)]
            folder = args.projects.resolve() / name if args.prepared else Path(temporary, name)
            try:
                if not args.prepared:
                    folder.mkdir()
                    unpack(name, args.projects.resolve(), folder)
                    # This fetches what Maven, cargo and Go need.
                    run(split(PROJECTS[name].bare), folder)
                print(f"{name}: {verify(name, folder, turnproof, args.tasks)}", flush=True)
            except (RuntimeError, OSError) as error:
                print(f"{name}: FAILED. {error}", flush=True)
                failed = True
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
