"""The released programs and the present ones, and a daemon of either."""

import os
import re
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from checks import Json, Unmet, ask_daemon, equal, wait_for

RELEASE = Path(os.environ["RELEASE"])
FIRST = Path(os.environ.get("FIRST_RELEASE", "")) / "build"
OLD, NEW = RELEASE / "build", Path(os.environ["BUILD"])  # OLD is the last release.
SOCKET = "/run/orphand/orphand.sock"
CONFIG, STATE, LOG = Path("orphand.toml"), Path("state"), Path("orphand.log")
SHORT_TIMES = 'linger = "100ms"\nwind_down = "600ms"\ngrace = "600ms"\n'


def ask(command: str, **fields: Json) -> Json:
    return ask_daemon(SOCKET, {"command": command} | fields)


@contextmanager
def daemon(version: Path, *flags: str, config: str = SHORT_TIMES) -> Iterator[None]:
    """Runs that version's daemon, on the pins and the state that the last one left."""
    if b"\0--inside\0" not in Path("/proc/1/cmdline").read_bytes():
        raise SystemExit("refusing to start orphand except under tests/compat/run")
    CONFIG.write_text(config)
    command = [f"{version}/orphand", f"--config={CONFIG}", f"--state-dir={STATE.absolute()}"]
    with LOG.open("w") as log:
        process = subprocess.Popen([*command, *flags], stdout=log, stderr=log)
    try:
        wait_for(lambda: process.poll() is not None or ask("status"), 60)
        if process.poll() is not None:
            raise Unmet(f"{version}/orphand did not start: {LOG.read_text()}")
        yield
    finally:
        process.terminate()
        process.wait(60)
    equal(0, process.returncode)


def forget_everything() -> None:
    shutil.rmtree("/sys/fs/bpf/orphand", ignore_errors=True)
    shutil.rmtree(STATE, ignore_errors=True)


def documented(page: str, heading: str) -> list[list[str]]:
    """The cells of the table rows under a heading of the last release's documentation."""
    text = (RELEASE / "docs" / page).read_text().split(f"# {heading}\n")[1].split("\n#")[0]
    tables = re.findall(r"^\|---.*\n((?:\|.*\n)+)", text + "\n", re.M)
    return [line.split(" |") for table in tables for line in table.splitlines()]


def quoted(cell: str) -> list[str]:
    return re.findall(r"`([^`]+)`", cell)


@dataclass
class Option:
    spellings: list[str]  # "-n", "--limit"
    value: str  # "COUNT", or empty
    choices: list[str]


def options_in(help_text: str) -> list[Option]:
    """The options that a program's --help lists."""
    names, value = r"-[\w-]+(?:, ?-[\w-]+)*", r"[A-Z][A-Z:,]*\b"
    description = r".*(?:\n {20,}.*)*"
    entries = re.findall(rf"^ {{2,6}}({names})(?: ({value}))?({description})", help_text, re.M)
    if not entries:
        raise Unmet(f"no options in: {help_text}")
    return [Option(re.split(", ?", entry[0]), entry[1], choices_in(entry[2])) for entry in entries]


def choices_in(description: str) -> list[str]:
    listed = re.search(r": ([a-z-]+(?:,\s+[a-z-]+)+)$", description)
    return re.split(r",\s+", listed[1]) if listed else []
