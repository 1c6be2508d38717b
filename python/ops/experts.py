"""A mixture-of-experts layer."""

import torch
from torch import Tensor

from . import _go
from ._runtime.operators import operator, without_gradient

_for_inference = without_gradient("it is for inference: train with torch.topk and grouped_matmul")


@_for_inference
@operator()
def route(
    logits: Tensor,
    k: int,
    sigmoid: bool = False,
    normalize: bool = False,
    scale: float = 1.0,
    bias: Tensor | None = None,
    groups: int = 0,
    top_groups: int = 0,
) -> tuple[Tensor, Tensor]:
    """Return each token's k best experts, in int32, and their weights, in float32. The options are ops.RouteOptions."""
    if scale == 0:  # which Go would take for 1
        raise ValueError("gotile_ops.route: scale cannot be 0")
    experts, weights = (logits.new_empty((*logits.shape[:1], k), dtype=t) for t in (torch.int32, torch.float32))
    options = {
        "Sigmoid": sigmoid,
        "Normalize": normalize,
        "Scale": scale,
        "Bias": bias,
        "Groups": groups,
        "TopGroups": top_groups,
    }
    _go.Route({"Experts": experts, "Weights": weights}, logits, options)
    return experts, weights


@_for_inference
@operator()
def mixture_of_experts(x: Tensor, gate_up: Tensor, down: Tensor, experts: Tensor, weights: Tensor) -> Tensor:
    """Return the weighted sum of what each token's experts, as route gives them, make of its row of x.

    gate_up is [experts, 2·hidden, d], with the gate's rows first, and down is [experts, d, hidden]. Expert -1 is skipped.
    """
    out = x.new_empty(x.shape)
    _go.MixtureOfExperts(out, x, {"GateUp": gate_up, "Down": down}, {"Experts": experts, "Weights": weights})
    return out
