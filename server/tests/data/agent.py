"""A stand-in agent: it asks the model what to do, and runs the answer."""

import json
import os
import sys
from pathlib import Path
from urllib.request import Request, urlopen


def post(path, body):
    request = Request(os.environ["BASE"] + path, json.dumps(body).encode())
    return json.load(urlopen(request))


history = Path.home() / "history.json"
messages = json.loads(history.read_text()) if sys.argv[1] == "later" else []
messages.append({"role": "user", "content": sys.stdin.read()})
answer = post("/chat/completions", {"model": "another", "messages": messages})
messages.append(answer["choices"][0]["message"] | {"role": "assistant"})
history.write_text(json.dumps(messages))
exec(messages[-1]["content"])
