"""The cases of -targets, whose peer is Triton held to mma.sync."""

import contextlib
import functools
import importlib
import os
import threading
from collections.abc import Iterator

import torch
from torch import Tensor

import cases
import tuning

lock, holders = threading.Lock(), set[int]()


@contextlib.contextmanager
def without_wgmma() -> Iterator[None]:
    """Triton reads the variable when it compiles, which it does on several threads at once."""
    with lock:
        holders.add(threading.get_ident())
        os.environ["DISABLE_MMA_V3"] = "1"
    try:
        yield
    finally:
        with lock:
            holders.remove(threading.get_ident())
            if not holders:
                del os.environ["DISABLE_MMA_V3"]


def with_peer(case: cases.Case, name: str, configs: list[tuning.Config], out: Tensor, *args: object) -> cases.Case:
    """Keeps PyTorch's own peer, for its accuracy, and adds a function of target_kernels.py."""

    def run(config: tuning.Config) -> Tensor:
        with without_wgmma():
            kernel = getattr(importlib.import_module("target_kernels"), name)(out, *args, *config)
        if "wgmma" in kernel.asm["ptx"]:
            raise RuntimeError("Triton ignored DISABLE_MMA_V3")
        return out

    variants = {f"Triton {config}": functools.partial(run, config) for config in configs}
    return cases.Case(case.reference, [case.peers[0], cases.Peer("mma-sync", dict(variants))])


def matmul_by_warps(a: Tensor, b: Tensor, transposed: str, tma: bool) -> cases.Case:
    out = torch.empty(len(a), len(b), dtype=a.dtype, device=a.device)
    configs = tuning.warp_products(len(a), tma) if transposed == "nt" else []
    return with_peer(cases.matmul(a, b, transposed), "matmul", configs, out, a, b)


def attention_by_warps(q: Tensor, k: Tensor, v: Tensor, causal: bool, tma: bool) -> cases.Case:
    configs = tuning.warp_attention(q.shape[3], tma)
    return with_peer(cases.attention(q, k, v, causal), "attention", configs, torch.empty_like(q), q, k, v, causal)
