"""Runs a command under a Docker seccomp profile, as in a container that has no capability.

Usage: confine.py PROFILE COMMAND...
"""

import errno
import json
import os
import platform
import sys

import seccomp  # type: ignore

ARCH = {"x86_64": "amd64", "aarch64": "arm64"}[platform.machine()]


def confine(path: str) -> None:
    with open(path, encoding="utf-8") as file:
        profile = json.load(file)
    assert profile["defaultAction"] == "SCMP_ACT_ERRNO"
    rules = seccomp.SyscallFilter(seccomp.ERRNO(errno.EPERM))
    for rule in profile["syscalls"]:
        includes, excludes = rule.get("includes") or {}, rule.get("excludes") or {}
        if includes.get("caps") or ARCH in excludes.get("arches", []):
            continue
        if ARCH not in includes.get("arches", [ARCH]):
            continue
        allowed = rule["action"] == "SCMP_ACT_ALLOW"
        action = seccomp.ALLOW if allowed else seccomp.ERRNO(rule["errnoRet"])
        conditions = [
            seccomp.Arg(
                arg["index"],
                getattr(seccomp, arg["op"].removeprefix("SCMP_CMP_")),
                arg["value"],
                arg.get("valueTwo", 0),
            )
            for arg in rule.get("args") or []
        ]
        for name in rule["names"]:
            if seccomp.resolve_syscall(seccomp.Arch.NATIVE, name) >= 0:
                rules.add_rule(action, name, *conditions)
    rules.load()


if __name__ == "__main__":
    confine(sys.argv[1])
    os.execvp(sys.argv[2], sys.argv[2:])
