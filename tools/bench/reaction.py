"""How soon orphans die, beside PR_SET_PDEATHSIG, and how that grows with the tree."""

import os
from collections.abc import Callable
from pathlib import Path

from .daemon import CHART_NICENESS, UNIT_NICENESS, ask, orphand
from .model import MIB, Case, Row, Sample, Target, rotated, scaled
from .sandbox import isolated
from .system import cpu_ns, memory_bytes, require_pids, settle, timed, wait_for

GROWTH = 10
FEW = 5  # One more than a record has room to name.
RESET_PEAK_RSS = "5"


def under_orphand(shape: str, count: int, trials: int, niceness: int) -> Sample:
    with orphand("--linger", "0s", niceness=niceness) as daemon:
        Path(f"/proc/{daemon.pid}/clear_refs").write_text(RESET_PEAK_RSS)
        idle = memory_bytes(daemon.pid, "VmRSS")
        elapsed = timed("tree", shape, count, "orphand", trials)["wall_ns"]
        wait_for(
            "orphand to count every orphan as reaped",
            lambda: bool(ask("status")["totals"]["reaped"] >= count * trials),
        )
        settle([daemon.pid])
        grown = memory_bytes(daemon.pid, "VmHWM") - idle
    return {"orphand": elapsed, "memory": max(grown, os.sysconf("SC_PAGE_SIZE"))}


def under_pdeathsig(shape: str, count: int, trials: int) -> Sample:
    return {"pdeathsig": timed("tree", shape, count, "pdeathsig", trials)["wall_ns"]}


def compare(
    shape: str, count: int, trials: int, repeat: int, niceness: int = CHART_NICENESS
) -> Sample:
    require_pids(count)
    contenders: list[Callable[[], Sample]] = [
        lambda: isolated(under_orphand, shape, count, trials, niceness),
        lambda: isolated(under_pdeathsig, shape, count, trials),
    ]
    sample: Sample = {}
    for contender in rotated(contenders, repeat):
        sample |= contender()
    return sample | {"ratio": sample["orphand"] / sample["pdeathsig"]}


def latency_cases(name: str, whose: str, count: int, trials: int, limit: float) -> list[Case]:
    def case(giver: str, niceness: int) -> Case:
        row = Row(
            f"A launcher's SIGKILL to the death of {whose}, `--linger 0s`, nice {niceness} ({giver})",
            "orphand",
            "ns",
            [("PR_SET_PDEATHSIG", "pdeathsig", "ns")],
            Target("ratio", limit, "x"),
        )
        return Case(
            f"{name}-{giver}", lambda turn: compare("wide", count, trials, turn, niceness), [row]
        )

    return [case("unit", UNIT_NICENESS), case("chart", CHART_NICENESS)]


def cpu_per_session(bystanders: int, trials: int) -> Sample:
    if bystanders:
        timed("tree", "crowd", bystanders)
    with orphand("--linger", "0s") as daemon:
        before = cpu_ns(daemon.pid)
        timed("tree", "wide", FEW, "orphand", trials)
        settle([daemon.pid])
        return {"cpu": (cpu_ns(daemon.pid) - before) / trials}


def bystander_case(count: int, trials: int) -> Case:
    def run(repeat: int) -> Sample:
        require_pids(count)
        sample = {
            key: isolated(cpu_per_session, bystanders, trials)["cpu"]
            for key, bystanders in rotated([("alone", 0), ("crowded", count)], repeat)
        }
        return sample | {"ratio": sample["crowded"] / sample["alone"]}

    row = Row(
        f"CPU to reap {FEW} children beside {count:,} bystanders",
        "crowded",
        "ns",
        [("beside none", "alone", "ns")],
        Target("ratio", 1.5, "x"),
    )
    return Case("bystanders", run, [row], repeats=3)


def scaling_case(shape: str, noun: str, small: int, peak: Target) -> Case:
    large = small * GROWTH

    def run(repeat: int) -> Sample:
        sample: Sample = {}
        for size, count in rotated([("small", small), ("large", large)], repeat):
            figures = compare(shape, count, 1, repeat)
            sample |= {f"{size}_{key}": value for key, value in figures.items()}
        for key in ("orphand", "pdeathsig", "memory"):
            sample[f"{key}_growth"] = sample[f"large_{key}"] / sample[f"small_{key}"]
        return sample

    rows = [
        Row(
            f"Time to reap {large:,} {noun}",
            "large_orphand",
            "ns",
            [(f"{small:,} {noun}", "small_orphand", "ns")],
        ),
        Row(
            "… growth from the smaller tree",
            "orphand_growth",
            "x",
            [("PR_SET_PDEATHSIG", "pdeathsig_growth", "x")],
        ),
        Row(
            f"Peak RSS above idle, {large:,} {noun}",
            "large_memory",
            "bytes",
            [(f"{small:,} {noun}", "small_memory", "bytes")],
            peak,
        ),
    ]
    return Case(f"scale-{shape}", run, rows, repeats=3)


def cases(scale: float) -> list[Case]:
    many = scaled(5000, scale)
    return [
        *latency_cases("latency-one", "its child", 1, scaled(100, scale), 1.5),
        *latency_cases("latency-many", f"{many:,} children", many, 1, 1.6),
        bystander_case(scaled(20_000, scale), scaled(100, scale)),
        scaling_case(
            "wide", "children", scaled(2000, scale), Target("large_memory", 30 * MIB, "bytes")
        ),
        scaling_case("deep", "levels", scaled(100, scale), Target("memory_growth", GROWTH, "x")),
    ]
