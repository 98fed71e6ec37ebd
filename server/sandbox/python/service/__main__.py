"""Takes one job as a line of JSON on standard input, and answers in JSON on standard output.

This is process 1 of its own namespace. If standard input closes, everything ends.
"""

import json
import os
import signal
import sys

import kernel
from service import catalogue, grading, jail

job = json.loads(sys.stdin.buffer.readline())
os.umask(0o022)
signal.signal(signal.SIGINT, signal.SIG_DFL)
# This interpreter has its libraries by now, and the programs that a test starts have their own.
os.environ.pop("LD_LIBRARY_PATH", None)
if os.getuid() == 0:
    # Bubblewrap covers parts of root's /proc, and the kernel then lets no jail mount its own.
    kernel.mount("proc", "/proc", "proc", kernel.MS_NOSUID_NODEV)
kernel.become_unprivileged(0)
jail.mount_scratch(os.environ["TMPDIR"], 1 << 30)
if job["action"] == "grade":
    # One test writes beside the benchmark's sources.
    kernel.mount(os.environ["TMPDIR"], f"{catalogue.BENCHMARK}/tmp", "", kernel.MS_BIND_RECURSIVE)

# A scenario may print, so the answer gets a descriptor of its own.
with os.fdopen(os.dup(1), "w") as answer:
    os.dup2(2, 1)
    actions = {"describe": catalogue.describe, "prepare": grading.prepare, "grade": grading.grade}
    json.dump(actions[job["action"]](job), answer)
os._exit(0)
