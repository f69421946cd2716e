"""Usage: run_cell.py CODE. Has the kernel of ./kernel.json run it, and leaves once it computes."""

import os
import sys
import time

from jupyter_client import BlockingKernelClient

client = BlockingKernelClient(connection_file="kernel.json")
client.load_connection_file()
client.start_channels()
client.execute(sys.argv[1])
while not os.path.exists("computing"):
    time.sleep(0.1)
