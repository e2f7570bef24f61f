"""Misses a shape of its own and one in each of several children, with the default results, and never closes them."""

import os
import sys
import time
import warnings

import tuner

warnings.simplefilter("ignore", DeprecationWarning)  # Of forking beside a thread.


def miss(n):
    assert tuner.best("negate", {"n": n})["match"] != "exact"


miss(5000)
miss(5001)  # Within a second of the first, so the children inherit it undelivered.
for n in range(6000, 6008):
    if (child := os.fork()) == 0:
        miss(n)
        sys.exit()
    time.sleep(0.001 * (n % 3))
    assert os.waitpid(child, 0)[1] == 0
miss(5002)
