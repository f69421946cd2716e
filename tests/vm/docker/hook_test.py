#!/usr/bin/python3
"""Tests the hook, in the real daemon, on traffic that no ordinary client or Engine produces.

Usage: tests/vm/docker/hook_test.py BUILD_DIR [TEST...]   (in a guest; make test-docker)
"""

import glob
import json
import os
import re
import socket
import subprocess
import sys
import tempfile
import time
import unittest

from idle_hook import attach_idle_program
from scripted_engine import ScriptedEngine, created

SECRET = b"hunter2-hunter2"


def request(name, manner="whole", path="/v1.52/containers/create", expect=False):
    head = f"POST {path}?{name} HTTP/1.1\r\nX-Reply: {manner}\r\nX-Registry-Auth: {SECRET.decode()}"
    head += "\r\nExpect: 100-continue" if expect else ""
    return f"{head}\r\nContent-Length: {len(SECRET)}\r\n\r\n".encode() + SECRET


def read_until(connection, *endings):
    text = b""
    while not text.endswith(endings or (b"}\n", b'"}', b"0\r\n\r\n")):
        text += connection.recv(4096) or sys.exit("the Engine hung up")


def exchange(connection, *requests):
    for one in requests:
        connection.sendall(one)
        read_until(connection)


class HookTest(unittest.TestCase):
    """One daemon serves them all, since starting it is slow under emulation."""

    @classmethod
    def setUpClass(cls):
        cls.work = tempfile.mkdtemp()
        cls.path = f"{cls.work}/run/docker.sock"
        cls.configure(cls.path)
        cls.start_daemon()
        cls.addClassCleanup(lambda: subprocess.run([f"{BUILD}/orphand", "--unpin"], check=True))
        cls.addClassCleanup(cls.stop_daemon)
        cls.before_the_socket = cls.health(), cls.pins()
        os.mkdir(f"{cls.work}/run")
        cls.engine = ScriptedEngine(cls.path)

    def setUp(self):
        self.eventually(lambda: self.health()["state"], "on")
        self.clients = []

    @classmethod
    def configure(cls, path):
        with open(f"{cls.work}/orphand.toml", "w") as file:
            file.write(f'linger = "0s"\ndocker_socket = "{path}"\n')

    @classmethod
    def start_daemon(cls):
        cls.daemon = subprocess.Popen(
            [f"{BUILD}/orphand", f"--config={cls.work}/orphand.toml", f"--state-dir={cls.work}/s",
             f"--socket={cls.work}/control"],
            stderr=subprocess.PIPE, text=True)
        log = ""
        while "is tracking" not in log:
            log += cls.daemon.stderr.readline() or sys.exit(f"the daemon ended: {log}")

    @classmethod
    def stop_daemon(cls):
        cls.daemon.kill()
        cls.daemon.communicate()

    @classmethod
    def ask(cls, command, **fields):
        with socket.socket(socket.AF_UNIX) as control:
            control.connect(f"{cls.work}/control")
            control.sendall(json.dumps({"command": command, **fields}).encode() + b"\n")
            return json.loads(control.makefile().readline())

    @classmethod
    def health(cls):
        return cls.ask("status")["features"]["docker"]

    @staticmethod
    def pins():
        return glob.glob("/sys/fs/bpf/orphand/*/*/docker_*")

    @staticmethod
    def hooks():
        return subprocess.check_output(["bpftool", "prog", "show"]).count(b"orphand_docker")

    def eventually(self, read, expected):
        deadline = time.monotonic() + 60
        while read() != expected and time.monotonic() < deadline:
            time.sleep(0.05)
        self.assertEqual(read(), expected)

    def start_client(self, act, path=None):
        pid = os.fork()
        if pid == 0:
            try:
                connection = socket.socket(socket.AF_UNIX)
                connection.connect(path or self.path)
                act(connection)
                os._exit(3)
            finally:
                os._exit(99)
        self.clients.append(pid)
        return pid

    def finish(self, pid):
        self.assertEqual(os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]), 3)
        return pid

    def client(self, act, path=None):
        return self.finish(self.start_client(act, path))

    def attributed(self):
        """The client of each object that this test's clients left, by name."""
        return {o["docker"]["name"]: o["root"]["pid"] for o in self.ask("list")["orphans"]
                if o["kind"] != "process" and o["root"]["pid"] in self.clients}

    def held(self):
        """This test's clients that still have a record."""
        return [p["pid"] for p in self.ask("tree")["processes"] if p["pid"] in self.clients]

    def assert_nothing_attributed(self):
        """A later, ordinary client shows that the daemon has caught up."""
        last = self.client(lambda c: exchange(c, request("last")))
        self.eventually(self.attributed, {"last": last})
        self.eventually(self.held, [last])

    def test_nothing_is_loaded_until_the_socket_exists(self):
        health, pins = self.before_the_socket
        self.assertEqual((health["state"], pins), ("off", []))
        self.assertIn("does not exist", health["detail"])

    def test_each_form_of_reply_on_one_connection(self):
        manners = ["whole", "bytes", "segments", "chunked"]
        pid = self.client(lambda c: exchange(c, *(request(m, m) for m in manners)))
        self.eventually(self.attributed, dict.fromkeys(manners, pid))

    def test_each_form_of_request_on_one_connection(self):
        def act(connection):
            for byte in request("bytes"):
                os.write(connection.fileno(), bytes([byte]))
            read_until(connection)
            text = request("segments")
            os.writev(connection.fileno(), [text[:2], b"", text[2:20], text[20:]])
            read_until(connection)
            connection.sendall(request("expect", expect=True)[: -len(SECRET)])
            read_until(connection, b"\r\n\r\n")
            exchange(connection, SECRET, request("bare", path="/networks/create"),
                     request("absolute", path="http://docker/v1.41/containers/create"))

        pid = self.client(act)
        names = ["bytes", "segments", "expect", "bare", "absolute"]
        self.eventually(self.attributed, dict.fromkeys(names, pid))

    def test_concurrent_clients(self):
        names = {f"c{n}": self.start_client(lambda c: exchange(c, request(f"c{n}", "bytes")))
                 for n in range(12)}
        for pid in names.values():
            self.finish(pid)
        self.eventually(self.attributed, names)

    def test_a_reply_that_comes_after_the_clients_end(self):
        pid = self.client(lambda c: c.sendall(request("late", "late")))
        self.engine.release.set()
        self.eventually(self.attributed, {"late": pid})

    def test_a_refusal_and_then_another_kind_of_id(self):
        self.client(lambda c: exchange(c, request("refused", "conflict"),
                                       request("exec", path="/containers/x/exec")))
        self.assert_nothing_attributed()

    def test_a_containers_output_is_not_the_engines_word(self):
        for manner in ("upgrade", "plain"):
            def act(connection):
                connection.sendall(request(manner, manner, "/containers/x/attach"))
                read_until(connection, b"\r\n\r\n")
                exchange(connection, request("typed"))

            self.client(act)
        self.assert_nothing_attributed()

    def test_nor_is_what_the_client_writes(self):
        body = created(self.engine.add("containers", "claimed"))
        head = b"POST /containers/create HTTP/1.1\r\nX-Reply: conflict\r\nContent-Length: %d\r\n\r\n"
        self.client(lambda c: (c.sendall(head % len(body)), exchange(c, body)))
        self.assert_nothing_attributed()

    def test_nor_is_another_sockets(self):
        for path in (f"{self.work}/docker.sock", f"{self.work}/run/podman.sock"):
            other = ScriptedEngine(path, self.engine.objects)
            self.client(lambda c: exchange(c, request("elsewhere")), path)
            other.close()
        self.assert_nothing_attributed()

    def test_a_request_that_two_processes_wrote(self):
        def act(connection):
            text = request("shared")
            connection.sendall(text[:-3])
            if os.fork() == 0:
                return exchange(connection, text[-3:])
            os.wait()

        self.client(act)
        self.assert_nothing_attributed()

    def test_headers_and_bodies_reach_no_map(self):
        pid = self.client(lambda c: exchange(c, request("private")))
        self.eventually(self.attributed, {"private": pid})
        stored = b""
        for pin in self.pins():
            if "link" not in pin:
                dump = subprocess.check_output(["bpftool", "-j", "map", "dump", "pinned", pin])
                stored += bytes.fromhex("".join(re.findall(r'"0x(..)"', dump.decode())))
        self.assertIn(list(self.engine.objects)[-1][1].encode(), stored)
        self.assertNotIn(SECRET[:4], stored + stored[::-1])

    def test_restarts_of_the_engine_while_the_daemon_is_down(self):
        before = self.client(lambda c: exchange(c, request("before")))
        self.stop_daemon()
        self.engine.close()
        type(self).engine = ScriptedEngine(self.path, self.engine.objects)
        during = self.client(lambda c: exchange(c, request("during")))
        self.client(lambda c: exchange(c, *[request("refused", "conflict")] * 1030))
        self.start_daemon()
        after = self.client(lambda c: exchange(c, request("after", "bytes")))
        self.eventually(self.attributed, {"before": before, "during": during, "after": after})
        self.eventually(lambda: sorted(self.held()), [before, during, after])
        self.assertIn("6 not attributed", self.health()["detail"])

    def test_turning_it_off_leaves_nothing_in_the_kernel(self):
        pid = self.client(lambda c: exchange(c, request("kept")))
        self.eventually(self.attributed, {"kept": pid})
        self.eventually(self.hooks, 1)
        self.configure("")
        self.ask("reload")
        self.assertEqual((self.health()["state"], self.pins(), self.held()), ("off", [], []))
        self.eventually(self.hooks, 0)
        self.configure(self.path)
        self.ask("reload")
        self.assert_nothing_attributed()

    def test_a_refused_hook_costs_nothing_else(self):
        self.configure("")
        self.ask("reload")
        self.eventually(self.hooks, 0)
        links = list(iter(attach_idle_program, None))  # A function takes only so many.
        self.configure(self.path)
        self.ask("reload")
        health = self.health()
        self.assertEqual((health["state"], self.pins()), ("failed", []))
        self.assertIn("the kernel refused the hook", health["detail"])
        doctor = subprocess.run([f"{BUILD}/orphanctl", f"--socket={self.work}/control", "doctor"],
                                capture_output=True, text=True)
        self.assertIn("the kernel refused", doctor.stdout)

        def leak(_):
            os.posix_spawnp("sleep", ["sleep", "600"], {})

        pid = self.client(leak)
        self.eventually(lambda: [o["state"] for o in self.ask("history")["orphans"]
                                 if o["root"]["pid"] == pid], ["reaped"])
        for link in links:
            os.close(link)
        self.ask("reload")
        self.assertEqual(self.health()["state"], "on")


if __name__ == "__main__":
    if os.environ.get("ORPHAND_GUEST") != "1":
        sys.exit(f"{sys.argv[0]} runs only in a guest: make test-docker")
    BUILD = sys.argv.pop(1)
    result = unittest.main(verbosity=2, exit=False).result
    failed = len(result.failures) + len(result.errors)
    print(f"{max(result.testsRun - failed, 0)} passed, {failed} failed")
    sys.exit(failed > 0 or result.testsRun == 0)
