"""A stand-in agent, which saves its model's reply as the solution."""

import json
import sys
from pathlib import Path
from urllib.request import Request, urlopen

body = {"messages": [{"role": "user", "content": sys.stdin.read()}]}
response = urlopen(Request(f"{sys.argv[1]}/chat/completions", json.dumps(body).encode()))
Path("solution.py").write_text(json.load(response)["choices"][0]["message"]["content"])
