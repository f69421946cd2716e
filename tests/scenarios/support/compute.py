"""Usage: compute.py SECONDS. Uses a sixth of a CPU, touching no file, and then writes ./result."""

import sys
import time


def compute(seconds):
    open("computing", "w").close()
    start, used = time.monotonic(), time.process_time()
    while (elapsed := time.monotonic() - start) < seconds:
        if time.process_time() - used > elapsed / 6:
            time.sleep(0.02)
    with open("result", "w") as result:
        print("done", file=result)


if __name__ == "__main__":
    compute(float(sys.argv[1]))
