"""Runs the harness in a network namespace that has only loopback."""

import fcntl
import os
import socket
import struct
import sys

# This variable tells the second start of the harness that the namespace is its own.
ENTERED = "TURNPROOF_AGENT_HOOKS_ISOLATED"
SIOCSIFFLAGS = 0x8914
IFF_UP = 0x1


def enter_namespace() -> None:
    """Starts this program again under `unshare`, and returns only in that second start.

    The process namespace ends whatever an agent leaves running when the harness exits.
    """
    if ENTERED not in os.environ:
        unshare = ["unshare", "--map-root-user", "--net", "--pid", "--kill-child", "--mount-proc"]
        command = [*unshare, sys.executable, "-B", *sys.argv]
        try:
            os.execvpe(command[0], command, {**os.environ, ENTERED: "1"})
        except FileNotFoundError:
            sys.exit("The agents run only without a network; install util-linux for `unshare`.")
    interfaces = [name for _, name in socket.if_nameindex()]
    if interfaces != ["lo"]:
        sys.exit(f"The agents run only with loopback, and this namespace has {interfaces}.")
    with socket.socket() as control:
        fcntl.ioctl(control, SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", IFF_UP))
