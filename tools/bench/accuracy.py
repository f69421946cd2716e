"""Replays tests/scenarios under each tool, and counts the leaks reaped and the wanted harmed."""

import argparse
import os
import re
import sys
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from . import report, sandbox
from .model import BenchError, Case, Sample
from .scenario import LOGS, Scenario, load_all, replay
from .system import BUILD

TOOLS = {
    "none": "No tool",
    "release": "Release",
    "standard": "`standard`",
    "thorough": "`thorough`",
    "clean": "`clean`",
    "user": "`--user`",
    "tini": "`tini -s -g`",
    "dumb-init": "`dumb-init`",
    "scanner": "Scanner of PID 1's children",
}
PEERS = ("standard", "tini", "dumb-init", "scanner")
AT_ONCE = 12  # They mostly wait.
TOTALS: dict[str, Callable[[Scenario], bool]] = {
    "Wanted processes harmed": lambda s: not s.is_leak,
    "Of those, where nobody cancelled the launcher": (
        lambda s: not s.is_leak and s.labels["root"] != "cancelled"
    ),
    "Leaks reaped": lambda s: s.is_leak,
}


def replay_all(
    scenarios: Sequence[Scenario], tools: Sequence[str], release: Path = BUILD, jobs: int = AT_ONCE
) -> Sample:
    """The figures of `replay`, as TOOL/SCENARIO/FIGURE. One that cannot be played has none."""

    def one(tool: str, name: str) -> Sample:
        try:
            build = release if tool == "release" else BUILD
            sample = sandbox.isolated(replay, name, tool, str(build))
        except BenchError as error:
            print(f"accuracy: {name} under {tool}: {error}", file=sys.stderr)
            return {}
        return {f"{tool}/{name}/{figure}": value for figure, value in sample.items()}

    # One tool after another, so that the copies of a costly scenario do not run together.
    with ThreadPoolExecutor(jobs) as pool:
        runs = [pool.submit(one, tool, scenario.name) for tool in tools for scenario in scenarios]
    return {key: value for run in runs for key, value in run.result().items()}


def outcome(sample: Sample, tool: str, scenario: Scenario) -> str:
    prefix = f"{tool}/{scenario.name}/"
    if prefix + "ended" not in sample:
        return "not played"
    if tool == "clean":
        group = "forgotten" if sample[prefix + "forgotten"] else "not listed"
        return "abandoned" if sample[prefix + "ended"] else group
    if sample[prefix + "ended"]:
        return f"reaped, {sample[prefix + 'seconds']:.0f} s" if scenario.is_leak else "**harmed**"
    word = "**missed**" if scenario.is_leak else "unharmed"
    return f"{word}, pending" if sample[prefix + "waiting"] else word


def markdown(sample: Sample, scenarios: Sequence[Scenario], tools: Sequence[str]) -> str:
    def tally(tool: str, counts: Callable[[Scenario], bool]) -> str:
        keys = [f"{tool}/{scenario.name}/ended" for scenario in filter(counts, scenarios)]
        played = [sample[key] for key in keys if key in sample]
        return f"{sum(played):.0f} of {len(played)}"

    def row(scenario: Scenario) -> list[str]:
        name = f"`{scenario.name}`"
        if "report" in scenario.labels:
            name += f" ([report]({scenario.labels['report']}))"
        outcomes = (outcome(sample, tool, scenario) for tool in tools)
        return [name, scenario.labels["kind"], scenario.labels["root"], *outcomes]

    headings = [TOOLS[tool] for tool in tools]
    totals = [[label, *(tally(tool, counts) for tool in tools)] for label, counts in TOTALS.items()]
    rows = map(row, sorted(scenarios, key=lambda s: (s.is_leak, s.labels["kind"])))
    details = report.table(["Scenario", "Kind", "Launcher", *headings], rows)
    return report.table(["", *headings], totals) + "\n\n" + details


def surprises(sample: Sample, scenarios: Sequence[Scenario], tools: Sequence[str]) -> list[str]:
    """Where a result differs from the script's own labels. With no tool, nothing may end."""
    found = []
    for scenario in scenarios:
        expected = scenario.labels | {"none": "spared"}
        for tool in tools:
            ended = sample.get(f"{tool}/{scenario.name}/ended")
            if ended is None or (tool in expected and ended != (expected[tool] == "reaped")):
                found.append(f"{scenario.name} under {tool}: {outcome(sample, tool, scenario)}")
    return found


def cases() -> list[Case]:
    """For `make bench`: the scenarios with small programs, under orphand and other tools."""
    small = [scenario for scenario in load_all() if scenario.labels["runs"] != "accuracy"]
    return [
        Case(
            "accuracy",
            lambda _: replay_all(small, PEERS),
            [],
            repeats=1,
            own_table=lambda samples: markdown(samples[-1], small, PEERS),
        )
    ]


def main() -> int:
    parser = argparse.ArgumentParser(prog="accuracy", description=__doc__)
    parser.add_argument("--only", default="", help="play the scenarios that match this regex")
    parser.add_argument("--tools", nargs="+", choices=TOOLS, default=["standard", "thorough"])
    parser.add_argument("--release", type=Path, help="the folder of an earlier orphand to compare")
    parser.add_argument("--jobs", type=int, default=AT_ONCE, help="how many to play at once")
    options = parser.parse_args()
    try:
        scenarios = [s for s in load_all() if re.search(options.only, s.name)]
    except re.error as error:
        parser.error(f"ONLY is not a regular expression: {error}")
    if not scenarios:
        parser.error("ONLY matches no script in tests/scenarios")
    if "release" in options.tools and not options.release:
        parser.error("the tool `release` needs --release, the folder that holds its orphand")
    if os.geteuid() != 0:
        parser.error("namespaces and BPF need root; use make accuracy")
    tools = options.tools
    sample = replay_all(scenarios, tools, (options.release or BUILD).resolve(), options.jobs)
    print(markdown(sample, scenarios, tools))
    unexpected = surprises(sample, scenarios, tools)
    for line in unexpected:
        print(f"accuracy: unexpected: {line}", file=sys.stderr)
    if unexpected:
        print(f"accuracy: the logs are in {LOGS}", file=sys.stderr)
    return int(bool(unexpected))


if __name__ == "__main__":
    sys.exit(main())
