"""What it costs to watch orphans that are idle and have long to wait."""

import os
import socket
import time

from . import bpf
from .daemon import ask, orphand
from .model import BenchError, Case, Row, Sample, Target, scaled
from .sandbox import isolated
from .system import cpu_ns, memory_bytes, require_pids, settle, timed, wait_for

# A little more than the daemon's interval for each watched orphan, so that each is looked at once.
SECONDS_FOR_EACH = 0.041
LEAST_SECONDS = 11
CALLS = 2_000_000


def leave_orphan(output: int) -> None:
    """A root of its own fails, and leaves a sleeper that has this file or socket open."""
    root = os.fork()
    if root == 0:
        actions = [(os.POSIX_SPAWN_DUP2, output, 9), (os.POSIX_SPAWN_OPEN, 1, "/dev/null", 1, 0)]
        environment: dict[str, str] = {}
        os.posix_spawn("/bin/sleep", ["sleep", "3000"], environment, file_actions=actions)
        os._exit(1)
    os.waitpid(root, 0)


def measure(count: int) -> Sample:
    with orphand() as daemon, open("output", "wb") as output:
        for _ in range(count):
            leave_orphan(output.fileno())
        # Those that came first were given shorter intervals, while few were watched.
        window = max(LEAST_SECONDS, count * SECONDS_FOR_EACH)
        time.sleep(window / 4)
        settle([daemon.pid])
        before = cpu_ns(daemon.pid)
        time.sleep(window)
        used = cpu_ns(daemon.pid) - before
        rss = memory_bytes(daemon.pid, "VmRSS")
        watched = ask("status")["open_sessions"]
    if watched != count:
        raise BenchError(f"orphand was watching {watched} of {count} at the end")
    return {"share": 100 * used / (window * 1e9), "rss": rss}


def measure_system_call() -> Sample:
    """While a listener is watched, a BPF program looks at the result of every system call."""
    with orphand("--wind-down", "1h") as daemon, socket.create_server(("", 0)) as listener:
        alone = timed("churn", "calls", CALLS)["cpu_ns"] / CALLS
        leave_orphan(listener.fileno())
        with bpf.statistics():
            wait_for("the hook", lambda: bpf.programs(daemon.pid)["orphand_bind"].runs > 0)
        hooked = timed("churn", "calls", CALLS)["cpu_ns"] / CALLS
    return {"alone": alone, "hooked": hooked}


def cases(scale: float) -> list[Case]:
    count = scaled(10_000, scale)

    def run(_: int) -> Sample:
        require_pids(count)
        return isolated(measure, count)

    rows = [
        Row(
            f"Share of a core to watch {count:,} orphans, each of another root",
            "share",
            "%",
            target=Target("share", 1, "%", strict=True),
        ),
        Row("… and the daemon's RSS meanwhile", "rss", "bytes"),
    ]
    call = Row(
        "A system call that does nothing, while a listener is watched",
        "hooked",
        "ns",
        [("at other times", "alone", "ns")],
    )
    return [
        Case("watching", run, rows, repeats=1),
        Case("listener", lambda _: isolated(measure_system_call), [call]),
    ]
