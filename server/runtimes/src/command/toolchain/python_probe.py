"""Prints Python's version, and then each installed package on a line of its own."""

import platform
import sys
from importlib.metadata import distributions

print("Python", platform.python_version())
folders = [folder for folder in sys.path if folder.endswith("-packages")]
for line in sorted(
    {f"{one.metadata['Name']} {one.version}" for one in distributions(path=folders)}
):
    print(line)
