"""A stand-in agent with one tool: it runs each shell command that the model asks for."""

import json
import os
import subprocess
import sys
from pathlib import Path
from urllib.request import Request, urlopen

history = Path.home() / "history.json"
messages = json.loads(history.read_text()) if sys.argv[1] == "later" else []
messages.append({"role": "user", "content": sys.stdin.read()})
while True:
    history.write_text(json.dumps(messages))
    body = json.dumps({"model": "another", "messages": messages}).encode()
    answer = json.load(urlopen(Request(os.environ["BASE"] + "/chat/completions", body)))
    calls = answer["choices"][0]["message"].get("tool_calls")
    if not calls:
        break
    for call in calls:
        command = json.loads(call["function"]["arguments"])["command"]
        done = subprocess.run(command, shell=True, capture_output=True, text=True)
        messages.append({"role": "tool", "content": f"{done.returncode} {done.stdout}{done.stderr}"})
messages.append({"role": "assistant", "content": "Done."})
history.write_text(json.dumps(messages))
