"""PID 1 of a sandbox: collects orphans while its child makes the call that `isolated` sent."""

import importlib
import json
import os
import sys

from . import sandbox
from .model import BenchError


def main() -> int:
    outer, folder, module, function, args, kwargs = json.loads(sys.argv[1])
    sandbox.enter(outer)
    os.chdir(folder)
    os.setsid()
    child = os.fork()
    if child == 0:
        print(json.dumps(getattr(importlib.import_module(module), function)(*args, **kwargs)))
        return 0
    while True:
        ended, status = os.wait()
        if ended == child:
            return int(status != 0)


if __name__ == "__main__":
    try:
        sys.exit(main())
    except BenchError as error:
        sys.exit(str(error))
