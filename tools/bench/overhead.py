"""What orphand costs while nothing leaks."""

import time

from . import workloads
from .daemon import ask, orphand
from .model import BenchError, Case, Row, Sample, Target, scaled
from .sandbox import isolated
from .system import timed, wakeups

HOOKS = ("fork", "exec", "exit", "signal")
WARM_UP_PROCESSES = 100


def measure_loop(count: int, large: bool) -> Sample:
    with orphand() as daemon:
        workloads.loop(WARM_UP_PROCESSES, large)
        used = workloads.meter([daemon.pid], lambda: workloads.loop(count, large))
    workloads.require_tracked(used, count)
    # Time spent waiting for a busy CPU would make the share look smaller.
    own_ns = min(used["wall_ns"], used["cpu_ns"]) - used["bpf_ns"]
    sample = {
        "share": 100 * used["bpf_ns"] / own_ns,
        "bpf": used["bpf_ns"] / count,
        "user": used["user_ns"] / count,
        "tool": used["tool_ns"] / count,
        "loop": own_ns / count,
        "elapsed": used["wall_ns"] / count,
        "runs": sum(used[f"orphand_{hook}_runs"] for hook in HOOKS) / count,
    }
    for hook in HOOKS:
        sample[hook] = used[f"orphand_{hook}_ns"] / max(1, used[f"orphand_{hook}_runs"])
    return sample


def loop_case(name: str, environment: str, count: int, large: bool, limit: float) -> Case:
    rows = [
        Row(
            f"BPF time per process in a loop of {count:,}, {environment} environment",
            "bpf",
            "ns",
            [("the loop", "loop", "ns")],
            Target("share", limit, "%"),
        ),
        *(Row(f"… one run of `orphand_{hook}`", hook, "ns") for hook in HOOKS),
        Row("… BPF and user space", "tool", "ns", [("elapsed", "elapsed", "ns")]),
        Row("… program runs per process (4 on a quiet machine)", "runs", ""),
    ]
    return Case(name, lambda _: isolated(measure_loop, count, large), rows)


def measure_build(units: int) -> Sample:
    with orphand() as daemon:
        used = workloads.meter([daemon.pid], workloads.prepare_build(units))
    workloads.require_tracked(used, units * workloads.EXECS_PER_UNIT)
    return {key: used[f"{key}_ns"] for key in ("tool", "bpf", "user", "wall")}


def count_wakeups(processes: int, idle_seconds: float) -> Sample:
    with orphand() as daemon:
        start = time.monotonic()
        before = wakeups(daemon.pid)
        if processes:
            timed("churn", "pairs", processes)
        time.sleep(idle_seconds)
        sample = {"wakeups": wakeups(daemon.pid) - before, "seconds": time.monotonic() - start}
        status = ask("status")
    if status["totals"]["reaped"]:
        raise BenchError("orphand reaped something in a workload that leaves nothing")
    return sample | {"lost": sum(status["lost"].values())}


def compare_wakeups(processes: int) -> Sample:
    # The control goes second, to learn its length. A new daemon puts its timer in the same phase.
    busy = isolated(count_wakeups, processes, 0.1)
    idle = isolated(count_wakeups, 0, busy["seconds"])
    return busy | {"idle": idle["wakeups"], "caused": busy["wakeups"] - idle["wakeups"]}


def cases(scale: float) -> list[Case]:
    count, units, processes = (scaled(size, scale) for size in (2000, 40, 100_000))
    build = Row(
        f"CPU, BPF and user space, in a parallel C++ build of {units} units",
        "tool",
        "ns",
        [("the build", "wall", "ns")],
    )
    woken = Row(
        f"Wake-ups over {processes:,} processes that leave nothing, half failing",
        "wakeups",
        "",
        [("idle for as long", "idle", "")],
        Target("caused", 0, "more"),
    )
    return [
        loop_case("bpf-small", "small", count, large=False, limit=0.6),
        loop_case("bpf-4k", "4 KiB", count, large=True, limit=1),
        Case("build", lambda _: isolated(measure_build, units), [build], repeats=3),
        Case(
            "wakeups",
            lambda _: compare_wakeups(processes),
            [woken, Row("… events that the daemon reports lost", "lost", "")],
            repeats=1,
        ),
    ]
