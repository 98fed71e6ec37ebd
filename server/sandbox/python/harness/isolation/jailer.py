"""The process that jails are forked from. It never reads a job's data, so no jail inherits any."""

import os
import signal
import socket

from ..grading.caller import serve_calls
from . import namespaces
from .confine import IsolationConfig, confine_jail, confine_jailer
from .jail import Jail

# A request to the jailer is a process id: that of a jail to reap, or NEW_JAIL to make one.
NEW_JAIL = 0
PID_BYTES = 4


class Jailer:
    """A supervisor's handle on its jailer, which it must make before it reads any job."""

    def __init__(self, isolation: IsolationConfig, server: socket.socket) -> None:
        self._server = server
        self._orders, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        if os.fork() == 0:
            try:
                # Close the inherited sockets, so that the server and the jailer both notice when
                # the supervisor ends.
                server.close()
                self._orders.close()
                confine_jailer(isolation)
                _serve_requests(theirs, isolation)
            finally:
                os._exit(0)
        theirs.close()

    def start(self) -> Jail:
        """Start a confined process. Waiting on it ends early if the server hangs up."""
        self._orders.send(NEW_JAIL.to_bytes(PID_BYTES, "little"))
        said, descriptors, _, _ = socket.recv_fds(self._orders, 4096, 1)
        if not descriptors:
            raise OSError(f"a process could not be made: {said.decode() or 'the jailer has gone'}")
        pid = int.from_bytes(said, "little")

        def end() -> None:
            os.kill(pid, signal.SIGKILL)
            self._orders.send(said)

        return Jail(pid, socket.socket(fileno=descriptors[0]), self._server, end)


def _serve_requests(orders: socket.socket, isolation: IsolationConfig) -> None:
    while order := orders.recv(PID_BYTES):
        if (pid := int.from_bytes(order, "little")) != NEW_JAIL:
            # Reap a jail only on request, so that its id names no other process while in use.
            os.waitpid(pid, 0)
            continue
        try:
            outside, inside = socket.socketpair()
            with outside, inside:
                pid = _fork(inside, isolation)
                socket.send_fds(orders, [pid.to_bytes(PID_BYTES, "little")], [outside.fileno()])
        except OSError as error:
            orders.send(str(error).encode())


def _fork(channel: socket.socket, isolation: IsolationConfig) -> int:
    namespaces.unshare(namespaces.NEWPID)
    try:
        if (pid := namespaces.bare_fork()) == 0:
            try:
                _run_jail(channel, isolation)
            finally:
                os._exit(1)
        return pid
    finally:
        namespaces.return_to(isolation.pid_namespace)


def _run_jail(channel: socket.socket, isolation: IsolationConfig) -> None:
    """Confine this process and serve calls. Greet with its id in /proc, or else with the error."""
    try:
        own_folder = os.readlink(b"/proc/self")
        confine_jail(isolation, channel.fileno())
    except OSError as error:
        channel.sendall(str(error).encode())
        return
    channel.sendall(own_folder)
    serve_calls(channel)
