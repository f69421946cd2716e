"""What `orphanctl run --wait` adds to a command that leaves nothing, beside tini and dumb-init."""

from statistics import median

from .model import Case, Row, Sample, rotated, scaled
from .sandbox import isolated
from .system import BUILD, timed

WRAPPERS: dict[str, list[object]] = {
    "bare": [],
    "tini": ["tini", "-s", "--"],
    "dumb_init": ["dumb-init", "--"],
    "dynamic": [BUILD / "orphanctl", "run", "--wait", "--"],
    "static": [BUILD / "static/orphanctl", "run", "--wait", "--"],
}


def measure(count: int) -> Sample:
    times: dict[str, list[float]] = {name: [] for name in WRAPPERS}
    for turn in range(count):
        for name in rotated(list(WRAPPERS), turn):
            times[name].append(timed("stopwatch", "output", *WRAPPERS[name], "true")["wall_ns"])
    return {name: median(values) for name, values in times.items()}


def cases(scale: float) -> list[Case]:
    beside = [("tini", "tini", "ns"), ("dumb-init", "dumb_init", "ns"), ("alone", "bare", "ns")]
    rows = [
        Row(
            f"`true` under `run --wait`, {name} build, no daemon",
            name,
            "ns",
            beside,
        )
        for name in ("dynamic", "static")
    ]
    return [Case("run", lambda _: isolated(measure, scaled(200, scale)), rows)]
