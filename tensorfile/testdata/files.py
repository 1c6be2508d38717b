"""Writes files with NumPy and PyTorch, and reads those that Go saved.

files.py write DIR
files.py compare DIR
"""

import sys
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors import safe_open
from safetensors.torch import save_file

SHAPES = {"cube": (2, 3, 4), "scalar": (), "empty": (2, 0, 3), "row": (5,)}
DTYPES = "bool int8 int16 int32 int64 uint8 uint16 uint32 uint64 float16 float32 float64"
METADATA = {"format": "pt", "dtype": "F8_E4M3", "naïve": '"<>"\n'}


def counting(shape: tuple[int, ...]) -> Any:
    """Return 1, 2, ... 8, 0, 1, ... in row-major order, which every type holds."""
    return (np.arange(1, 1 + np.prod(shape, dtype=int)) % 9).reshape(shape)


def write(folder: Path) -> None:
    tensors = {}
    for label, shape in SHAPES.items():
        for dtype in DTYPES.split():
            a = counting(shape).astype(dtype)
            np.save(folder / f"{dtype}.{label}.c.npy", a)
            np.save(folder / f"{dtype}.{label}.fortran.npy", a.copy(order="F"))
            np.save(folder / f"{dtype}.{label}.big.npy", a.astype(a.dtype.newbyteorder(">"), order="F"))
            for version in (2, 3):
                with open(folder / f"{dtype}.{label}.v{version}.npy", "wb") as file:
                    np.lib.format.write_array(file, a, version=(version, 0))
        for dtype in [*DTYPES.split(), "bfloat16", "float8_e4m3fn", "float8_e5m2"]:
            t = torch.from_numpy(counting(shape)).float().to(getattr(torch, dtype))
            tensors[f"{dtype}.{label}"] = t
        bits = tensors[f"bfloat16.{label}"].view(torch.int16).numpy()
        np.save(folder / f"bfloat16.{label}.c.npy", bits.view("V2"))
    save_file(tensors, folder / "all.safetensors", METADATA)
    np.save(folder / "complex", np.ones(2, complex))
    np.save(folder / "objects", np.array([None]))
    np.save(folder / "records", np.zeros(2, [("shape", "f4"), ("b", "i4")]))
    np.savez(folder / "zipped", np.ones(2))
    torch.save(torch.ones(2), folder / "pickled.pt")


def compare(folder: Path) -> None:
    with safe_open(folder / "all.safetensors", "pt") as want, safe_open(folder / "go.safetensors", "pt") as got:
        assert got.metadata() == METADATA
        for name in (name for name in list(want.keys()) if "float8" not in name):
            torch.testing.assert_close(got.get_tensor(name), want.get_tensor(name), rtol=0, atol=0)
            saved, original = np.load(folder / f"go.{name}"), np.load(folder / f"{name}.c.npy")
            np.testing.assert_array_equal(saved, original, strict=True)


{"write": write, "compare": compare}[sys.argv[1]](Path(sys.argv[2]))
