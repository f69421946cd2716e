"""CPU used by orphand, by forkstat, and by execsnoop with exitsnoop, all in one guest.

The kernel sends forkstat no events in a PID namespace. Outside one, the peers would watch and be
billed for the whole machine. So they get a machine of their own, and orphand joins them there.
"""

import json
import os
import re
import signal
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

from . import sandbox, workloads
from .daemon import orphand
from .model import BenchError, Case, Row, Sample, Target, rotated, scaled
from .system import BUILD, CHECKOUT, PATIENCE_SECONDS, SMALL_ENVIRONMENT, settle

GUEST_SECONDS_PER_REPEAT = 300
WORKLOADS = ("loop", "build")
# Each peer's programs, and the lines by which each shows an exec or an exit.
PEERS = {
    "forkstat": {"forkstat": [r"^\S+ exec ", r"^\S+ exit "]},
    "snoops": {"execsnoop": [r"^\S+ +\d+ +\d+ +0 "], "exitsnoop": [r"^\S+ +\d+ +\d+ +\d+ "]},
}


def watch(pids: Sequence[int], count: int, units: int) -> dict[str, Sample]:
    # The emulator translates each tool's code on first use.
    workloads.loop(10)
    settle(pids)
    return {
        "loop": workloads.meter(pids, lambda: workloads.loop(count)),
        "build": workloads.meter(pids, workloads.prepare_build(units)),
    }


def costs(tool: str, used: dict[str, Sample]) -> Sample:
    parts = ("tool", "bpf", "user", "wall")
    return {f"{name}_{tool}_{part}": used[name][f"{part}_ns"] for name in used for part in parts}


def under_orphand(count: int, units: int) -> Sample:
    with orphand() as daemon:
        used = watch([daemon.pid], count, units)
    workloads.require_tracked(used["loop"], count)
    workloads.require_tracked(used["build"], units * workloads.EXECS_PER_UNIT)
    return costs("orphand", used)


def under_peer(peer: str, count: int, units: int) -> Sample:
    processes = []
    try:
        for program in PEERS[peer]:
            with open(program, "wb") as output:
                processes.append(subprocess.Popen([program], stdout=output, env=SMALL_ENVIRONMENT))
        pids = [process.pid for process in processes]
        settle(pids, seconds=0.5)
        if any(process.poll() is not None for process in processes):
            raise BenchError(f"{' or '.join(PEERS[peer])} did not start")
        used = watch(pids, count, units)
    finally:
        for process in processes:
            process.send_signal(signal.SIGINT)
            process.wait(PATIENCE_SECONDS)

    for program, patterns in PEERS[peer].items():
        report = Path(program).read_text(errors="replace")
        for pattern in patterns:
            seen = len(re.findall(pattern, report, re.MULTILINE))
            workloads.require_seen(program, seen, count + units * workloads.EXECS_PER_UNIT)
        workloads.require_seen(f"in the build, {program}", report.count("cc1plus"), units)
    return costs(peer, used)


def run_in_guest(count: int, units: int, repeats: int) -> None:
    if os.environ.get("ORPHAND_GUEST") != "1":
        raise BenchError("refusing to watch a whole machine outside a guest; use make bench")
    os.chdir(tempfile.mkdtemp())
    workloads.prepare_build(1)()  # Reads the compiler into the page cache.
    samples = []
    for repeat in range(repeats):
        sample: Sample = {}
        for tool in rotated(["orphand", *PEERS], repeat):
            if tool == "orphand":
                sample |= sandbox.isolated(under_orphand, count, units)
            else:
                sample |= under_peer(tool, count, units)
        for name in WORKLOADS:
            cheapest = min(sample[f"{name}_{peer}_tool"] for peer in PEERS)
            sample[f"{name}_ratio"] = sample[f"{name}_orphand_tool"] / cheapest
        samples.append(sample)
    Path(os.environ["GUEST_OUT"], "samples.json").write_text(json.dumps(samples))


def boot(count: int, units: int, repeats: int) -> list[Sample]:
    with tempfile.TemporaryDirectory(prefix="orphand-bench.") as out:
        command = [
            *(CHECKOUT / "tools/guest/run", "--kernel", "6.12", "--share", BUILD, "--out", out),
            *("--timeout", GUEST_SECONDS_PER_REPEAT * repeats, "--", "env"),
            *(f"{name}={value}" for name, value in sandbox.ENVIRONMENT.items()),
            *(*sandbox.PYTHON, "bench.peers", count, units, repeats),
        ]
        if subprocess.run(list(map(str, command)), stdout=sys.stderr, check=False).returncode:
            raise BenchError("the comparison in the guest failed; its output is above")
        samples: list[Sample] = json.loads(Path(out, "samples.json").read_text())
    return samples


def cases(scale: float, chosen_repeats: int | None) -> list[Case]:
    count, units = scaled(100, scale), scaled(2, scale)
    repeats = chosen_repeats or 3
    samples: list[Sample] = []

    def run(repeat: int) -> Sample:
        # One boot serves every repeat; they are interleaved inside it.
        if not samples:
            samples.extend(boot(count, units, repeats))
        return samples[repeat]

    labels = {"loop": f"a loop of {count:,}", "build": f"a parallel C++ build of {units} units"}
    rows = [
        Row(
            f"CPU, BPF and user space, in {labels[name]} (emulated, Linux 6.12)",
            f"{name}_orphand_tool",
            "ns",
            [
                ("forkstat", f"{name}_forkstat_tool", "ns"),
                ("execsnoop with exitsnoop", f"{name}_snoops_tool", "ns"),
            ],
            Target(f"{name}_ratio", 1, "x", strict=True),
        )
        for name in WORKLOADS
    ]
    return [Case("peers", run, rows, repeats)]


if __name__ == "__main__":
    # Through the package, so that the sandbox can find this module by its name.
    from . import peers

    try:
        peers.run_in_guest(*map(int, sys.argv[1:]))
    except BenchError as error:
        sys.exit(str(error))
