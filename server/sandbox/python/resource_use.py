"""Measures what a sandbox's processes use. Each launcher is run with this text before its own."""

import contextlib
import os


def tasks_and_memory(max_tasks: int, max_bytes: int) -> tuple[int, int]:
    """Counts every process but the first, with its threads. It stops once a limit is passed."""
    processes = [name for name in os.listdir("/proc") if name.isdigit() and name != "1"]
    tasks, memory = len(processes), 0
    for process in processes:
        if tasks >= max_tasks or memory > max_bytes:
            break
        with contextlib.suppress(OSError), open(f"/proc/{process}/status", "rb") as status:
            for line in status:
                if line.startswith((b"RssAnon:", b"RssShmem:", b"VmSwap:")):
                    memory += int(line.split()[1]) << 10
                elif line.startswith(b"Threads:"):
                    tasks += int(line.split()[1]) - 1
    return tasks, memory
