"""What `orphand --user` costs at rest, beside a full scan of /proc on a timer."""

import os
import resource
import subprocess
import time
from pathlib import Path

from . import sandbox
from .model import MIB, BenchError, Case, Row, Sample, Target, scaled
from .system import BUILD, SMALL_ENVIRONMENT, cpu_ns, memory_bytes, require_pids, run, wait_for

USER = 1000
AS_USER = ["setpriv", f"--reuid={USER}", f"--regid={USER}", "--clear-groups"]
SECONDS = 20
# proc-janitor reads every process's state and command line, by default every 5 s.
FULL_SCAN = ["ps", "-eo", "pid,ppid,stat,rss,args"]
PEER_INTERVAL_SECONDS = 5
SCANS = 10


def children_cpu_ns() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return (usage.ru_utime + usage.ru_stime) * 1e9


def measure(count: int) -> Sample:
    sandbox.require()
    home = Path("/run/home")
    home.mkdir(mode=0o700)
    os.chown(home, USER, USER)
    program = home / "orphand"  # The checkout may be closed to that user.
    program.write_bytes((BUILD / "orphand").read_bytes())
    program.chmod(0o755)
    environment = SMALL_ENVIRONMENT | {"HOME": str(home), "XDG_RUNTIME_DIR": str(home)}

    def start(*command: str) -> "subprocess.Popen[bytes]":
        quiet = subprocess.DEVNULL
        return subprocess.Popen([*AS_USER, *command], env=environment, stdout=quiet, stderr=quiet)

    # One in five has children, since a launcher's command line is read again at each scan.
    for _ in range(count // 5):
        start("sh", "-c", "for i in 1 2 3 4; do sleep 9999 & done; wait")
    daemon = start(str(program.rename(home / "daemon")), "--user")
    wait_for("orphand --user", (home / "orphand/orphand.sock").exists)
    time.sleep(3)
    before = cpu_ns(daemon.pid)
    time.sleep(SECONDS)
    if daemon.poll() is not None:
        raise BenchError(f"orphand --user died (status {daemon.returncode})")
    sample: Sample = {
        "cpu": (cpu_ns(daemon.pid) - before) / SECONDS,
        "rss": memory_bytes(daemon.pid, "VmRSS"),
        "anonymous": memory_bytes(daemon.pid, "RssAnon"),
    }
    start_ns = children_cpu_ns()
    for _ in range(SCANS):
        run([*AS_USER, *FULL_SCAN])
    scan = (children_cpu_ns() - start_ns) / SCANS
    return sample | {"scan": scan, "peer": scan / PEER_INTERVAL_SECONDS}


def cases(scale: float) -> list[Case]:
    count = scaled(500, scale)

    def repeat(_: int) -> Sample:
        require_pids(count)
        return sandbox.isolated(measure, count)

    rows = [
        Row(
            f"`orphand --user` with {count:,} processes: CPU in each second",
            "cpu",
            "ns",
            [("a full scan every second", "scan", "ns"), ("every 5 s", "peer", "ns")],
            Target("cpu", 3e6, "ns"),
        ),
        Row(
            "… and its own (anonymous) memory",
            "anonymous",
            "bytes",
            [("RSS, with shared libraries", "rss", "bytes")],
            Target("anonymous", 8 * MIB, "bytes"),
        ),
    ]
    return [Case("user", repeat, rows, repeats=3)]
