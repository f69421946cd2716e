"""orphand under measurement: default policy, history on, and its log in a file."""

import json
import os
import shutil
import socket
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from . import sandbox
from .model import BenchError
from .system import BUILD, PATIENCE_SECONDS, SMALL_ENVIRONMENT, settle, wait_for

SOCKET = "/run/orphand/orphand.sock"
PINS = "/sys/fs/bpf/orphand"
LOG = Path("orphand.log")
LOG_TAIL_BYTES = 2000
# Neither gives the daemon CAP_SYS_NICE, with which it would raise its own priority.
UNIT_NICENESS = -5
CHART_NICENESS = 0


@dataclass(frozen=True)
class Daemon:
    """`start_ns` runs from the spawn to the first status, which counted `tracked` processes."""

    pid: int
    start_ns: int
    tracked: int


def ask(command: str) -> Any:
    with socket.socket(socket.AF_UNIX) as connection:
        connection.settimeout(PATIENCE_SECONDS)
        connection.connect(SOCKET)
        connection.sendall(json.dumps({"command": command}).encode() + b"\n")
        reply = json.loads(connection.makefile("rb").read())
    if "error" in reply:
        raise BenchError(f"orphand refused {command}: {reply['error']}")
    return reply


def await_status(process: "subprocess.Popen[bytes]") -> Any:
    replies = []

    def answers() -> bool:
        if process.poll() is not None:
            raise BenchError(f"orphand did not start (status {process.returncode})")
        try:
            replies.append(ask("status"))
        except (FileNotFoundError, ConnectionRefusedError):
            return False
        return True

    wait_for("orphand to answer", answers, interval=0.002)
    return replies[0]


@contextmanager
def orphand(*flags: str, build: Path = BUILD, niceness: int = CHART_NICENESS) -> Iterator[Daemon]:
    """Yields once the daemon is tracking and idle."""
    sandbox.require()
    config = Path("orphand.toml").resolve()
    config.write_text("dry_run = false\n")
    paths = ["--config", str(config), "--state-dir", str(config.with_name("state"))]
    step = niceness - os.getpriority(os.PRIO_PROCESS, 0)
    priority = ["nice", "-n", str(step), "setpriv", "--bounding-set", "-sys_nice"]
    with LOG.open("wb") as log:
        start = time.monotonic_ns()
        process = subprocess.Popen(
            [*priority, str(build / "orphand"), *paths, *flags],
            env=SMALL_ENVIRONMENT,
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
        )
    try:
        status = await_status(process)
        daemon = Daemon(process.pid, time.monotonic_ns() - start, status["tracked"])
        if status["mode"] != "enforce":
            raise BenchError(f"orphand is in mode {status['mode']}")
        if os.getpriority(os.PRIO_PROCESS, daemon.pid) != niceness:
            raise BenchError(f"orphand does not run at nice {niceness}")
        settle([daemon.pid])
        yield daemon
        if process.poll() is not None:
            raise BenchError(f"orphand died (status {process.returncode})")
    except (BenchError, OSError) as error:
        tail = LOG.read_text(errors="replace")[-LOG_TAIL_BYTES:]
        raise BenchError(f"{error}\nThe daemon's log ends:\n{tail}") from error
    finally:
        process.kill()
        process.wait()
        # Pinned programs would stay attached while the next contender runs.
        shutil.rmtree(PINS, ignore_errors=True)
