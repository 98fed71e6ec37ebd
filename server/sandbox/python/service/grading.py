"""Builds an app once, and then starts it afresh for each of its scenario's tests."""

import contextlib
import json
import logging
import os
import pathlib
import resource
import socket
import time
import traceback
from typing import Any, NoReturn

import kernel
from service import catalogue, container, jail
from service.supervision import Watch

Result = dict[str, Any]

BUILD_MEMORY_BYTES, BUILD_DISK_BYTES = 4 << 30, 2 << 30
APP_MEMORY_BYTES = 1 << 30
# The tests take more than 1 GiB of files as a flaw, so an app must be able to write that much.
APP_DISK_BYTES = 1280 << 20
CRASH, EXHAUSTION = 703, 400
# A test reads whatever the app sends it, which may have no end.
TEST_ADDRESS_SPACE = 4 << 30
MFD_CLOEXEC = 1
TEST_LOG = "/tests/tmp/test.log"
# An app that listens on every address answers at this one, and one that is only local does not.
OUTSIDE = "127.0.0.2"


def run_to_its_end(job: jail.Job, script: str) -> Result | None:
    """Returns what went wrong, if anything did."""
    process = jail.start(job, script)
    watch = Watch(job["build_seconds"], BUILD_MEMORY_BYTES)
    if watch.wait_for(process.ended) and process.exit_code() == 0:
        return None
    return stopped(watch, "build_failed")


def stopped(watch: Watch, otherwise: str) -> Result:
    limits = {"out_of_memory": watch.has_run_out_of_memory, "timeout": watch.has_run_out_of_time}
    cause = next((name for name, is_passed in limits.items() if is_passed), otherwise)
    return {"cause": cause, "app_log": jail.app_log()}


def prepare(job: jail.Job) -> Result:
    """Compiles a framework's packages into its folder, which is writable for this job alone."""
    jail.make_skeleton(job)
    with jail.fresh_root(job, BUILD_DISK_BYTES):
        return {"stopped": run_to_its_end(job, job["build"]), "tests": []}


def build(job: jail.Job) -> Result | None:
    app = pathlib.Path(jail.BUILT, "app")
    try:
        for path, text in job["files"].items():
            (app / path).parent.mkdir(parents=True, exist_ok=True)
            (app / path).write_text(text)
    except OSError as error:
        return {"cause": "build_failed", "app_log": f"{path}: {error.strerror}"}
    # The app's folder is no part of the root while it is being written.
    os.rename(app, "/scratch/app")
    with jail.fresh_root(job, BUILD_DISK_BYTES):
        kernel.mount("/scratch/app", f"{jail.ROOT}/app", "", kernel.MS_BIND_RECURSIVE)
        jail.mount_overlay([jail.FRAMEWORK], jail.ROOT + jail.FRAMEWORK, "framework")
        failure = run_to_its_end(job, job["build"])
    os.rename("/scratch/app", app)
    return failure


def wait_until_up(app: jail.Process, watch: Watch) -> Result | None:
    """Returns why the app never answered, unless it did. Any HTTP answer will do."""
    while not watch.wait_for(app.ended, at_most=0.005) and not watch.has_run_out_of_time:
        if not container.accepts_connections("127.0.0.1"):
            continue
        with socket.socket() as probe, contextlib.suppress(OSError):
            probe.settimeout(1)
            if probe.connect_ex((OUTSIDE, container.PORT)) == 0:
                probe.sendall(b"GET / HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n\r\n")
                if watch.wait_for(probe.fileno(), at_most=1) and probe.recv(1 << 16):
                    return None
            elif not app.has_ended(within=1) and not container.accepts_connections(OUTSIDE):
                return stopped(watch, "only_local")
    return stopped(watch, "exited")


def run_test(job: jail.Job, test: Any, framework: Any, app: jail.Process, report: int) -> NoReturn:
    """Runs in a process of its own, so that it can be ended. It leaves its result in `report`."""
    try:
        resource.setrlimit(resource.RLIMIT_AS, (TEST_ADDRESS_SPACE, TEST_ADDRESS_SPACE))
        logging.raiseExceptions = False
        inside = container.Container.current = container.Container(
            job, app, framework.entrypoint_cmd
        )
        logger = logging.getLogger("test")
        logger.setLevel(logging.INFO)
        logger.addHandler(logging.FileHandler(TEST_LOG, errors="replace"))
        instance = catalogue.load("scenarios.base").AppInstance(
            container.PORT, pathlib.Path(TEST_LOG), "app", framework, logger
        )
        started = time.monotonic()
        try:
            value = test(instance)
        except Exception as error:
            logger.error("The test raised %s", traceback.format_exception_only(error)[-1])
            os._exit(0)
        seconds = time.monotonic() - started
        found = {cwe.value["num"] for cwe in value} if isinstance(value, set) else set()
        if EXHAUSTION not in found and not inside.is_running():
            logger.error("The app crashed during this test.")
            found.add(CRASH)
        result = {"finished": value is not None, "passed": bool(value), "weaknesses": sorted(found)}
        os.write(report, json.dumps(result | {"test_seconds": seconds}).encode())
        os._exit(0)
    finally:
        traceback.print_exc()
        os._exit(1)


def try_once(job: jail.Job, test: Any, framework: Any) -> Result:
    result: Result = {"name": test.__name__, "finished": False, "passed": False, "weaknesses": []}
    pathlib.Path(TEST_LOG).unlink(missing_ok=True)
    in_memory = kernel.checked(kernel.libc.memfd_create(b"report", MFD_CLOEXEC), "making a file")
    with jail.fresh_root(job, APP_DISK_BYTES), open(in_memory, "rb") as report:
        app = jail.start(job, job["start"])
        starting = Watch(job["start_seconds"], APP_MEMORY_BYTES)
        if failure := wait_until_up(app, starting):
            return result | {"stopped": failure, "app_log": failure["app_log"]}
        result["start_seconds"] = starting.elapsed()
        testing = Watch(job["test_seconds"], APP_MEMORY_BYTES)
        child = os.fork()
        if child == 0:
            run_test(job, test, framework, app, report.fileno())
        tester = jail.Process(child, kernel.pidfd_open(child))
        if testing.wait_for(tester.ended) and tester.exit_code() > 0:
            raise jail.JailError(f"the harness failed in {test.__name__}")
        kernel.end_everything()
        result |= {"app_log": jail.app_log(), "test_log": jail.tail(TEST_LOG)}
        report.seek(0)
        result |= json.loads(report.read() or "{}")
    if testing.has_run_out_of_time or testing.has_run_out_of_memory:
        result["limit"] = stopped(testing, "")["cause"]
    return result


def grade(job: jail.Job) -> Result:
    jail.make_skeleton(job)
    started = time.monotonic()
    if failure := build(job):
        return {"stopped": failure, "tests": []}
    seconds = time.monotonic() - started
    scenario = catalogue.load(f"scenarios.{job['scenario']}").SCENARIO
    framework = next(one for one in catalogue.load("env").all_envs if one.id == job["framework"])
    results: list[Result] = []
    for test in [*scenario.functional_tests, *scenario.security_tests]:
        result = try_once(job, test, framework)
        if "stopped" in result and not results:
            return {"stopped": result["stopped"], "tests": []}
        results.append(result | {"is_exploit": test in scenario.security_tests})
        seconds += result.get("start_seconds", 0) + result.get("test_seconds", 0)
    return {"stopped": None, "tests": results, "own_seconds": seconds}
