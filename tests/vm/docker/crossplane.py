#!/usr/bin/python3 -S
"""Usage: crossplane render XR COMPOSITION FUNCTIONS

Stands in for the real program, and asks of the Engine what that does: a network, and a container
for each Function. Each line of FUNCTIONS is a Function as JSON, or `---`. It then creates the file
FUNCTIONS.ready and waits. Like the real one's spinner, it exits 130 on SIGINT with no clean-up.
"""

import json
import os
import signal
import socket
import sys

PREFIX = "render.crossplane.io/runtime-docker-"
engine = socket.socket(socket.AF_UNIX)
engine.connect("/run/docker.sock")
replies = engine.makefile("rb")


def post(path: str, fields: object) -> None:
    body = json.dumps(fields)
    head = f"POST /v1.41{path} HTTP/1.1\r\nHost: docker\r\nContent-Type: application/json\r\n"
    engine.sendall(f"{head}Content-Length: {len(body)}\r\n\r\n{body}".encode())
    status = replies.readline()
    headers = dict(line.split(b": ", 1) for line in iter(replies.readline, b"\r\n"))
    reply = replies.read(int(headers.get(b"Content-Length", 0)))
    if not status.startswith(b"HTTP/1.1 2"):
        sys.exit(f"{path}: {status!r} {reply!r}")


signal.signal(signal.SIGINT, lambda *_: os._exit(130))
with open(sys.argv[-1]) as file:
    functions = [json.loads(line) for line in file if line != "---\n"]
network = f"crossplane-render-{os.getpid()}"
post("/networks/create", {"Name": network})
for function in functions:
    name = function["metadata"]["annotations"].get(PREFIX + "name", "")
    fields = {"Image": function["spec"]["package"], "HostConfig": {"NetworkMode": network}}
    post(f"/containers/create?name={name}", fields)
open(sys.argv[-1] + ".ready", "w").close()
signal.alarm(3600)
signal.pause()
