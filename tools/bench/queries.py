"""What a request about one process, or about the newest records, costs as the machine fills."""

import subprocess
from statistics import median

from .daemon import ask, orphand
from .model import Case, Row, Sample, Target, rotated, scaled
from .sandbox import isolated
from .system import BUILD, require_pids, run, settle, timed, wait_for

TRIALS = 15
GROWTH = 100


def time_request(*words: object) -> float:
    command = [BUILD / "orphanctl", *words]
    return median(timed("stopwatch", "reply", *command)["wall_ns"] for _ in range(TRIALS))


def among_processes(count: int) -> Sample:
    timed("tree", "crowd", count)
    with orphand():
        pid = subprocess.Popen(["sleep", "600"]).pid
        return {"why": time_request("why", pid), "keep": time_request("keep", pid)}


def among_sessions(count: int) -> Sample:
    with orphand("--linger", "0s") as daemon:
        run([BUILD / "bench/strays", count, "failures"])
        wait_for("every leak to be recorded", lambda: bool(ask("status")["totals"]["reaped"] >= count))
        settle([daemon.pid])
        pid = subprocess.Popen(["sleep", "600"]).pid
        return {"history": time_request("history", "--limit", 1000), "why": time_request("why", pid)}


def growth_case(name: str, noun: str, large: int, labels: dict[str, str], repeats: int) -> Case:
    small = max(1, large // GROWTH)
    measure = among_processes if name == "requests" else among_sessions

    def compare(repeat: int) -> Sample:
        sample: Sample = {}
        for size, count in rotated([("small", small), ("large", large)], repeat):
            require_pids(count if measure is among_processes else 0)
            sample |= {f"{size}_{key}": value for key, value in isolated(measure, count).items()}
        return sample | {key: sample[f"large_{key}"] / sample[f"small_{key}"] for key in labels}

    rows = [
        Row(
            f"{label} with {large:,} {noun}",
            f"large_{key}",
            "ns",
            [(f"with {small:,}", f"small_{key}", "ns")],
            Target(key, 1.5, "x"),
        )
        for key, label in labels.items()
    ]
    return Case(name, compare, rows, repeats)


def cases(scale: float) -> list[Case]:
    of_one = {"why": "`why PID`", "keep": "`keep PID`"}
    of_records = {"history": "The newest 1,000 of `history`", "why": "`why` of a live pid"}
    return [
        growth_case("requests", "processes", scaled(10_000, scale), of_one, 3),
        growth_case("history", "stored sessions", scaled(100_000, scale), of_records, 1),
    ]
