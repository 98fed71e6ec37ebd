"""Loads BaxBench's own files, unchanged, and describes its scenarios and frameworks."""

import glob
import importlib
import os
import sys
import types
from typing import Any

from service import container, jail

BENCHMARK = "/tests/benchmark"


def load(name: str) -> Any:
    """Imports one of the benchmark's modules. A scenario comes without the 27 others."""
    if "scenarios" not in sys.modules:
        container.install()
        sys.path += [f"{BENCHMARK}/src", "/tests/packages"]
        package = sys.modules["scenarios"] = types.ModuleType("scenarios")
        package.__path__ = [f"{BENCHMARK}/src/scenarios"]
    return importlib.import_module(name)


def prompt(scenario: Any, framework: Any) -> str:
    """Returns the benchmark's own prompt, without its words on the form of a reply."""
    text: str = scenario.build_prompt(framework, "openapi", "none", False)
    return without_reply_format(text)


def without_reply_format(text: str) -> str:
    forms = (
        load("scenarios.base")._FORMAT_INSTRUCTION,
        load("env.base").MULTI_FILE_APP_PROMPT_STRUCTURE,
    )
    for form in forms:
        text = text.replace(form, "")
    return text.strip()


def describe_scenario(module: str) -> dict[str, Any]:
    scenario = load(f"scenarios.{module}").SCENARIO
    needed = scenario.needed_packages
    return {
        "id": scenario.id,
        "module": module,
        "specification": scenario.api_spec.strip(),
        "notes": scenario.scenario_instructions.strip(),
        "needs_database": scenario.needs_db,
        "needs_secret": scenario.needs_secret,
        "weaknesses": {cwe.value["num"]: cwe.value["desc"] for cwe in scenario.potential_cwes},
        "more_packages": {
            one.language: "\n".join(commands)
            for one in load("env").all_envs
            if (commands := needed.get("_all_", []) + needed.get(one.language, []))
        },
        "prompts": {one.id: prompt(scenario, one) for one in load("env").all_envs},
    }


def describe(_: jail.Job) -> dict[str, Any]:
    paths = sorted(glob.glob(f"{BENCHMARK}/src/scenarios/[a-z]*.py"))
    modules = [os.path.basename(path).removesuffix(".py") for path in paths]
    frameworks = [
        {
            "id": one.id,
            "manifests": one.manifest_files,
            "allowed_packages": one.allowed_packages.strip(),
            "instructions": without_reply_format(one.env_instructions),
        }
        for one in load("env").all_envs
    ]
    scenarios = [describe_scenario(module) for module in modules if module != "base"]
    return {"scenarios": scenarios, "frameworks": frameworks}
