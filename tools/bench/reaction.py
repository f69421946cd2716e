"""How soon orphans die, beside PR_SET_PDEATHSIG, and how that grows with the tree."""

import os
from pathlib import Path

from .daemon import ask, orphand
from .model import Case, Row, Sample, Target, rotated, scaled
from .sandbox import isolated
from .system import memory_bytes, require_pids, settle, timed, wait_for

GROWTH = 10
RESET_PEAK_RSS = "5"


def under_orphand(shape: str, count: int, trials: int) -> Sample:
    with orphand("--linger", "0s") as daemon:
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


def compare(shape: str, count: int, trials: int, repeat: int) -> Sample:
    require_pids(count)
    sample: Sample = {}
    for contender in rotated([under_orphand, under_pdeathsig], repeat):
        sample |= isolated(contender, shape, count, trials)
    return sample | {"ratio": sample["orphand"] / sample["pdeathsig"]}


def latency_case(name: str, whose: str, count: int, trials: int) -> Case:
    row = Row(
        f"Root's SIGKILL to the death of {whose}, `--linger 0s`",
        "orphand",
        "ns",
        [("PR_SET_PDEATHSIG", "pdeathsig", "ns")],
        Target("ratio", 1.5, "x"),
    )
    return Case(name, lambda repeat: compare("wide", count, trials, repeat), [row])


def scaling_case(shape: str, noun: str, small: int) -> Case:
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
            Target("orphand_growth", GROWTH, "x"),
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
            Target("memory_growth", GROWTH, "x"),
        ),
    ]
    return Case(f"scale-{shape}", run, rows, repeats=9)


def cases(scale: float) -> list[Case]:
    many = scaled(5000, scale)
    return [
        latency_case("latency-one", "its child", 1, scaled(100, scale)),
        latency_case("latency-many", f"{many:,} children", many, 1),
        scaling_case("wide", "children", scaled(2000, scale)),
        scaling_case("deep", "levels", scaled(100, scale)),
    ]
