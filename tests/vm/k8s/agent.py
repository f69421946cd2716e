"""Installs the chart, and asks the daemon in its pod what it did."""

import functools
import os
import time
from pathlib import Path

import api
from checks import Json, Unmet, any_has, ask_daemon, equal, field, output_of, wait_for
from workloads import alive, pids_of

DAEMON_SET = "/apis/apps/v1/namespaces/orphand/daemonsets/orphand"
_logs: dict[Path, str] = {}


def release(*options: str) -> None:
    """Installs or upgrades. Values that are not given go back to their defaults."""
    repository, _, tag = os.environ["IMAGE"].rpartition(":")
    output_of(
        *"helm upgrade --install orphand deploy/helm/orphand --namespace orphand".split(),
        "--create-namespace",
        "--reset-values",
        # That would parse the whole API's schema. The API server validates the chart instead.
        "--disable-openapi-validation",
        f"--set-string=image.repository={repository},image.tag={tag}",
        *options,
    )


def pids() -> list[int]:
    return pids_of("/usr/bin/orphand --config=/etc/orphand/orphand.toml")


@functools.cache
def pid() -> int:
    if not (found := pids()):
        raise Unmet("the daemon is not running")
    return found[0]


def wait_until_ready() -> None:
    def is_ready() -> bool:
        found = api.get(DAEMON_SET)
        wanted = {"updatedNumberScheduled": 1, "numberReady": 1}
        wanted["observedGeneration"] = found["metadata"]["generation"]
        return any_has([found["status"]], wanted)

    wait_for(is_ready, 400)
    pid.cache_clear()


def ask(command: str, **fields: Json) -> Json:
    return ask_daemon(f"/proc/{pid()}/root/run/orphand/orphand.sock", {"command": command} | fields)


def status_is(path: str, expected: Json) -> bool:
    return equal(expected, field(ask("status"), path))


def reloads(command: str, path: str, expected: Json) -> bool:
    """The kubelet updates a mounted ConfigMap at its next sync, which an annotation brings on."""
    if field(ask(command), path) == expected:
        return True
    for pod in api.get("/api/v1/namespaces/orphand/pods")["items"]:
        change = {"metadata": {"annotations": {"synced": str(time.time())}}}
        api.call("PATCH", api.pod_path(pod["metadata"]["name"], "orphand"), change)
    time.sleep(3)
    return equal(expected, field(ask(command), path))


def in_pod(pod: str, namespace: str = "default") -> dict[str, Json]:
    return {"namespace": namespace, "pod": pod, "container": "main"}


def records_of(name: str, reply: Json) -> list[Json]:
    return [orphan for orphan in reply["orphans"] if orphan["command"] == ["plugin", name]]


def listed(name: str, wanted: dict[str, Json]) -> bool:
    return any_has(records_of(name, ask("list", all=True)), wanted)


def reaped(name: str, wanted: dict[str, Json] | None = None) -> bool:
    records = records_of(name, ask("history"))
    return any_has(records, {"state": "reaped"} | (wanted or {})) and not alive(name)


def spared(name: str, reason: str, wanted: dict[str, Json] | None = None) -> bool:
    return listed(name, {"state": "spared", "reason": reason} | (wanted or {})) and alive(name)


def log() -> str:
    """All that the daemons have logged. A pod's log goes with it, so call this before that."""
    for path in Path("/var/log/pods").glob("orphand_*/*/*.log"):
        _logs[path] = path.read_text()
    text = "".join(_logs.values())
    Path(os.environ["GUEST_OUT"], "orphand.log").write_text(text)
    return text
