"""Memory at rest, and the start and `orphanctl list` on a crowded machine."""

from pathlib import Path
from statistics import median

from . import bpf
from .daemon import ask, orphand
from .model import MIB, BenchError, Case, Row, Sample, Target, rotated, scaled
from .sandbox import isolated
from .system import BUILD, memory_bytes, require_pids, settle, timed, wait_for

CAPACITY = 65536
RUNNING = 500
LISTINGS = 3


def written_library_pages(pid: int) -> int:
    """The loader writes addresses into each library's data, and those pages count as anonymous."""
    total, in_library = 0, False
    for line in Path(f"/proc/{pid}/smaps").read_text().splitlines():
        words = line.split()
        if not words[0].endswith(":"):
            in_library = ".so" in Path(words[-1]).suffixes
        elif in_library and words[0] == "Anonymous:":
            total += int(words[1]) * 1024
    return total


def measure_memory() -> Sample:
    timed("tree", "crowd", RUNNING)
    with orphand() as daemon:
        rss = memory_bytes(daemon.pid, "VmRSS")
        anonymous = memory_bytes(daemon.pid, "RssAnon")
        libraries = written_library_pages(daemon.pid)
        maps = bpf.descriptors(daemon.pid, "map_id").values()
        capacity = ask("status")["map"]["capacity"]
    if capacity != CAPACITY:
        raise BenchError(f"the default capacity is {capacity}, not {CAPACITY}")
    return {
        "rss": rss,
        "anonymous": anonymous,
        "own": anonymous - libraries,
        "maps": sum(int(info["memlock"]) for info in maps),
    }


def measure_start(count: int) -> Sample:
    timed("tree", "crowd", count)
    ps = time_listing(["ps", "-ef"], count)
    with orphand() as daemon:
        if daemon.tracked < count:
            raise BenchError(f"orphand's first status tracked {daemon.tracked} of {count}")
        return {"start": daemon.start_ns, "ps": ps, "ratio": daemon.start_ns / ps}


def time_listing(command: list[str], count: int) -> float:
    elapsed = timed("stopwatch", "listing", *command)["wall_ns"]
    lines = Path("listing").read_bytes().count(b"\n")
    if lines < count:
        raise BenchError(f"{command[0]} printed {lines} lines for {count} processes")
    return elapsed


def measure_list(count: int, repeat: int) -> Sample:
    commands = {"list": [str(BUILD / "orphanctl"), "list", "--processes"], "ps": ["ps", "-ef"]}
    times: dict[str, list[float]] = {name: [] for name in commands}
    with orphand() as daemon:
        timed("tree", "crowd", count)
        wait_for(
            f"{count} orphans to be spared",
            lambda: bool(ask("status")["totals"]["spared"] >= count),
        )
        for turn in range(LISTINGS):
            for name in rotated(list(commands), repeat + turn):
                settle([daemon.pid])
                times[name].append(time_listing(commands[name], count))
    sample = {name: median(values) for name, values in times.items()}
    return sample | {"ratio": sample["list"] / sample["ps"]}


def cases(scale: float) -> list[Case]:
    count = scaled(10_000, scale)

    def start(_: int) -> Sample:
        require_pids(count)
        return isolated(measure_start, count)

    def listing(repeat: int) -> Sample:
        require_pids(count)
        return isolated(measure_list, count, repeat)

    memory = [
        Row("Idle RSS, with shared libraries", "rss", "bytes"),
        Row(
            "… of which anonymous",
            "anonymous",
            "bytes",
            target=Target("anonymous", 1.1 * MIB, "bytes"),
        ),
        Row("… of which outside the data of shared libraries", "own", "bytes"),
        Row(f"Kernel memory of the maps with {RUNNING} processes running", "maps", "bytes"),
    ]
    started = Row(
        f"Start to tracking, with {count:,} processes running",
        "start",
        "ns",
        [("`ps -ef`", "ps", "ns")],
        Target("ratio", 0.4, "x"),
    )
    listed = Row(
        f"`orphanctl list` of {count:,} orphans",
        "list",
        "ns",
        [("`ps -ef`", "ps", "ns")],
        Target("ratio", 1, "x"),
    )
    return [
        Case("memory", lambda _: isolated(measure_memory), memory),
        Case("start", start, [started], repeats=3),
        Case("list", listing, [listed], repeats=3),
    ]
