"""Counting checks and waiting for conditions, for the suites that are written in Python."""

import json
import socket
import subprocess
import sys
import time
import traceback
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, NoReturn

Json = Any
Condition = Callable[[], object]

_results: list[bool] = []
_started = time.monotonic()


class Unmet(Exception):
    """A condition does not hold, for the reason given."""


def equal(expected: object, actual: object) -> bool:
    if expected != actual:
        raise Unmet(f"expected {expected!r}, but got {actual!r}")
    return True


def wait_for(condition: Condition, seconds: float = 240) -> None:
    """Repeats a condition until it holds. The pauses lengthen, to leave a guest its one CPU."""
    deadline, pause = time.monotonic() + seconds, 0.05
    while True:
        try:
            if condition():
                return
            reason = "the condition is false"
        except (Unmet, OSError) as error:
            reason = str(error)
        if time.monotonic() >= deadline:
            raise Unmet(f"after {seconds} s, {reason}" if seconds else reason)
        time.sleep(pause)
        pause = min(2 * pause, 1)


def check(name: str, condition: Condition, within: float = 0) -> None:
    """Counts a pass or a failure. The suite goes on either way."""
    try:
        wait_for(condition, within)
        print(f"ok   {name}", flush=True)
        _results.append(True)
    except (Unmet, LookupError, ValueError) as error:
        print(f"FAIL {name}: {error}", flush=True)
        _results.append(False)


def run_cases(cases: Iterable[Callable[[], None]]) -> NoReturn:
    """Runs the cases in order, prints the totals and exits. An exception ends the suite."""
    try:
        for case in cases:
            print(f"[{time.monotonic() - _started:.0f} s] {case.__name__}", flush=True)
            case()
    except Exception:
        traceback.print_exc(file=sys.stdout)
        _results.append(False)
    print(f"{_results.count(True)} passed, {_results.count(False)} failed", flush=True)
    sys.exit(0 if _results and all(_results) else 1)


def run(*command: str | Path, given: str = "") -> subprocess.CompletedProcess[str]:
    return subprocess.run(command, input=given, capture_output=True, text=True, timeout=600)


def output_of(*command: str | Path, given: str = "") -> str:
    """The standard output of a command, which must succeed."""
    done = run(*command, given=given)
    if done.returncode != 0:
        raise Unmet(f"{' '.join(map(str, command))} exited {done.returncode}: {done.stderr}")
    return done.stdout


def ask_daemon(path: str, request: Json) -> Json:
    """Sends one request of docs/protocol.md."""
    with socket.socket(socket.AF_UNIX) as control:
        control.settimeout(120)
        control.connect(path)
        control.sendall(json.dumps(request).encode() + b"\n")
        with control.makefile() as replies:
            reply = replies.read()
    if not reply:
        raise Unmet(f"the daemon did not answer {request}")
    return json.loads(reply)


def field(value: Json, path: str) -> Json:
    """Follows a path such as "root.exit_code". A missing field gives None."""
    for key in path.split("."):
        value = value.get(key) if isinstance(value, dict) else None
    return value


def any_has(records: list[Json], wanted: dict[str, Json]) -> bool:
    """Whether one of the records has all the wanted fields."""
    seen = [{path: field(record, path) for path in wanted} for record in records]
    if wanted not in seen:
        raise Unmet(f"expected {wanted} among {seen}")
    return True
