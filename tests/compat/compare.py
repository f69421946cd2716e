"""Whether a new answer holds all that the release's did. Additions are allowed everywhere."""

import re
from collections.abc import Collection, Iterator

from checks import Json, Unmet


def shape(value: Json, path: str = "") -> Iterator[str]:
    """Each field with its type, such as ".orphans[].pid: number"."""
    is_number = type(value) in (int, float)
    yield f"{path}: {'number' if is_number else type(value).__name__}"
    if isinstance(value, dict):
        for key, member in value.items():
            yield from shape(member, f"{path}.{key}")
    elif isinstance(value, list):
        for item in value:
            yield from shape(item, f"{path}[]")


def includes(old: Collection[str], new: Collection[str]) -> bool:
    if not old:
        raise Unmet("the release gave nothing to compare with")
    if lost := sorted(set(old) - set(new)):
        raise Unmet(f"missing: {lost}")
    return True


def is_masked(old: Json, new: Json, path: str) -> bool:
    """This version hides more of a program's arguments than the releases did."""
    if not (isinstance(new, str) and re.search(r"\.command\[[1-9]\d*\]$", path)):
        return False
    return bool(re.fullmatch(".*".join(map(re.escape, new.split("***"))), old))


def keeps_values(old: Json, new: Json, but: Collection[str] = (), path: str = "") -> bool:
    """Every field has the same value, `but` those of these names."""
    if isinstance(old, dict) and isinstance(new, dict):
        for key in old.keys() - set(but):
            if key not in new:
                raise Unmet(f"{path}.{key} is missing")
            keeps_values(old[key], new[key], but, f"{path}.{key}")
    elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        for index, (before, after) in enumerate(zip(old, new)):
            keeps_values(before, after, but, f"{path}[{index}]")
    elif old != new and not is_masked(old, new, path):
        raise Unmet(f"{path} was {old!r} and is {new!r}")
    return True
