"""Runs the benchmarks, prints Markdown, and writes bench.json beside the programs."""

import argparse
import json
import os
import re
import sys
import time
from collections.abc import Sequence

from . import (
    accuracy,
    cleaning,
    footprint,
    neighbour,
    overhead,
    peers,
    queries,
    reaction,
    report,
    user_daemon,
    watching,
    wrapper,
)
from .model import BenchError, Case
from .system import BUILD, cpu_ticks


def parse_arguments() -> tuple[argparse.Namespace, list[Case]]:
    parser = argparse.ArgumentParser(prog="bench", description=__doc__)
    parser.add_argument("--only", default="", help="run the cases whose names match this regex")
    parser.add_argument("--repeats", type=int, help="repeats of every case, not each one's own")
    parser.add_argument("--scale", type=float, default=1, help="shrink every size by this factor")
    options = parser.parse_args()
    if options.repeats is not None and options.repeats < 1:
        parser.error("REPEATS must be 1 or more")
    if not 0 < options.scale <= 1:
        parser.error("SCALE must be above 0 and at most 1")
    known = [
        *overhead.cases(options.scale),
        *peers.cases(options.scale, options.repeats),
        *reaction.cases(options.scale),
        *neighbour.cases(options.scale),
        *footprint.cases(options.scale),
        *queries.cases(options.scale),
        *watching.cases(options.scale),
        *user_daemon.cases(options.scale),
        *wrapper.cases(options.scale),
        *cleaning.cases(options.scale),
        *accuracy.cases(),
    ]
    try:
        chosen = [case for case in known if re.search(options.only, case.name)]
    except re.error as error:
        parser.error(f"ONLY is not a regular expression: {error}")
    if not chosen:
        parser.error(f"ONLY matches none of: {' '.join(case.name for case in known)}")
    if os.geteuid() != 0:
        parser.error("namespaces and BPF need root; use make bench")
    return options, chosen


def measure(cases: Sequence[Case], repeats: int | None) -> list[report.Result]:
    """Goes round the cases, so that a slow spell of the machine falls on all of them."""
    results = [report.Result(case) for case in cases]
    for repeat in range(repeats or max(case.repeats for case in cases)):
        for result in results:
            count = repeats or result.case.repeats
            if result.error or repeat >= count:
                continue
            start = time.monotonic()
            try:
                result.samples.append(result.case.run(repeat))
            except BenchError as error:
                result.error = str(error)
            outcome = result.error or f"{time.monotonic() - start:.1f} s"
            print(f"bench: {result.case.name} {repeat + 1}/{count}: {outcome}", file=sys.stderr)
    return results


def main() -> int:
    options, cases = parse_arguments()
    host = report.machine()
    before = cpu_ticks()
    results = measure(cases, options.repeats)
    wanted, stolen = (now - then for now, then in zip(cpu_ticks(), before))
    host["stolen_percent"] = round(100 * stolen / max(1, wanted), 1)
    print(report.markdown(host, results))
    if options.scale != 1:
        print(f"Sizes are scaled by {options.scale}; the targets are meant for the full sizes.")
    document = {
        "schema": 1,
        "machine": host,
        "scale": options.scale,
        "cases": {result.case.name: report.as_json(result) for result in results},
    }
    (BUILD / "bench.json").write_text(json.dumps(document, indent=2) + "\n")
    return int(any(result.error for result in results))


if __name__ == "__main__":
    try:
        sys.exit(main())
    except KeyboardInterrupt:
        sys.exit(130)
