"""Runs first in the sandbox, and loads the harness from standard input, so it needs no files."""

import json
import socket
import sys
from importlib import import_module
from importlib.machinery import ModuleSpec
from types import ModuleType


class SourceImporter:
    """Imports modules from a map of path to source text."""

    def __init__(self, files: dict[str, str]) -> None:
        self.files = files

    def path_of(self, name: str) -> str | None:
        stem = name.replace(".", "/")
        return next((p for p in (f"{stem}/__init__.py", f"{stem}.py") if p in self.files), None)

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        found = self.path_of(name)
        if found is None:
            return None
        package = found.endswith("/__init__.py")
        return ModuleSpec(name, self, origin=found, is_package=package)  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        path = self.path_of(module.__name__) or ""
        exec(compile(self.files[path], path, "exec"), module.__dict__)


control = socket.socket(fileno=0)
setup = json.loads(control.makefile("rb").readline())
sys.meta_path.insert(0, SourceImporter(setup["sources"]))
import_module("harness.zygote").serve(
    control, setup["filters"], setup["packages"], setup["for_projects"]
)
