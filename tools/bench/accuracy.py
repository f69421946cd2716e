"""Replays tests/scenarios under each tool, and counts leaks reaped and wrongful kills."""

import fcntl
import os
import signal
import socket
import struct
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext, suppress
from pathlib import Path

from . import report, sandbox
from .daemon import ask, orphand
from .model import BenchError, Case, Sample
from .system import BUILD, CHECKOUT, SMALL_ENVIRONMENT, fields, wait_for

SCENARIOS = CHECKOUT / "tests/scenarios"
WORK = Path("/run/work")
WRAPPERS = {"tini": "tini -s -g --", "dumb-init": "dumb-init --"}
TOOLS = {
    "orphand": "orphand",
    "tini": "`tini -s -g`",
    "dumb-init": "`dumb-init`",
    "scanner": "Scanner of PID 1's children",
}
WINDOW_SECONDS = 3
SCAN_SECONDS = 0.1
VERIFY_SECONDS = 30
AT_ONCE = 8  # They mostly wait.
SIOCSIFFLAGS, IFF_UP = 0x8914, 1


def scenario_names() -> list[str]:
    return sorted(path.stem for path in SCENARIOS.glob("*.sh"))


def status_of(pid: str) -> dict[str, str]:
    try:
        return fields(Path("/proc", pid, "status"))
    except (FileNotFoundError, ProcessLookupError):
        return {}


def alive(pid: str) -> bool:
    return status_of(pid).get("State", "Z")[0] not in "ZX"


def kill_reparented() -> None:
    sandbox.require()
    for pid in filter(str.isdigit, os.listdir("/proc")):
        if int(pid) != os.getpid() and status_of(pid).get("PPid") == "1":
            with suppress(ProcessLookupError):
                os.kill(int(pid), signal.SIGKILL)


def start(command: list[str], tool: str) -> "subprocess.Popen[bytes]":
    environment = SMALL_ENVIRONMENT | {
        "PATH": f"{BUILD}/tests/progs:{SMALL_ENVIRONMENT['PATH']}",
        "HOME": str(WORK),
        "TERM": "xterm",
        "SCENARIO_WRAPPER": WRAPPERS.get(tool, ""),
    }
    with open("scenario.log", "ab") as log:
        return subprocess.Popen(
            command, cwd=WORK, env=environment, stdin=subprocess.DEVNULL, stdout=log, stderr=log
        )


def play(script: Path, tool: str) -> None:
    # The shell stays, or the scanner would be blamed for the bystanders that it started.
    shell = start(["sh", "-c", '. "$0"; : > played; sleep 900', str(script)], tool)
    wait_for(script.name, lambda: (WORK / "played").exists() or shell.poll() is not None)
    if shell.poll() is not None:
        raise BenchError(f"{script.name} failed under {tool}: {Path('scenario.log').read_text()}")


def let_act(tool: str) -> None:
    deadline = time.monotonic() + WINDOW_SECONDS
    while time.monotonic() < deadline:
        if tool == "scanner":
            kill_reparented()
        time.sleep(SCAN_SECONDS)
    if tool == "orphand":
        busy = {"pending", "reaping"}
        wait_for("verdicts", lambda: all(o["state"] not in busy for o in ask("list")["orphans"]))


def still_works(script: Path, tool: str) -> bool:
    try:
        return start([str(script), "verify"], tool).wait(VERIFY_SECONDS) == 0
    except subprocess.TimeoutExpired:
        return False


def replay(name: str, tool: str) -> Sample:
    """Gives `reaped` if the scenario has leaks, and `harmed` if it has wanted processes."""
    sandbox.require()
    with socket.socket() as handle:
        fcntl.ioctl(handle, SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", IFF_UP))
    os.umask(0o022)
    WORK.mkdir()
    WORK.chmod(0o777)
    script = SCENARIOS / f"{name}.sh"
    sample: Sample = {}
    with orphand() if tool == "orphand" else nullcontext():
        play(script, tool)
        let_act(tool)
        lives: dict[str, list[bool]] = {"reaped": [], "spared": []}
        for line in (WORK / "outcomes").read_text().splitlines():
            outcome, _, pid, _ = line.split()
            lives[outcome].append(alive(pid))
        if lives["reaped"]:
            sample["reaped"] = int(not any(lives["reaped"]))
        if lives["spared"]:
            sample["harmed"] = int(not (all(lives["spared"]) and still_works(script, tool)))
    return sample


def replay_all(_: int) -> Sample:
    pairs = [(name, tool) for name in scenario_names() for tool in TOOLS]
    with ThreadPoolExecutor(AT_ONCE) as pool:
        samples = list(pool.map(lambda pair: sandbox.isolated(replay, *pair), pairs))
    return {
        f"{tool}/{kind}/{name}": value
        for (name, tool), sample in zip(pairs, samples)
        for kind, value in sample.items()
    }


def markdown(samples: list[Sample]) -> str:
    def tally(tool: str, kind: str) -> str:
        keys = [key for key in samples[0] if key.startswith(f"{tool}/{kind}/")]
        counts = [sum(sample[key] for key in keys) for sample in samples]
        return f"{report.figure(counts, '')} of {len(keys)}"

    def outcome(tool: str, name: str) -> str:
        reaped = [sample.get(f"{tool}/reaped/{name}") for sample in samples]
        harmed = [sample.get(f"{tool}/harmed/{name}") for sample in samples]
        words = []
        if None not in reaped:
            words.append("reaped" if all(reaped) else "**missed**")
        if None not in harmed:
            words.append("**killed**" if any(harmed) else "spared")
        return ", ".join(words)

    rows = [[f"`{name}`", *(outcome(tool, name) for tool in TOOLS)] for name in scenario_names()]
    for label, kind in (("Leaks reaped", "reaped"), ("Wrongful kills", "harmed")):
        rows.append([f"**{label}**", *(tally(tool, kind) for tool in TOOLS)])
    return report.table(["Scenario", *TOOLS.values()], rows) + "\n\nWe chose the cases."


def cases() -> list[Case]:
    return [Case("accuracy", replay_all, [], repeats=1, own_table=markdown)]
