"""How long one user's leak waits while another user's huge session is reaped."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

from .daemon import ask, orphand
from .model import Case, Row, Sample, rotated, scaled
from .sandbox import isolated
from .system import require_pids, timed

HUGE_UID = 1000
NEIGHBOUR_UID = 1001
TRIALS = 40


def longest_wait(count: int, killer: str, has_recorded: Callable[[int], bool]) -> Sample:
    """The neighbour leaks one child after another, until all that has leaked is accounted for."""
    waits: list[float] = []
    with ThreadPoolExecutor(1) as pool:
        huge = pool.submit(timed, "tree", "as", HUGE_UID, "wide", count, killer, 1)
        while not waits or not huge.done() or not has_recorded(count + (len(waits) - 1) * TRIALS):
            figures = timed("tree", "as", NEIGHBOUR_UID, "wide", 1, killer, TRIALS)
            waits.append(figures["longest_ns"])
            if huge.done():
                huge.result()  # Raises its error, if it failed.
    return {killer: max(waits)}


def under_orphand(count: int) -> Sample:
    with orphand("--linger", "0s"):
        return longest_wait(count, "orphand", lambda n: int(ask("status")["totals"]["reaped"]) >= n)


def under_pdeathsig(count: int) -> Sample:
    return longest_wait(count, "pdeathsig", lambda _: True)


def cases(scale: float) -> list[Case]:
    count = scaled(20_000, scale)

    def run(repeat: int) -> Sample:
        require_pids(count)
        sample: Sample = {}
        for contender in rotated([under_orphand, under_pdeathsig], repeat):
            sample |= isolated(contender, count)
        return sample

    row = Row(
        f"Longest wait of another user's leak while {count:,} children are reaped",
        "orphand",
        "ns",
        [("PR_SET_PDEATHSIG", "pdeathsig", "ns")],
    )
    return [Case("neighbour", run, [row])]
