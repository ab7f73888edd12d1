"""Runs the simulator, and prints its URL first. If standard input is a pipe, it ends when that closes."""

import argparse
import math
import os
import stat
import sys
from collections import deque
from contextlib import suppress

from jev_plugin.simulator import Simulator

parser = argparse.ArgumentParser(prog="python -m jev_plugin.simulator", description=__doc__)
parser.add_argument("--port", type=int, default=0)
parser.add_argument("--latency-ms", type=float, default=150)
parser.add_argument("--requests-per-s", type=float, default=math.inf)
parser.add_argument("--tokens-per-s", type=float, default=math.inf)
options = parser.parse_args()

sys.setswitchinterval(0.0005)  # a small request is answered promptly beside a large one
with Simulator(options.port, options.latency_ms / 1000, options.requests_per_s, options.tokens_per_s) as simulator:
    simulator.received = deque(maxlen=0)  # nobody can read them here, and collecting so much garbage stalls replies
    print(simulator.url, flush=True)
    with suppress(KeyboardInterrupt):
        if stat.S_ISFIFO(os.fstat(0).st_mode):
            sys.stdin.read()
        else:
            simulator.stopping.wait()
