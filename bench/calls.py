"""Times the host's part of a call from Python, beside the same kernel in Triton.

go run ./cmd/gotile export --python ./python/testdata/probes
PYTHONPATH=dist python bench/calls.py
"""

import statistics
import time
from collections.abc import Callable

import probes
import torch
import triton
import triton.language as tl

LENGTH, WIDTH, ROUNDS, CALLS = 1024, 128, 41, 200


@triton.jit
def axpy(out: tl.tensor, x: tl.tensor, y: tl.tensor, n: tl.tensor, a: tl.tensor, width: tl.constexpr) -> None:
    i = tl.program_id(0) * width + tl.arange(0, width)
    tl.store(out + i, a * tl.load(x + i, i < n) + tl.load(y + i, i < n), i < n)


def main() -> None:
    out, x, y = (torch.randn(LENGTH, device="cuda") for _ in range(3))
    calls: dict[str, Callable[[], object]] = {
        "gotile": lambda: probes.Axpy(Out=out, X=x, Y=y, A=2.0, Width=WIDTH),
        "Triton": lambda: axpy[(LENGTH // WIDTH,)](out, x, y, LENGTH, 2.0, width=WIDTH),
    }
    times: dict[str, list[float]] = {name: [] for name in calls}
    for _ in range(ROUNDS):
        for name, call in calls.items():
            out.zero_()
            torch.cuda.synchronize()
            start = time.perf_counter()
            for _ in range(CALLS):
                call()
            times[name].append((time.perf_counter() - start) / CALLS)
            torch.testing.assert_close(out, 2 * x + y)
    for name, seconds in times.items():
        print(f"{name}: {statistics.median(seconds) * 1e6:.1f} µs a call, on {torch.cuda.get_device_name()}")


if __name__ == "__main__":
    main()
