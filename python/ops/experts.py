"""A mixture-of-experts layer."""

import torch
from torch import Tensor

from . import _go
from ._runtime.operators import differentiate, operator
from .options import check_nonzero
from .products import ragged_matmul, ragged_matmul_backward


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
    """Return the weights of each token's k best experts, in float32, and those, in int32. The options are ops.RouteOptions."""
    check_nonzero("scale", scale)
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
    return weights, experts


def _route_backward(
    grad_weights: Tensor, experts: Tensor, logits: Tensor, sigmoid: bool, normalize: bool, scale: float
) -> Tensor:
    """It goes by the logarithms of the scores, of which normalised weights are the softmax."""
    chosen, wide = experts.long(), logits.float()
    if sigmoid:
        log_scores = torch.nn.functional.logsigmoid(wide)
    else:
        log_scores = wide.clamp(min=torch.finfo(wide.dtype).min).log_softmax(1)
    picked = log_scores.gather(1, chosen)
    weights = (picked.softmax(1) if normalize else picked.exp()).masked_fill(wide.gather(1, chosen).isneginf(), 0)
    by_log = scale * grad_weights * weights
    if normalize:
        by_log = by_log - weights * by_log.sum(1, keepdim=True)
    grad = torch.zeros_like(wide).scatter(1, chosen, by_log)
    return grad * (-wide).sigmoid() if sigmoid else grad - log_scores.exp() * by_log.sum(1, keepdim=True)


differentiate(route, ["weights", "experts"], _route_backward, ["logits"])


@operator()
def mixture_of_experts(x: Tensor, gate_up: Tensor, down: Tensor, weights: Tensor, experts: Tensor) -> Tensor:
    """Return the weighted sum of what each token's experts, as route gives them, make of its row of x.

    gate_up is [experts, 2·hidden, d], with the gate's rows first, and down is [experts, d, hidden]. Expert -1 is skipped.
    """
    out = x.new_empty(x.shape)
    _go.MixtureOfExperts(out, x, {"GateUp": gate_up, "Down": down}, {"Experts": experts, "Weights": weights})
    return out


def _experts_backward(
    grad_out: Tensor, x: Tensor, gate_up: Tensor, down: Tensor, experts: Tensor, weights: Tensor
) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    """It works out the first product again, on routes that a stable sort orders by expert, so that each run gives the same bits."""
    count, skipped = len(down), experts < 0
    ranked, order = experts.masked_fill(skipped, count).flatten().sort(stable=True)
    ends = torch.searchsorted(ranked, torch.arange(count, device=x.device), right=True, out_int32=True)
    tokens, weight = order // experts.shape[1], weights.masked_fill(skipped, 0).flatten()[order, None]
    rows, grad_rows = x[tokens], grad_out[tokens]

    gate, up = ragged_matmul(rows, gate_up.mT, ends).float().chunk(2, 1)
    share, by_hidden = gate.sigmoid(), ragged_matmul(grad_rows, down, ends).float()
    hidden, by_gate = gate * share * up, up * share * (1 + gate * (1 - share))
    grad_hidden = weight * by_hidden
    grad_both = torch.cat([grad_hidden * by_gate, grad_hidden * gate * share], 1).to(x.dtype)

    def by_route(sorted_rows: Tensor) -> Tensor:
        return torch.empty_like(sorted_rows).index_copy(0, order, sorted_rows).unflatten(0, experts.shape)

    return (
        by_route(ragged_matmul(grad_both, gate_up, ends)).sum(1),
        ragged_matmul_backward(rows, grad_both, ends),
        ragged_matmul_backward((weight * hidden).to(x.dtype), grad_rows, ends),
        by_route((by_hidden * hidden).sum(1)),
    )


differentiate(mixture_of_experts, ["out"], _experts_backward, ["x", "gate_up", "down", "weights"])
