"""Serves a scripted model on loopback, and records what an agent sends to it."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread
from urllib.parse import urlsplit

from agents.base import Agent, ToolCall


@dataclass
class ScriptedModel:
    """Makes its tool calls in order, and then gives a final answer to every later request."""

    agent: Agent
    calls: list[ToolCall]
    # These are the bodies of the main conversation's requests, in order.
    requests: list[str] = field(default_factory=list)

    def answer(self, path: str, body: str) -> str | None:
        """Returns an event stream, or nothing for a side request."""
        if not self.agent.is_turn(path, json.loads(body)):
            return None
        number = len(self.requests)
        self.requests.append(body)
        return self.agent.reply(self.calls[number] if number < len(self.calls) else None, number)


@contextmanager
def serve(model: ScriptedModel) -> Iterator[str]:
    """Serves the model on a free port, and yields its origin."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            body = self.rfile.read(int(self.headers["Content-Length"])).decode()
            stream = model.answer(urlsplit(self.path).path, body)
            if stream is None:
                self.send_error(HTTPStatus.NOT_FOUND)
                return
            self.send_response(HTTPStatus.OK)
            self.send_header("Content-Type", "text/event-stream")
            self.send_header("Content-Length", str(len(stream.encode())))
            self.end_headers()
            self.wfile.write(stream.encode())

        def log_message(self, format: str, *args: object) -> None:
            """Keeps the access log out of the harness's output."""

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
