"""The kernel's statistics for the BPF programs and maps that one process holds."""

import ctypes
import os
import struct
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from .model import BenchError
from .system import fields

LIBBPF = ctypes.CDLL("libbpf.so.1")
STATS_RUN_TIME = 0
# The name, run_time_ns and run_cnt of struct bpf_prog_info.
PROGRAM_INFO = struct.Struct("=64x16s112xQQ")


@dataclass(frozen=True)
class Usage:
    ns: int
    runs: int

    def __sub__(self, earlier: "Usage") -> "Usage":
        return Usage(self.ns - earlier.ns, self.runs - earlier.runs)


def checked(result: int, action: str) -> int:
    if result < 0:
        raise BenchError(f"cannot {action}: {os.strerror(-result)}")
    return result


@contextmanager
def statistics() -> Iterator[None]:
    """Has the kernel time BPF programs. Unlike the sysctl, this ends when the process does."""
    fd = checked(LIBBPF.bpf_enable_stats(STATS_RUN_TIME), "enable BPF statistics")
    try:
        yield
    finally:
        os.close(fd)


def descriptors(pid: int, id_field: str) -> dict[int, dict[str, str]]:
    found = {}
    for path in Path(f"/proc/{pid}/fdinfo").iterdir():
        with suppress(FileNotFoundError):
            info = fields(path)
            if id_field in info:
                found[int(info[id_field])] = info
    return found


def programs(pid: int) -> dict[str, Usage]:
    """Time and runs so far, by name. Programs whose names the kernel cut alike are added up."""
    found: dict[str, Usage] = {}
    for program_id in descriptors(pid, "prog_id"):
        fd = checked(LIBBPF.bpf_prog_get_fd_by_id(program_id), "open a BPF program")
        info = ctypes.create_string_buffer(PROGRAM_INFO.size)
        size = ctypes.c_uint32(PROGRAM_INFO.size)
        result = LIBBPF.bpf_obj_get_info_by_fd(fd, info, ctypes.byref(size))
        os.close(fd)
        checked(result, "read a BPF program's statistics")
        padded, ns, runs = PROGRAM_INFO.unpack(info.raw)
        name = padded.rstrip(b"\0").decode()
        namesake = found.get(name, Usage(0, 0))
        found[name] = Usage(namesake.ns + ns, namesake.runs + runs)
    return found
