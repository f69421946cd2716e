"""Plays a shell with job control on a real terminal, and prints what it sees of a wrapped command.

Usage: job_control.py WRAPPER...
With NO_SUSPEND set it does not press Ctrl+Z, for a wrapper that would leave the shell waiting.
"""

import os
import pty
import resource
import signal
import sys

# It reports on descriptor 9. Each SIGINT is one byte in the pipe, however fast they come.
COMMAND = """
import os, select, signal
counted, counter = os.pipe2(os.O_NONBLOCK)
signal.signal(signal.SIGINT, lambda *_: os.write(9, b"interrupted\\n"))
signal.set_wakeup_fd(counter)
os.write(9, b"ready\\n")
os.write(9, f"read {input()}\\n".encode())
input()
select.select([counted], [], [])  # A wrapper that forwards the signal may do so after that line.
os.write(9, f"SIGINT came {len(os.read(counted, 9))} time\\n".encode())
input()
"""


def start_job(terminal: int, report: int) -> int:
    job = os.fork()
    if job == 0:
        os.setpgid(0, 0)
        os.tcsetpgrp(terminal, os.getpid())
        for number in (signal.SIGTTOU, signal.SIGTSTP, signal.SIGINT, signal.SIGQUIT):
            signal.signal(number, signal.SIG_DFL)
        os.dup2(terminal, 0)
        os.dup2(report, 9)
        os.execvp(sys.argv[1], [*sys.argv[1:], sys.executable, "-S", "-c", COMMAND])
    return job


def play() -> None:
    os.setsid()
    signal.signal(signal.SIGTTOU, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    keyboard, other_end = pty.openpty()
    terminal = os.open(os.ttyname(other_end), os.O_RDWR)
    reports, report = os.pipe()
    job = start_job(terminal, report)
    os.close(report)
    said = os.fdopen(reports)

    said.readline()
    if "NO_SUSPEND" not in os.environ:
        os.write(keyboard, b"\x1a")
        _, status = os.waitpid(job, os.WUNTRACED)
        print("stopped by", signal.Signals(os.WSTOPSIG(status)).name)
        os.killpg(job, signal.SIGCONT)
    os.write(keyboard, b"hello\n")
    print(said.readline(), end="")
    os.write(keyboard, b"\x03")
    # Python may have been about to read, and then runs the handler only after the next line.
    os.write(keyboard, b"\n")
    said.readline()
    print(said.readline(), end="", flush=True)
    os.write(keyboard, b"\x1c")
    _, status = os.waitpid(job, 0)
    code = os.waitstatus_to_exitcode(status)
    print(f"ended by {signal.Signals(-code).name}" if code < 0 else f"exit {code}", flush=True)
    os._exit(0)  # Closing the keyboard first would hang up on this process.


if __name__ == "__main__":
    # The leader of a process group cannot start a session.
    if os.fork() == 0:
        play()
    os.wait()
