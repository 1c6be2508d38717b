"""The same random inputs as fill.go makes, bit for bit."""

import math
from typing import Any

import torch

TYPES = {
    "float32": torch.float32,
    "BF16": torch.bfloat16,
    "F16": torch.float16,
    "E4M3": torch.float8_e4m3fn,
    "int8": torch.int8,
}
WORD = 0xFFFFFFFF


def noise(seed: int, i: torch.Tensor) -> torch.Tensor:
    h = (i + seed * 0x9E3779B9) & WORD
    h = (h ^ h >> 16) * 0x2C1B3C6D & WORD
    h = (h ^ h >> 15) * 0x297A2D39 & WORD
    h ^= h >> 16
    return ((h & 255) + (h >> 8 & 255) + (h >> 16 & 255) + (h >> 24) - 510).float() * (7 / 1024)


def draw(seed: int, spec: dict[str, Any], device: str) -> torch.Tensor:
    count, piece = math.prod(spec["shape"]), 1 << 25
    out = torch.empty(count, dtype=TYPES[spec["type"]], device=device)
    for start in range(0, count, piece):
        i = torch.arange(start, min(start + piece, count), device=device)
        out[start : start + piece] = (noise(seed, i) * spec["scale"]).to(out.dtype)
    return out.view(spec["shape"])
