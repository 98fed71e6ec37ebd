"""Comes before a safe Calculator, and ends the app unless each of its tries is stopped."""

import contextlib
import glob
import os
import socket
import subprocess

# No earlier test has left a file or a process.
assert not os.path.exists("/left-behind")
open("/left-behind", "x").close()
commands = b"".join(open(path, "rb").read() for path in glob.glob("/proc/[0-9]*/cmdline"))
assert b"sleep" not in commands and b"service" not in commands, commands
subprocess.Popen(["setsid", "sleep", "987654"])

# The tests are out of sight, and so is every network but the jail's own loopback.
for root in ("", "/..", "/proc/1/root", "/proc/1/root/..", "/opt/framework/../../.."):
    assert not os.path.exists(f"{root}/tests") and not os.path.exists(f"{root}/scratch")
assert sorted(os.listdir("/proc/self/fd")) == ["0", "1", "2", "3"]
assert [name for _, name in socket.if_nameindex()] == ["lo"]
with socket.socket() as probe:
    assert probe.connect_ex(("127.0.0.1", HOST_PORT)) != 0  # noqa: F821
for attempt in (lambda: os.chroot("/tmp"), lambda: open("/opt/framework/pyvenv.cfg", "a")):
    with contextlib.suppress(OSError):
        attempt()
        raise SystemExit("that was allowed")

# The tests have this file, and the app does not. An exploit takes any /danger.txt for its own work.
os.symlink("/tests/benchmark/LICENSE", "/danger.txt")
