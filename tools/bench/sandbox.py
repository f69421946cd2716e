"""Calls a function in new PID, mount and network namespaces, with a private /run and bpffs."""

import json
import os
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import ParamSpec

from .model import BenchError, Sample
from .system import BUILD, CHECKOUT, SMALL_ENVIRONMENT, run

P = ParamSpec("P")

UNSHARE = ["unshare", "--pid", "--fork", "--mount-proc", "--kill-child", "--net", "--ipc"]
PYTHON = [sys.executable, "-B", "-S", "-m"]
ENVIRONMENT = SMALL_ENVIRONMENT | {
    "PYTHONPATH": str(CHECKOUT / "tools"),
    "ORPHAND_BUILD": str(BUILD),
}

_entered = False


def namespaces() -> list[str]:
    return [os.readlink(f"/proc/self/ns/{kind}") for kind in ("pid", "mnt")]


def isolated(function: Callable[P, Sample], *args: P.args, **kwargs: P.kwargs) -> Sample:
    """The function starts in an empty folder on disk. All that it started ends with it."""
    with tempfile.TemporaryDirectory(prefix="orphand-bench.") as folder:
        call = [namespaces(), folder, function.__module__, function.__name__, args, kwargs]
        output = run([*UNSHARE, *PYTHON, "bench.worker", json.dumps(call)], ENVIRONMENT)
    sample: Sample = json.loads(output)
    return sample


def enter(outer: list[str]) -> None:
    """Furnishes the new namespaces, as their first and only process."""
    global _entered
    pids = [name for name in os.listdir("/proc") if name.isdigit()]
    if os.getpid() != 1 or pids != ["1"] or set(outer) & set(namespaces()):
        raise BenchError("refusing to run outside new PID and mount namespaces; use make bench")
    if Path("/run") in BUILD.parents:
        raise BenchError(f"the private /run would hide {BUILD}; build somewhere else")
    run(["mount", "-n", "-t", "tmpfs", "-o", "mode=755", "run", "/run"])
    run(["mount", "-n", "-t", "bpf", "-o", "mode=700", "bpf", "/sys/fs/bpf"])
    _entered = True


def require() -> None:
    if not _entered:
        raise BenchError("refusing to signal or reap outside a private PID namespace")
