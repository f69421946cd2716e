"""Results as Markdown and as JSON."""

import os
import platform
import subprocess
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timezone
from pathlib import Path
from statistics import median

from .model import MIB, Case, Row, Sample
from .system import CHECKOUT, fields

STEPS: dict[str, list[tuple[float, str]]] = {
    "ns": [(1e9, "s"), (1e6, "ms"), (1e3, "µs"), (1, "ns")],
    "bytes": [(MIB, "MiB"), (1024, "KiB"), (1, "B")],
}


@dataclass
class Result:
    case: Case
    samples: list[Sample] = field(default_factory=list)
    error: str | None = None

    def values(self, key: str) -> list[float]:
        return [sample[key] for sample in self.samples]

    def met(self, row: Row) -> bool | None:
        if row.target is None or self.error:
            return None
        return row.target.met_by(median(self.values(row.target.key)))


def machine() -> dict[str, object]:
    cpu = fields(Path("/proc/cpuinfo"))
    commit = subprocess.run(
        ["git", "-C", str(CHECKOUT), "describe", "--always", "--dirty"],
        capture_output=True,
        text=True,
        check=False,
    )
    return {
        "cpu": cpu.get("model name", platform.machine()),
        "cores": os.cpu_count(),
        "virtual": "hypervisor" in cpu.get("flags", "").split(),
        "memory_gib": round(os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30),
        "kernel": platform.release(),
        "load_at_start": round(os.getloadavg()[0], 2),
        "commit": commit.stdout.strip() or None,
        "time": datetime.now(timezone.utc).isoformat(timespec="seconds"),
    }


def number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def figure(values: Sequence[float], unit: str) -> str:
    """The median, and the range where the repeats differ."""
    middle = median(values)
    steps = STEPS.get(unit, [(1, unit)])
    step, name = next((pair for pair in steps if abs(middle) >= pair[0]), steps[-1])
    low, high = number(min(values) / step), number(max(values) / step)
    text = number(middle / step) + (name if name in ("", "%", "x") else f" {name}")
    return text if low == high else f"{text} ({low} to {high})"


def table(heading: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [heading, ["---"] * len(heading), *rows]
    return "\n".join("| " + " | ".join(cells) + " |" for cells in lines)


def cells(result: Result, row: Row) -> list[str]:
    if result.error:
        return [row.label, "", "", "", "", "not measured"]
    beside = (f"{label}: {figure(result.values(key), unit)}" for label, key, unit in row.beside)
    line = [row.label, figure(result.values(row.key), row.unit), "; ".join(beside)]
    if (target := row.target) is None:
        return [*line, "", "", ""]
    limit = figure([target.limit], target.unit)
    return [
        *line,
        "" if target.key == row.key else figure(result.values(target.key), target.unit),
        f"under {limit}" if target.strict else f"at most {limit}",
        "met" if result.met(row) else "**not met**",
    ]


def markdown(host: dict[str, object], results: Sequence[Result]) -> str:
    repeats = ", ".join(f"{result.case.name} {len(result.samples)}" for result in results)
    rows = [cells(result, row) for result in results for row in result.case.rows]
    heading = ["Measure", "orphand", "Beside", "Compared", "Target", "Result"]
    tables = [table(heading, rows)] if rows else []
    for result in results:
        if result.case.own_table and not result.error:
            tables.append(result.case.own_table(result.samples))
    return (
        "\n\n".join(tables)
        + f"\n\nMedians, with the least and greatest repeat. Repeats: {repeats}.\n"
        + f"{host['cpu']}, {host['cores']} {'virtual ' if host['virtual'] else ''}cores, "
        + f"{host['memory_gib']} GiB, Linux {host['kernel']}; "
        + f"load {host['load_at_start']} at the start; "
        + f"the hypervisor withheld {host['stolen_percent']}% of the CPU time wanted."
    )


def as_json(result: Result) -> dict[str, object]:
    """Times are in nanoseconds and sizes in bytes."""
    figures = {}
    for key in result.samples[0] if result.samples else ():
        values = result.values(key)
        figures[key] = {
            "median": median(values),
            "min": min(values),
            "max": max(values),
            "samples": values,
        }
    targets = [
        {"label": row.label, **vars(row.target), "met": result.met(row)}
        for row in result.case.rows
        if row.target
    ]
    return {"error": result.error, "figures": figures, "targets": targets}
