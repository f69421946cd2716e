"""How long `orphanctl clean` and `run` take with many processes, with the daemon and without."""

import json
import os
import shutil
import signal
import subprocess
import time
from datetime import datetime
from pathlib import Path

from . import daemon, sandbox
from .model import BenchError, Case, Row, Sample, Target, scaled
from .system import BUILD, SMALL_ENVIRONMENT, require_pids, run, timed

WATCHING_NS = 1e9
ORDINARY_UID = 1000
WITHOUT = [("without", "alone", "ns")]
SAME_AS_WITHOUT = Target("ratio", 1.1, "x")


def leave(count: int) -> int:
    return leave_by([BUILD / "bench/strays", count, "wide"])


def leave_by(command: list[object], uid: int = 0) -> int:
    """Returns the other end of the stdout of what the command leaves."""
    reader, writer = os.pipe()
    os.fchown(writer, uid, uid)  # Or that user could not see that it is dead.
    subprocess.run(
        [str(word) for word in command],
        env=SMALL_ENVIRONMENT,
        stdin=subprocess.DEVNULL,
        stdout=writer,
        stderr=subprocess.DEVNULL,
        preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_DFL),
        check=True,
    )
    os.close(writer)
    return reader


def clean(flag: str, expected: int) -> int:
    sandbox.require()
    start = time.monotonic_ns()
    found = json.loads(run([BUILD / "orphanctl", "clean", "--json", flag]))["orphans"]
    elapsed = time.monotonic_ns() - start
    if len(found) != expected:
        raise BenchError(f"clean {flag} found {len(found)} of {expected} leaks")
    return elapsed


def measure(count: int, leaks: int) -> Sample:
    require_pids(count + leaks)
    # The worst case: each is adopted and has a pipe for stdout, so each has to be probed.
    leave(count - leaks)
    os.close(leave(leaks))
    sample: Sample = {"ps": timed("stopwatch", "listing", "ps", "-ef")["wall_ns"]}
    sample["search"] = clean("--dry-run", leaks) - WATCHING_NS
    sample["alone"] = clean("--yes", leaks)
    with daemon.orphand():
        os.close(leave(leaks))
        sample["daemon"] = clean("--yes", leaks)
    return sample | {
        "search_ratio": sample["search"] / sample["ps"],
        "ratio": sample["daemon"] / sample["alone"],
    }


def as_user(uid: int, *command: object) -> list[object]:
    return ["setpriv", "--reuid", uid, "--regid", uid, "--clear-groups", *command]


def time_door(door: str, shape: str, count: int, uid: int) -> int:
    """How long `run` or `clean` takes to end that many leftovers, without the time to fork them."""
    strays = ["./strays", count, shape]
    command = ["run", "--wait", "--report", "-", "--", *strays]
    if door == "clean":
        os.close(leave_by(as_user(uid, *strays), uid))
        command = ["clean", "--json", "--yes"]
    start = time.time()
    output = run(as_user(uid, "./orphanctl", *command))
    end = time.time()
    found = json.loads(output)["orphans"]
    if len(found) != count:
        raise BenchError(f"{door} found {len(found)} of {count} leftovers")
    if door == "run":
        start = datetime.fromisoformat(found[0]["root"]["ended_at"]).timestamp()
    return round((end - start) * 1e9)


def measure_door(door: str, shape: str, count: int, uid: int) -> Sample:
    sandbox.require()
    # An ordinary user may not be able to reach the build.
    Path.cwd().chmod(0o755)
    for program in (BUILD / "orphanctl", BUILD / "bench/strays"):
        shutil.copy(program, ".")
    sample: Sample = {"alone": time_door(door, shape, count, uid)}
    with daemon.orphand():
        sample["daemon"] = time_door(door, shape, count, uid)
    return sample | {"ratio": sample["daemon"] / sample["alone"]}


def door_case(door: str, shape: str, count: int, uid: int) -> Case:
    what = f"{count:,} leftovers" if shape == "wide" else f"a chain of {count:,}"
    who = "root" if uid == 0 else "user"
    row = Row(
        f"`{door}` with {what} and the daemon, as {who}", "daemon", "ns", WITHOUT, SAME_AS_WITHOUT
    )
    return Case(
        f"{door}-{shape}-{who}",
        lambda _: sandbox.isolated(measure_door, door, shape, count, uid),
        [row],
        repeats=3,
    )


def cases(scale: float) -> list[Case]:
    count, leaks = scaled(10_000, scale), scaled(100, scale)
    among = f"{leaks} leaks among {count:,} processes"
    rows = [
        Row(
            f"`clean --dry-run` of {among}, less its second of watching",
            "search",
            "ns",
            [("`ps -ef`", "ps", "ns")],
            Target("search_ratio", 1, "x"),
        ),
        Row(f"`clean --yes` of {among}, with the daemon", "daemon", "ns", WITHOUT, SAME_AS_WITHOUT),
    ]
    return [
        Case("clean", lambda _: sandbox.isolated(measure, count, leaks), rows, repeats=3),
        *(
            door_case(door, shape, scaled(size, scale), uid)
            for door in ("run", "clean")
            for shape, size in (("wide", 2500), ("deep", 500))
            for uid in (0, ORDINARY_UID)
        ),
    ]
