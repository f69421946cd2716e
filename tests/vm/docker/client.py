#!/usr/bin/python3 -S
"""Usage: client.py NAME [split]

Over one connection, creates the network NAME and starts NAME-1 to NAME-3 on it, the first with a
volume. Then creates the file NAME in the current folder and waits to be signalled. With `split`,
every byte is a write of its own.
"""

import os
import signal
import socket
import sys

name = sys.argv[1]
engine = socket.socket(socket.AF_UNIX)
engine.connect(os.environ.get("DOCKER_HOST", "/var/run/docker.sock").removeprefix("unix://"))
replies = engine.makefile("rb")


def post(path, body=""):
    text = f"POST /v1.41{path} HTTP/1.1\r\nHost: docker\r\nContent-Type: application/json\r\n"
    text = f"{text}Content-Length: {len(body)}\r\n\r\n{body}".encode()
    for piece in [bytes([byte]) for byte in text] if "split" in sys.argv[2:] else [text]:
        engine.sendall(piece)
    status = replies.readline()
    headers = dict(line.split(b": ", 1) for line in iter(replies.readline, b"\r\n"))
    reply = replies.read(int(headers.get(b"Content-Length", 0)))
    if not status.startswith(b"HTTP/1.1 2"):
        sys.exit(f"{path}: {status} {reply}")


signal.signal(signal.SIGINT, signal.SIG_DFL)
post("/networks/create", f'{{"Name": "{name}"}}')
for number in 1, 2, 3:
    volumes = '{"/data": {}}' if number == 1 else "null"
    post(f"/containers/create?name={name}-{number}",
         f'{{"Image": "busybox", "Cmd": ["sleep", "3600"], "Volumes": {volumes},'
         f' "HostConfig": {{"NetworkMode": "{name}"}}}}')
    post(f"/containers/{name}-{number}/start")
open(name, "w").close()
signal.alarm(3600)
signal.pause()
