"""Running programs, and reading a process's costs from /proc."""

import json
import os
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from .model import BenchError, Sample

CHECKOUT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("ORPHAND_BUILD", CHECKOUT / "build")).resolve()

# The caller's variables would change both the cost of an exec and the verdicts.
SMALL_ENVIRONMENT = {"PATH": "/usr/bin:/bin:/usr/sbin:/sbin", "HOME": "/", "LANG": "C.UTF-8"}
PATIENCE_SECONDS = 1200  # The longest sample, that of watching, takes about 550.
SPARE_PIDS = 4000


def run(command: Sequence[object], environment: Mapping[str, str] = SMALL_ENVIRONMENT) -> str:
    """The output of a command that must succeed."""
    words = [str(word) for word in command]
    try:
        done = subprocess.run(
            words,
            env=environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=PATIENCE_SECONDS,
            check=False,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise BenchError(f"cannot run {words[0]}: {error}") from error
    if done.returncode != 0:
        raise BenchError(done.stderr.strip() or f"{words[0]} ended with status {done.returncode}")
    return done.stdout


def timed(
    program: str, *words: object, environment: Mapping[str, str] = SMALL_ENVIRONMENT
) -> Sample:
    """The figures that one of progs/ prints."""
    figures: Sample = json.loads(run([BUILD / "bench" / program, *words], environment))
    return figures


def wait_for(what: str, condition: Callable[[], bool], interval: float = 0.05) -> None:
    deadline = time.monotonic() + PATIENCE_SECONDS / 3
    while not condition():
        if time.monotonic() > deadline:
            raise BenchError(f"gave up waiting for {what}")
        time.sleep(interval)


def cpu_ticks() -> tuple[int, int]:
    """How long the CPUs have had work, and for how much of that the hypervisor ran others."""
    with open("/proc/stat", encoding="ascii") as stat:
        user, nice, system, _, _, irq, softirq, stolen = map(int, stat.readline().split()[1:9])
    return user + nice + system + irq + softirq + stolen, stolen


def fields(path: Path) -> dict[str, str]:
    """The `name: value` lines of a file in /proc."""
    pairs = (line.partition(":") for line in path.read_text(errors="replace").splitlines())
    return {name.strip(): value.strip() for name, _, value in pairs}


def memory_bytes(pid: int, field: str) -> int:
    return int(fields(Path(f"/proc/{pid}/status"))[field].split()[0]) * 1024


def cpu_ns(pid: int) -> int:
    """User and system time of all threads, by the clock that clock_getcpuclockid(3) names."""
    return time.clock_gettime_ns(~pid << 3 | 2)


def wakeups(pid: int) -> int:
    """How often any thread has gone back to sleep."""
    threads = Path(f"/proc/{pid}/task").iterdir()
    return sum(int(fields(thread / "status")["voluntary_ctxt_switches"]) for thread in threads)


def settle(pids: Sequence[int], seconds: float = 0.1) -> None:
    """Waits until these processes sleep and have used under 2% of a core for `seconds`."""

    def quiet() -> bool:
        before = sum(map(cpu_ns, pids))
        time.sleep(seconds)
        threads = [thread for pid in pids for thread in Path(f"/proc/{pid}/task").iterdir()]
        asleep = all(fields(thread / "status")["State"][0] in "SZ" for thread in threads)
        return asleep and sum(map(cpu_ns, pids)) - before < seconds * 0.02e9

    wait_for("the tool to go idle", quiet, interval=0)


def require_pids(count: int) -> None:
    """A private namespace still draws on the machine's pids, which others need too."""
    in_use = int(Path("/proc/loadavg").read_text().split()[3].split("/")[1])
    for name in ("pid_max", "threads-max"):
        limit = int(Path("/proc/sys/kernel", name).read_text())
        if in_use + count + SPARE_PIDS > limit:
            raise BenchError(
                f"{count} processes beside {in_use} come too near kernel.{name} = {limit}; "
                "raise it, or lower SCALE"
            )
