"""Prints the base interpreter's location and version as JSON."""

import json
import os
import sys

description = {
    "executable": os.path.realpath(getattr(sys, "_base_executable", sys.executable)),
    "prefix": os.path.realpath(sys.base_prefix),
    "version": sys.version.split()[0],
    "minor": sys.version_info.minor,
}
print(json.dumps(description))
