"""Usage: pool.py START_METHOD. Keeps two workers busy, and crashes once ./fail exists."""

import multiprocessing
import os
import sys
import time
from concurrent.futures import ProcessPoolExecutor


def work():
    with open("workers", "a") as workers:
        print(os.getpid(), file=workers)
    time.sleep(900)


if __name__ == "__main__":
    pool = ProcessPoolExecutor(2, multiprocessing.get_context(sys.argv[1]))
    for _ in range(2):
        pool.submit(work)
    deadline = time.monotonic() + 900
    while not os.path.exists("fail") and time.monotonic() < deadline:
        time.sleep(0.1)
    os._exit(1)
