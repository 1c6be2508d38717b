"""Drawing tokens."""

import torch
from torch import Tensor

from . import _go
from ._runtime.operators import operator
from .options import check_nonzero


@operator()
def sample_rows(
    logits: Tensor,
    seeds: Tensor,
    temperatures: Tensor | None,
    top_ks: Tensor | None,
    top_ps: Tensor | None,
    temperature: float,
    top_k: int,
    top_p: float,
) -> Tensor:
    check_nonzero("top_p", top_p or None)
    if seeds.is_floating_point():
        raise TypeError(f"gotile_ops.sample: seeds must be integers, not {seeds.dtype}")
    tokens = logits.new_empty(logits.shape[:1], dtype=torch.int64)
    of_each = {"Seeds": seeds.long().view(torch.uint64), "Temperatures": temperatures, "TopKs": top_ks, "TopPs": top_ps}
    _go.Sample(tokens, logits, {"Temperature": temperature, "TopK": top_k, "TopP": top_p, **of_each})
    return tokens


def sample(
    logits: Tensor,
    temperature: float | Tensor = 1.0,
    top_k: int | Tensor = 0,
    top_p: float | Tensor = 0.0,
    seeds: Tensor | None = None,
) -> Tensor:
    """Draw an int64 token for each row of logits. A temperature of 0 picks the likeliest; a top_k or top_p of 0 cuts nothing.

    Each setting is a number, or a float32 or int32 tensor with one for each row. Unless seeds gives each row its own,
    they come from PyTorch's generator, so each call and each replay of a graph draws anew.
    """
    if seeds is None:
        seeds = torch.randint(2**63 - 1, logits.shape[:1], device=logits.device)
    settings = temperature, top_k, top_p
    tensors = [x if isinstance(x, Tensor) else None for x in settings]
    return sample_rows(logits, seeds, *tensors, *(0 if isinstance(x, Tensor) else x for x in settings))
