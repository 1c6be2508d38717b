"""A card that fails its self-test, from Python. python_test.go runs this on a mock of an Ada card, and on any real GPU."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

MOCK = "GOTILE_TEST_MOCK" in os.environ
ASKED, NEXT = ("sm_89", "sm_86") if MOCK else ("sm_120a", "sm_89")

ON_A_MOCK = """
import probes
from test_mock import OnGPU
x, out = OnGPU([1, 2], "f4"), OnGPU([0, 0], "f4")
probes.Axpy(Out=out, X=x, Y=x, A=2, Width=32)
probes.synchronize()
print(out.array.tolist())
"""

# PyTorch has its context before the test, and must have it afterwards.
ON_A_GPU = """
import probes, torch
x, out = torch.tensor([1.0, 2.0], device="cuda"), torch.zeros(2, device="cuda")
probes.Axpy(Out=out, X=x, Y=x, A=2, Width=32)
print((out * 1).tolist())
"""

HANG = "{ .reg .u64 n; mov.u64 n, 0;\n$hang: add.u64 n, n, 1; nanosleep.u32 1000; bra $hang; }"


@pytest.mark.parametrize(
    ("right", "wrong", "cause"),
    [
        ("", "", ""),
        ("satfinite.e5m2x2", "satfinite.e4m3x2", "other numbers"),
        ("ret;", "trap;", "process ended" if MOCK else "conversion of fp8: "),
        ("ret;", HANG, "hangs"),
    ],
    ids=["sound", "wrong", "crash", "hang"],
)
def test_a_planted_mistake_means_the_next_target(right, wrong, cause, tmp_path):
    if not MOCK:
        torch = pytest.importorskip("torch")
        if not torch.cuda.is_available() or torch.cuda.get_device_capability() < (9, 0):
            pytest.skip("needs a GPU from Hopper on")
    plant = {"Target": ASKED if right else "", "Right": right, "Wrong": wrong, "Patience": 2 * 10**9}
    env = {"GOTILE_DEVICE": "cuda:" + ASKED, "GOTILE_TEST_PLANT": json.dumps(plant), "GOTILE_DUMP_PTX": str(tmp_path)}
    done = subprocess.run(
        [sys.executable, "-c", ON_A_MOCK if MOCK else ON_A_GPU],
        cwd=Path(__file__).parent,
        env=os.environ | env | {"GOTILE_CACHE": "off"},
        capture_output=True,
        text=True,
        timeout=300,
        check=False,
    )
    assert done.stdout == "[3.0, 6.0]\n", done.stderr
    assert cause in done.stderr
    assert (f"falls back to {NEXT}" in done.stderr) == bool(right), done.stderr
    assert bool(list(tmp_path.glob(f"*.{NEXT}.ptx"))) == bool(right)
