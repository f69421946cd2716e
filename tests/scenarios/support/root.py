"""Stands for any program that starts a child and then ends without stopping it.

Writes its pid and the child's to ./started. SIGUSR1 makes it exit 1 and SIGUSR2 exit 0.
"""

import argparse
import os
import signal
import subprocess

STDIO = {
    "inherit": {},
    "pipes": dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE),
    "null": dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL),
}

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--stdio", choices=STDIO, default="inherit")
parser.add_argument("--detached", action="store_true", help="call setsid before the exec")
parser.add_argument("--polite", action="store_true", help="exit 0 on SIGTERM")
parser.add_argument("command", nargs=argparse.REMAINDER)
options = parser.parse_args()

signal.signal(signal.SIGUSR1, lambda *_: os._exit(1))
signal.signal(signal.SIGUSR2, lambda *_: os._exit(0))
if options.polite:
    signal.signal(signal.SIGTERM, lambda *_: os._exit(0))
child = subprocess.Popen(
    options.command, start_new_session=options.detached, **STDIO[options.stdio]
)
with open("started", "w") as started:
    print(os.getpid(), child.pid, file=started)
signal.alarm(900)
while True:
    signal.pause()
