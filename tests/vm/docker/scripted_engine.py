"""An Engine on a Unix socket whose way of replying each request chooses with X-Reply."""

import datetime
import json
import os
import re
import socket
import threading
import time
import urllib.parse


def whole_reply(status, body=b""):
    head = f"HTTP/1.1 {status}\r\nApi-Version: 1.52\r\nContent-Length: {len(body)}\r\n\r\n"
    return head.encode() + body


def created(object_id):
    return whole_reply("201 Created", b'{"Id":"%s","Warnings":[]}\n' % object_id.encode())


class ScriptedEngine:
    def __init__(self, path, objects=None):
        self.path = path
        self.objects = {} if objects is None else objects
        self.release = threading.Event()
        self.connections = []
        self.listener = socket.socket(socket.AF_UNIX)
        self.listener.bind(path)
        self.listener.listen(64)
        threading.Thread(target=self.accept, daemon=True).start()

    def close(self):
        os.unlink(self.path)
        for end in [self.listener, *self.connections]:
            try:
                end.shutdown(socket.SHUT_RDWR)
            except OSError:
                pass
        self.listener.close()

    def add(self, kind, name):
        object_id = os.urandom(32).hex()
        self.objects[kind, object_id] = {
            "Id": object_id,
            "Name": name,
            "Created": datetime.datetime.now(datetime.timezone.utc).isoformat(),
            "Config": {"Image": "none"},
            "HostConfig": {},
        }
        return object_id

    def accept(self):
        while True:
            try:
                connection, _ = self.listener.accept()
            except OSError:
                return
            self.connections.append(connection)
            threading.Thread(target=self.serve, args=(connection,), daemon=True).start()

    def serve(self, connection):
        with connection, connection.makefile("rb") as stream:
            try:
                while line := stream.readline():
                    headers = dict(
                        header.decode().strip().split(": ", 1)
                        for header in iter(lambda: stream.readline() or b"\r\n", b"\r\n")
                    )
                    if "Expect" in headers:
                        connection.sendall(b"HTTP/1.1 100 Continue\r\n\r\n")
                    stream.read(int(headers.get("Content-Length", 0)))
                    target = urllib.parse.urlsplit(line.split()[1].decode())
                    self.answer(connection, stream, target, headers.get("X-Reply"))
            except OSError:
                pass

    def answer(self, connection, stream, target, manner):
        parts = re.sub(r"^/v[0-9.]+", "", target.path).split("/")[1:]
        if parts == ["_ping"]:
            connection.sendall(whole_reply("200 OK", b"OK"))
        elif parts == ["events"]:
            connection.sendall(b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n")
        elif parts[-1] == "attach":
            self.relay(connection, stream, target.query, manner)
        elif manner == "conflict":
            connection.sendall(whole_reply("409 Conflict", b'{"message":"the name is taken"}'))
        elif parts[-1] in ("create", "exec"):
            self.create(connection, parts[0], target.query, manner)
        elif found := self.objects.get((parts[0], parts[1])):
            connection.sendall(whole_reply("200 OK", json.dumps(found).encode()))
        else:
            connection.sendall(whole_reply("404 Not Found", b"{}"))

    def create(self, connection, kind, name, manner):
        object_id = self.add(kind, name)
        reply = created(object_id)
        if manner == "late":
            self.release.wait()
        elif manner == "chunked":
            body = b'{"Warnings": ["\\"Id\\":\\"x"], "Id": "%s"}' % object_id.encode()
            reply = b"HTTP/1.1 201 Created\r\nTransfer-Encoding: chunked\r\n\r\n"
            reply += b"%x\r\n%s\r\n0\r\n\r\n" % (len(body), body)
        if manner == "bytes":
            for byte in reply:
                connection.send(bytes([byte]))
                time.sleep(0)
        elif manner == "segments":
            connection.sendmsg([reply[:5], b"", reply[5:-40], reply[-40:]])
        else:
            connection.sendall(reply)

    def relay(self, connection, stream, name, manner):
        """Plays a container whose output looks like the reply to what was typed into it."""
        status = b"101 UPGRADED" if manner == "upgrade" else b"200 OK"
        connection.sendall(
            b"HTTP/1.1 %s\r\nContent-Type: application/vnd.docker.raw-stream\r\n\r\n" % status
        )
        stream.read1()
        connection.sendall(created(self.add("containers", name)))
