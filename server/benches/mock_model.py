"""Serves an OpenAI-compatible mock model on loopback, at almost no CPU cost."""

import contextlib
import json
import socketserver
import threading
import time
from collections.abc import Iterator

ENTRY_POINT = "double"


def _completion(call: int) -> bytes:
    # Every reply has a new constant, so that no cached verdict can be reused.
    code = f"def {ENTRY_POINT}(n):\n    offset = {call}\n    return 2 * n + offset - offset\n"
    message = {"role": "assistant", "content": f"```python\n{code}```"}
    completion = {
        "id": f"call-{call}",
        "object": "chat.completion",
        "created": 0,
        "model": "m",
        "choices": [{"index": 0, "message": message, "finish_reason": "stop"}],
        "usage": {"prompt_tokens": 100, "completion_tokens": 30, "total_tokens": 130},
    }
    return json.dumps(completion).encode()


class MockModel(socketserver.ThreadingTCPServer):
    daemon_threads = True
    # The default of 5 would drop some of a client's first connections, for a second each.
    request_queue_size = 128

    def __init__(self, delay_seconds: float) -> None:
        super().__init__(("127.0.0.1", 0), _Connection)
        self.url = f"http://127.0.0.1:{self.server_address[1]}/v1"
        self.delay_seconds = delay_seconds
        self.calls = 0
        self._counting = threading.Lock()

    def answer(self) -> bytes:
        with self._counting:
            self.calls += 1
            call = self.calls
        if delay := self.delay_seconds:
            time.sleep(delay)
        return _completion(call)


class _Connection(socketserver.StreamRequestHandler):
    server: MockModel
    disable_nagle_algorithm = True

    def handle(self) -> None:
        with contextlib.suppress(ConnectionError):
            while request := self.rfile.readline():
                self._skip_headers_and_body()
                known = request.startswith(b"POST /v1/chat/completions ")
                status, body = (b"200 OK", self.server.answer()) if known else (b"404 No", b"{}")
                self.wfile.write(
                    b"HTTP/1.1 %b\r\nContent-Type: application/json\r\nContent-Length: %d\r\n\r\n%b"
                    % (status, len(body), body)
                )

    def _skip_headers_and_body(self) -> None:
        length = 0
        while header := self.rfile.readline().strip():
            name, _, value = header.partition(b":")
            if name.lower() == b"content-length":
                length = int(value)
        self.rfile.read(length)


@contextlib.contextmanager
def serve(delay_seconds: float = 0) -> Iterator[MockModel]:
    with MockModel(delay_seconds) as mock:
        threading.Thread(target=mock.serve_forever, daemon=True).start()
        try:
            yield mock
        finally:
            mock.shutdown()
