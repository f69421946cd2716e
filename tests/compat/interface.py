"""Commands, requests and metrics. Each is put to the last release and then to this version.

Both daemons look at the same processes and the same history, so their answers can be compared.
"""

import functools
import http.client
import json
import os
import re
import select
import shutil
import signal
import subprocess
from dataclasses import dataclass
from pathlib import Path

from checks import Json, any_has, ask_daemon, check, equal, wait_for

from .commands import FAILURES, every_command_line
from .compare import includes, keeps_values, shape
from .processes import Family
from .versions import (
    NEW,
    OLD,
    RELEASE,
    SOCKET,
    STATE,
    ask,
    daemon,
    documented,
    forget_everything,
    quoted,
)

METRICS = "127.0.0.1:9753"
# By field. {live} stands for a new process each time.
REQUEST_FIELDS = {
    "all": True,
    "confirm": True,
    "filter": {"users": [0], "commands": ["child"]},
    "follow": False,
    "id": "1",
    "limit": 2,
    "object": "db",
    "pid": "{live}",
    "port": 8000,
    "seconds": 0.5,
    "since_seconds": 3600,
}


@dataclass
class Outcome:
    status: int
    fields: set[str]


class Scene:
    """Orphans in several states, beside the release's sample history with Docker and a pod."""

    def __init__(self) -> None:
        forget_everything()
        shutil.copytree(RELEASE / "tests/unit/data/history-v1", STATE)
        STATE.chmod(0o700)
        with daemon(OLD, "--dry-run"):
            reported = Family("ready until finished exit 0").end()
            wait_for(lambda: reported.is_listed("would-reap", "dry-run"), 60)
            Path("finished").touch()
            wait_for(lambda: any_has(reported.findings("history"), {"outcome": "ended"}), 60)
        with daemon(OLD):
            self.spared = Family("setsid listen 8000").end()
            self.reaped = Family().end()
            wanted = Family(status=0).end()
            wait_for(self.reaped.is_reaped, 60)
            wait_for(lambda: self.spared.is_listed("spared", "own-session"), 60)
            wait_for(lambda: wanted.is_listed("spared", "root-succeeded"), 60)
        shutil.copytree(STATE, "scene")
        self.extras: list[Family] = []

    def fill(self, text: str) -> str:
        if "{live}" in text or "{kept}" in text:
            self.extras.append(Family())
            pid = self.extras[-1].pid
            if "{kept}" in text:
                ask("keep", pid=pid)
            text = text.replace("{live}", str(pid)).replace("{kept}", str(pid))
        text = text.replace("{spared}", str(self.spared.pid))
        return text.replace("{reaped}", str(self.reaped.pid))

    def restore(self) -> None:
        """Takes back what the last command did, but for the history."""
        ask("resume")
        while self.extras:
            family = self.extras.pop()
            if family.alive():
                os.kill(family.pid, signal.SIGKILL)  # Its parent has not collected it.
            family.end()

    @staticmethod
    def rewind_history() -> None:
        shutil.rmtree(STATE)
        shutil.copytree("scene", STATE)


@functools.cache
def scene() -> Scene:
    return Scene()


def has_output_after_a_leak(client: subprocess.Popen[str]) -> bool:
    """One that follows the history prints nothing until there is a new record."""
    assert client.stdout
    if select.select([client.stdout], [], [], 1)[0]:
        return True
    wait_for(Family().end().is_reaped, 60)
    return False


def outcome_of(line: str, version: Path) -> Outcome:
    program, *words = scene().fill(line).split()
    with subprocess.Popen(
        [version / program, *words],
        env={"PATH": f"{Path(__file__).parent}:{os.environ['PATH']}", "AGENT": str(version)},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        text=True,
    ) as client:
        assert client.stdout
        if {"-w", "--watch", "-f", "--follow"} & set(words):
            wait_for(lambda: has_output_after_a_leak(client), 60)
            output = client.stdout.readline()
            client.terminate()
            status = 0 if output else client.wait()
        else:
            output, status = client.communicate(timeout=60)[0], client.returncode
    scene().restore()
    is_json = output.startswith("{")
    return Outcome(status, set(shape(json.loads(output))) if is_json else {f"text: {bool(output)}"})


def outcomes(lines: list[str], version: Path) -> list[Outcome]:
    scene().rewind_history()
    with daemon(version):
        return [outcome_of(line, version) for line in lines]


def commands() -> None:
    lines = every_command_line()
    released = outcomes(lines, OLD)
    for line, old, new in zip(lines, released, outcomes(lines, NEW)):
        check(
            f"{line} exits {old.status}",
            lambda: equal(old.status, new.status) and includes(old.fields, new.fields),
        )
    # A line that the release refuses as bad usage would prove nothing about its option.
    refused = {line for line, old in zip(lines, released) if old.status == 2} - set(FAILURES)
    refused = {line for line in refused if "--json" not in line}
    check("the release takes every option as it is used here", lambda: equal(set(), refused))


def every_request() -> list[str]:
    requests: list[Json] = [{"command": "no-such"}, {"command": "list", "no_such": 1}]
    for row in documented("protocol.md", "Requests"):
        fields = {name: REQUEST_FIELDS[name] for name in quoted(row[1])}
        for command in quoted(row[0]):
            requests += [{"command": command}, {"command": command} | dict.fromkeys(fields)]
            for name, value in fields.items():
                target = {"pid": "{live}"} if name in ("confirm", "id") else {}
                requests.append({"command": command, name: value} | target)
    # `run` declares the caller's own session, so it is left to `orphanctl run`.
    texts = [json.dumps(request) for request in requests if request["command"] != "run"]
    return [text.replace('"{live}"', "{live}") for text in dict.fromkeys(texts)]


def replies(requests: list[str], server: Path) -> list[Json]:
    scene().rewind_history()
    found = []
    with daemon(server):
        for request in requests:
            found.append(ask_daemon(SOCKET, json.loads(scene().fill(request))))
            scene().restore()
    return found


def requests() -> None:
    texts = every_request()
    released = replies(texts, OLD)
    for text, old, new in zip(texts, released, replies(texts, NEW)):
        # Built-in rules may come and go, and with them the keys that they set.
        fields = [name for name in shape(old) if ".rules[]." not in name]
        check(text, lambda: includes(fields, set(shape(new))) and equal(1, new["schema"]))
    promised = [name for row in documented("protocol.md", "An orphan") for name in quoted(row[0])]
    seen = re.findall(r"\.orphans\[\]\.(\w+)", " ".join(shape(released)))
    check("these replies had every documented field of an orphan", lambda: includes(promised, seen))


def values() -> None:
    """The fields also have the same values, but for wording and what changes by itself."""
    texts = [
        '{"command": "list", "all": true}',
        '{"command": "history"}',
        '{"command": "top"}',
        '{"command": "why", "port": 8000}',
        '{"command": "why", "pid": {reaped}}',
        '{"command": "tree", "pid": {spared}}',
    ]
    free = ["evidence", "rss_bytes", "time", "started_at", "ended_at"]
    for text, old, new in zip(texts, replies(texts, OLD), replies(texts, NEW)):
        check(f"the values of {text}", lambda: keeps_values(old, new, but=free))


def page(path: str) -> tuple[int, str]:
    server = http.client.HTTPConnection(METRICS, timeout=60)
    server.request("GET", path)
    reply = server.getresponse()
    return reply.status, reply.read().decode()


def series(server: Path) -> set[str]:
    """Each metric's type, and each sample's name and labels."""
    paths = [quoted(row[0])[0] for row in documented("metrics.md", "Metrics and health checks")]
    with daemon(server, f"--metrics-listen={METRICS}"):
        wait_for(lambda: equal([200] * len(paths), [page(path)[0] for path in paths]), 60)
        lines = re.sub(r'version="[^"]*"', "version", page("/metrics")[1]).splitlines()
    types = {line for line in lines if line.startswith("# TYPE")}
    return types | {line.rpartition(" ")[0] for line in lines if not line.startswith("#")}


def metrics() -> None:
    old = series(OLD)
    check(f"the health checks, and {len(old)} types and series", lambda: includes(old, series(NEW)))


CASES = [commands, requests, values, metrics]
