"""The two workloads that tools watch, and the meter of what watching costs."""

import os
import shutil
from collections.abc import Callable, Sequence
from pathlib import Path

from . import bpf
from .model import BenchError, Sample
from .system import SMALL_ENVIRONMENT, cpu_ns, settle, timed

LARGE_ENVIRONMENT_BYTES = 4096
VARIABLE_BYTES = 64
# For each unit make starts g++, which starts cc1plus and as.
EXECS_PER_UNIT = 3
UNIT = """\
#include <cstdio>
template <int N> long sum(long x) { return x * N + sum<N - 1>(x ^ N); }
template <> long sum<0>(long x) { return x; }
void print(long x) { std::printf("%ld\\n", sum<20>(x)); }
"""


def large_environment() -> dict[str, str]:
    """Exactly 4 KiB as the kernel stores it, in variables of an ordinary length."""
    variables = dict(SMALL_ENVIRONMENT)
    left = LARGE_ENVIRONMENT_BYTES - sum(len(f"{k}={v}\0") for k, v in variables.items())
    while left:
        name = f"VARIABLE_{len(variables)}"
        size = VARIABLE_BYTES if left >= 2 * VARIABLE_BYTES else left
        variables[name] = ("/usr/local/share:" * 8)[: size - len(f"{name}=\0")]
        left -= size
    return variables


def loop(count: int, large: bool = False) -> Sample:
    environment = large_environment() if large else SMALL_ENVIRONMENT
    return timed("churn", "loop", count, "/bin/true", environment=environment)


def prepare_build(units: int) -> Callable[[], Sample]:
    folder = Path("project")
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    (folder / "unit.cpp").write_text(UNIT)
    objects = " ".join(f"{number}.o" for number in range(units))
    rules = f".PHONY: all\nall: {objects}\n{objects}:\n\tg++ -O1 -c unit.cpp -o $@\n"
    (folder / "Makefile").write_text(rules)
    jobs = max(2, os.cpu_count() or 1)
    return lambda: timed("stopwatch", "make.log", "make", f"-j{jobs}", "-C", folder)


def meter(pids: Sequence[int], workload: Callable[[], Sample]) -> Sample:
    """Adds to the workload's figures what these processes and their BPF programs spent on it."""
    with bpf.statistics():
        before = [bpf.programs(pid) for pid in pids]
        user_before = sum(map(cpu_ns, pids))
        figures = workload()
        settle(pids)
        figures["user_ns"] = sum(map(cpu_ns, pids)) - user_before
        after = [bpf.programs(pid) for pid in pids]
    figures["bpf_ns"] = 0
    for earlier, later in zip(before, after):
        for name, total in later.items():
            used = total - earlier[name]
            figures["bpf_ns"] += used.ns
            figures[f"{name}_ns"] = used.ns
            figures[f"{name}_runs"] = used.runs
    figures["tool_ns"] = figures["user_ns"] + figures["bpf_ns"]
    return figures


def require_seen(who: str, seen: float, expected: int) -> None:
    """A tool that missed the events would look cheap. A few may be lost under load."""
    if seen < 0.95 * expected:
        raise BenchError(f"{who} saw {seen:.0f} of {expected} events")


def require_tracked(figures: Sample, processes: int) -> None:
    for hook in ("fork", "exec", "exit"):
        require_seen(f"orphand_{hook}", figures.get(f"orphand_{hook}_runs", 0), processes)
