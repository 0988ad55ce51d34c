"""Wall-clock time."""

import time


def seconds_of(work):
    start = time.perf_counter()
    work()
    return time.perf_counter() - start
