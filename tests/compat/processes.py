"""Process trees, played by tests/progs/act.c, and the verdicts on them."""

import itertools
import subprocess
from pathlib import Path

from checks import Json, any_has, wait_for

from .versions import ask

_numbers = itertools.count()


class Family:
    """A root with one sleeping child. The root waits until it is told to end."""

    def __init__(self, steps: str = "", status: int = 1, under: tuple[str, ...] = ()) -> None:
        self.name = f"child{next(_numbers)}"
        script = f"child [ as {self.name} {steps} idle ] until {self.name}.end exit {status}"
        null = subprocess.DEVNULL
        self.root = subprocess.Popen([*under, "act", *script.split()], stdin=null, stdout=null)
        pid_file = Path(f"{self.name}.pid")
        wait_for(pid_file.read_text, 60)
        self.pid = int(pid_file.read_text())

    def end(self) -> "Family":
        Path(f"{self.name}.end").touch()
        self.root.wait(60)
        return self

    def alive(self) -> bool:
        return Path(f"/proc/{self.pid}").exists()

    def findings(self, command: str) -> list[Json]:
        reply = ask(command, all=True) if command == "list" else ask(command)
        return [orphan for orphan in reply["orphans"] if orphan["pid"] == self.pid]

    def is_listed(self, state: str, reason: str) -> bool:
        return any_has(self.findings("list"), {"state": state, "reason": reason}) and self.alive()

    def is_reaped(self, reason: str = "leak") -> bool:
        wanted = {"state": "reaped", "reason": reason}
        return any_has(self.findings("history"), wanted) and not self.alive()


def outlast_canary() -> None:
    """Returns once a leak that needs SIGKILL has gone, so earlier ones have had their time."""
    wait_for(Family("ignore TERM").end().is_reaped, 60)
