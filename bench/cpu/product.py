"""Prints the name of NumPy's BLAS, and the nanoseconds of a float32 product."""

import sys
import time

import numpy as np


def main(m: int, n: int, k: int, transposed: bool) -> None:
    random = np.random.default_rng(1)
    x = random.random((m, k), np.float32)
    y = random.random((n, k), np.float32).T if transposed else random.random((k, n), np.float32)
    out = x @ y
    start, runs = time.perf_counter_ns(), 0
    while time.perf_counter_ns() - start < 100_000_000:
        np.matmul(x, y, out=out)
        runs += 1
    took = (time.perf_counter_ns() - start) // runs
    print(np.show_config("dicts")["Build Dependencies"]["blas"]["name"], took)


main(int(sys.argv[1]), int(sys.argv[2]), int(sys.argv[3]), sys.argv[4] == "true")
