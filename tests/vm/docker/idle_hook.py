#!/usr/bin/python3 -S
"""Usage: idle_hook.py COMMAND...   Runs it with an empty program on unix_stream_sendmsg."""

import ctypes
import functools
import os
import struct
import sys

SYS_BPF, PROG_LOAD, TYPE_TRACING, FENTRY = 321, 5, 26, 24
libbpf, libc = ctypes.CDLL("libbpf.so.1"), ctypes.CDLL(None)


@functools.cache
def target():
    return libbpf.libbpf_find_vmlinux_btf_id(b"unix_stream_sendmsg", FENTRY)


def attach_idle_program():
    """Returns the link's descriptor, or None if the kernel refuses."""
    return_zero = ctypes.create_string_buffer(struct.pack("QQ", 0xB7, 0x95))
    licence = ctypes.create_string_buffer(b"GPL")
    attributes = struct.pack("=IIQQ44xI36xI", TYPE_TRACING, 2, ctypes.addressof(return_zero),
                             ctypes.addressof(licence), FENTRY, target())
    program = libc.syscall(SYS_BPF, PROG_LOAD, attributes, len(attributes))
    link = libbpf.bpf_raw_tracepoint_open(None, program)
    os.close(program)
    return link if link >= 0 else None


if __name__ == "__main__":
    if os.environ.get("ORPHAND_GUEST") != "1":
        sys.exit(f"{sys.argv[0]} runs only in a guest: make bench-docker")
    os.set_inheritable(attach_idle_program(), True)
    os.execvp(sys.argv[1], sys.argv[1:])
