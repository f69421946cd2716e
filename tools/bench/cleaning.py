"""How long `orphanctl clean` takes among many processes."""

import json
import os
import signal
import subprocess
import time

from . import daemon, sandbox
from .model import BenchError, Case, Row, Sample, Target, scaled
from .system import BUILD, SMALL_ENVIRONMENT, require_pids, run


def leave(count: int) -> int:
    """Returns the other end of their stdout."""
    reader, writer = os.pipe()
    command = [str(BUILD / "bench/strays"), str(count)]
    subprocess.run(
        command,
        env=SMALL_ENVIRONMENT,
        stdin=subprocess.DEVNULL,
        stdout=writer,
        stderr=subprocess.DEVNULL,
        preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_DFL),
        check=True,
    )
    os.close(writer)
    return reader


def clean(flag: str, expected: int) -> int:
    sandbox.require()
    start = time.monotonic_ns()
    found = json.loads(run([BUILD / "orphanctl", "clean", "--json", flag]))["orphans"]
    elapsed = time.monotonic_ns() - start
    if len(found) != expected:
        raise BenchError(f"clean {flag} found {len(found)} of {expected} leaks")
    return elapsed


def measure(count: int, leaks: int) -> Sample:
    require_pids(count + leaks)
    # The worst case: each is adopted and has a pipe for stdout, so each has to be probed.
    leave(count - leaks)
    sample: Sample = {"nothing": clean("--dry-run", 0)}
    os.close(leave(leaks))
    sample["alone"] = clean("--dry-run", leaks)
    sample["reap_alone"] = clean("--yes", leaks)
    os.close(leave(leaks))
    with daemon.orphand():
        sample["daemon"] = clean("--dry-run", leaks)
        sample["reap_daemon"] = clean("--yes", leaks)
    return sample


def cases(scale: float) -> list[Case]:
    count, leaks = scaled(10_000, scale), scaled(100, scale)
    rows = [Row(f"`clean` among {count:,} processes, no leak", "nothing", "ns")] + [
        Row(
            f"`clean --dry-run` among {count:,} processes, {leaks} leaks, {label}",
            key,
            "ns",
            [("with `--yes`", f"reap_{key}", "ns")],
            Target(key, 2e9, "ns"),
        )
        for key, label in (("alone", "no daemon"), ("daemon", "with the daemon"))
    ]
    return [Case("clean", lambda _: sandbox.isolated(measure, count, leaks), rows, repeats=3)]
