"""Pods that leak on demand.

Each runs `cli NAME` for every NAME written to its FIFO in /control. That is far cheaper than
`kubectl exec`, and leaves the failure under a PID 1 that lives on.
"""

import os
import subprocess
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import api
from checks import Json, wait_for

CONTROL = Path("/control")


def describe_pod(name: str, waits: bool = True, container: Json = None, **spec: Json) -> Json:
    """A PID 1 that never `waits` leaves zombies. The other arguments add to the pod's fields."""
    os.mkfifo(CONTROL / name)
    os.chmod(CONTROL / name, 0o666)
    serve = f"while read -r leak; do cli $leak --token=hunter2 & done <>{CONTROL / name} & "
    main = {
        "name": "main",
        "image": os.environ["WORKLOAD_IMAGE"],
        "imagePullPolicy": "Never",
        "command": ["sh", "-c", serve + ("wait" if waits else "exec sleep 86400")],
        "volumeMounts": [{"name": "control", "mountPath": str(CONTROL)}],
    }
    return {
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": {"name": name},
        "spec": {
            "automountServiceAccountToken": False,
            "terminationGracePeriodSeconds": 0,
            # The network plugins take seconds for each pod, and orphand takes no notice of them.
            "hostNetwork": True,
            "securityContext": {"runAsUser": 1000},
            "volumes": [{"name": "control", "hostPath": {"path": str(CONTROL)}}],
            "containers": [main | (container or {})],
            **spec,
        },
    }


def create(pod: Json, namespace: str = "default", **metadata: Json) -> None:
    pod["metadata"] |= metadata
    api.call("POST", f"/api/v1/namespaces/{namespace}/pods", pod)


def leak(pod: str, name: str) -> None:
    """A `cli` in that pod fails and leaves `plugin NAME`. Waits until the pod takes orders."""

    def order() -> bool:
        with open(os.open(CONTROL / pod, os.O_WRONLY | os.O_NONBLOCK), "w") as fifo:
            print(name, file=fifo)
        return True

    wait_for(order, 400)


def leak_on_node(name: str) -> None:
    programs = f"{os.environ['WORKLOAD_TREE']}/bin"
    subprocess.run([f"{programs}/cli", name], env={"PATH": programs}, stdin=subprocess.DEVNULL)


def processes() -> Iterator[tuple[int, str]]:
    for pid in filter(str.isdigit, os.listdir("/proc")):
        with suppress(OSError), open(f"/proc/{pid}/cmdline", "rb", buffering=0) as line:
            yield int(pid), line.read().replace(b"\0", b" ").decode()


def pids_of(start: str) -> list[int]:
    """The processes whose command line begins with these words."""
    return [pid for pid, line in processes() if line.startswith(start + " ")]


def alive(name: str) -> bool:
    return bool(pids_of(f"plugin {name}"))


def status_of(pid: int) -> dict[str, str]:
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return {key: value.strip() for key, _, value in (line.partition(":") for line in lines)}
