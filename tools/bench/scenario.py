"""Plays one script of tests/scenarios under one tool, in a sandbox, and sees what survives."""

import fcntl
import json
import os
import re
import resource
import signal
import socket
import struct
import subprocess
import time
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import dataclass
from pathlib import Path

from . import sandbox
from .daemon import LOG, ask, orphand
from .model import BenchError, Sample
from .system import BUILD, CHECKOUT, SMALL_ENVIRONMENT, fields, run, wait_for

SCRIPTS = CHECKOUT / "tests/scenarios"
WORK = Path("/run/work")
LOGS = BUILD / "accuracy"
POLICIES = {"release": "standard", "standard": "standard", "thorough": "thorough"}
WRAPPERS = {"tini": "tini -s -g --", "dumb-init": "dumb-init --"}
WINDOW_SECONDS = 35  # Longer than a job, and than linger, wind_down and grace together.
SCAN_SECONDS = 0.1
CLEAN_SECONDS = 15  # After `wind_down`, and in the middle of a job.
VERIFY_SECONDS = 90
SIOCSIFFLAGS, IFF_UP = 0x8914, 1


@dataclass(frozen=True)
class Scenario:
    """`labels` holds the script's `# Name: value` lines, with the names in lower case."""

    name: str
    labels: dict[str, str]

    @property
    def is_leak(self) -> bool:
        return self.labels["kind"] == "leak"


def load(name: str) -> Scenario:
    labels = re.findall(r"^# (\w+): (\S+)$", (SCRIPTS / f"{name}.sh").read_text(), re.MULTILINE)
    return Scenario(name, {key.lower(): value for key, value in labels})


def load_all() -> list[Scenario]:
    return [load(path.stem) for path in sorted(SCRIPTS.glob("*.sh"))]


def status_of(pid: int) -> dict[str, str]:
    try:
        return fields(Path(f"/proc/{pid}/status"))
    except (FileNotFoundError, ProcessLookupError):
        return {}


def alive(pid: int) -> bool:
    return status_of(pid).get("State", "Z")[0] not in "ZX"


def kill_reparented() -> None:
    sandbox.require()
    for pid in map(int, filter(str.isdigit, os.listdir("/proc"))):
        if pid != os.getpid() and status_of(pid).get("PPid") == "1":
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)


def furnish(build: str) -> None:
    """Real programs write to /tmp and /dev/shm, and hiding /tmp could hide what we need."""
    sandbox.require()
    with socket.socket() as handle:
        fcntl.ioctl(handle, SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", IFF_UP))
    os.umask(0o022)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    LOGS.mkdir(exist_ok=True)
    Path.cwd().chmod(0o777)
    needed = {
        "work": Path.cwd(),  # On disk, where real jobs write.
        "scenarios": SCRIPTS,
        "progs": BUILD / "tests/progs",
        "build": Path(build),
        "logs": LOGS,
    }
    for name, source in needed.items():
        run(["mount", "-n", "--mkdir", "--bind", source, f"/run/{name}"])
    for folder in ("/tmp", "/dev/shm", "/run/daemon"):
        run(["mount", "-n", "--mkdir", "-t", "tmpfs", "private", folder])
    os.chdir("/run/daemon")


def start(command: list[str], tool: str) -> "subprocess.Popen[bytes]":
    environment = SMALL_ENVIRONMENT | {
        "PATH": f"/run/progs:{SMALL_ENVIRONMENT['PATH']}",
        "HOME": str(WORK),
        "TERM": "xterm",
        "SCENARIO_WRAPPER": WRAPPERS.get(tool, ""),
    }
    with open("scenario.log", "ab") as log:
        return subprocess.Popen(
            command,
            cwd=WORK,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            start_new_session=True,  # As a terminal's is, or all would seem to be init's own.
        )


def play(script: str, tool: str) -> list[int]:
    """Returns the pids of its subjects, once the root has ended."""
    # The shell stays, or the scanner would be blamed for the bystanders that it started.
    shell = start(["sh", "-c", '. "$0"; : > played; sleep 900', script], tool)
    with suppress(BenchError):
        wait_for(script, lambda: (WORK / "played").exists() or shell.poll() is not None)
    if not (WORK / "played").exists():
        raise BenchError(f"it could not be played: {Path('scenario.log').read_text()[-1000:]}")
    return [int(line.split()[0]) for line in (WORK / "subjects").read_text().splitlines()]


def watch(pids: list[int], tool: str) -> float:
    """Gives the seconds until all had ended, or until the window did."""
    began = time.monotonic()
    while any(map(alive, pids)) and time.monotonic() - began < WINDOW_SECONDS:
        if tool == "scanner":
            kill_reparented()
        time.sleep(SCAN_SECONDS)
    return time.monotonic() - began


def ask_clean(pids: list[int]) -> Sample:
    """Which of its two groups `orphanctl clean` shows them in. It signals nothing."""
    time.sleep(CLEAN_SECONDS)
    reply = json.loads(run(["/run/build/orphanctl", "clean", "--dry-run", "--json"]))
    first, second = ({entry["pid"] for entry in reply[group]} for group in ("orphans", "forgotten"))
    living = set(filter(alive, pids))
    return {
        "ended": bool(living & first),
        "forgotten": bool(living & second),
        "waiting": False,
        "seconds": CLEAN_SECONDS,
    }


def start_tool(tool: str) -> AbstractContextManager[object]:
    if tool == "user":
        # It ends with the sandbox.
        environment = SMALL_ENVIRONMENT | {"HOME": "/run/daemon", "XDG_RUNTIME_DIR": "/run/daemon"}
        Path("/run/daemon").chmod(0o700)
        with LOG.open("wb") as log:
            subprocess.Popen(["/run/build/orphand", "--user"], env=environment, stdout=log, stderr=log)
        wait_for("orphand --user", Path("/run/daemon/orphand/orphand.sock").exists)
    if tool not in POLICIES:
        return nullcontext()
    return orphand("--policy", POLICIES[tool], build=Path("/run/build"))


def verifies(script: str, tool: str) -> bool:
    try:
        return start([script, "verify"], tool).wait(VERIFY_SECONDS) == 0
    except subprocess.TimeoutExpired:
        return False


def replay(name: str, tool: str, build: str) -> Sample:
    """`ended` is 1 for a leak that is gone, and for a wanted process that came to harm.

    `waiting` is 1 if orphand had not yet decided when the window closed.
    """
    scenario = load(name)
    furnish(build)
    script = f"/run/scenarios/{name}.sh"
    policy = POLICIES.get(tool)
    with start_tool(tool):
        pids = play(script, tool)
        if tool == "clean":
            return ask_clean(pids)
        seconds = watch(pids, tool)
        listed = ask("list")["orphans"] if policy else []
        waiting = any(entry["pid"] in pids and entry["state"] == "pending" for entry in listed)
        if scenario.is_leak:
            ended = not any(map(alive, pids))
        elif scenario.labels["kind"] == "job":
            ended, waiting = not verifies(script, tool), False
        else:
            ended = not (all(map(alive, pids)) and verifies(script, tool))
    logs = [log.read_text(errors="replace") for log in (Path("scenario.log"), LOG) if log.exists()]
    Path(f"/run/logs/{name}.{tool}.log").write_text("\n".join([*logs, json.dumps(listed, indent=1)]))
    return {"ended": ended, "waiting": waiting, "seconds": seconds}
