"""Starts an agent, and relays its calls from a loopback port to the host's Unix socket."""

import contextlib
import resource
import socket
import subprocess
import sys
import threading

MAX_FILE_BYTES = 256 << 20


def copy(source: socket.socket, sink: socket.socket) -> None:
    with contextlib.suppress(OSError):
        while data := source.recv(1 << 16):
            sink.sendall(data)
        sink.shutdown(socket.SHUT_WR)


def relay(inside: socket.socket, path: str) -> None:
    with inside, socket.socket(socket.AF_UNIX) as outside:
        outside.connect(path)
        threading.Thread(target=copy, args=(inside, outside), daemon=True).start()
        copy(outside, inside)


def serve(listener: socket.socket, path: str) -> None:
    while True:
        threading.Thread(target=relay, args=(listener.accept()[0], path), daemon=True).start()


def main() -> int:
    port, path, *command = sys.argv[1:]
    hard = resource.getrlimit(resource.RLIMIT_FSIZE)[1]
    limit = MAX_FILE_BYTES if hard == resource.RLIM_INFINITY else min(MAX_FILE_BYTES, hard)
    resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit))
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    listener = socket.create_server(("127.0.0.1", int(port)))
    threading.Thread(target=serve, args=(listener, path), daemon=True).start()
    agent = subprocess.Popen(command)
    # This tells the server that the agent started. If it never arrives, the server blames a failure
    # on the host and not on the agent.
    with socket.socket(socket.AF_UNIX) as outside:
        outside.connect(path)
        outside.sendall(b"GET /started HTTP/1.0\r\n\r\n")
        outside.recv(1024)
    return agent.wait()


if __name__ == "__main__":
    sys.exit(main())
