"""What a benchmark is, and what its results look like."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeVar

T = TypeVar("T")

# The figures of one repeat, by name.
Sample = dict[str, float]

MIB = 1024 * 1024


class BenchError(Exception):
    """A measurement that cannot be made, or cannot be trusted."""


@dataclass(frozen=True)
class Target:
    """A bound on the median of one figure."""

    key: str
    limit: float
    unit: str
    strict: bool = False

    def met_by(self, value: float) -> bool:
        return value < self.limit if self.strict else value <= self.limit


@dataclass(frozen=True)
class Row:
    """A line of the table. `beside` holds the label, key and unit of each figure to compare."""

    label: str
    key: str
    unit: str
    beside: Sequence[tuple[str, str, str]] = ()
    target: Target | None = None


@dataclass(frozen=True)
class Case:
    """`run` takes the number of the repeat. `repeats` is the default count."""

    name: str
    run: Callable[[int], Sample]
    rows: Sequence[Row]
    repeats: int = 5
    own_table: Callable[[list[Sample]], str] | None = None


def rotated(items: Sequence[T], repeat: int) -> list[T]:
    """The order for this repeat, so that no contender always goes first."""
    at = repeat % len(items)
    return [*items[at:], *items[:at]]


def scaled(size: int, scale: float) -> int:
    return max(1, round(size * scale))
