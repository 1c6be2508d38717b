"""The backward passes along rows, and cross-entropy with its gradient."""

from collections.abc import Callable

import torch
from torch import Tensor
from torch._functorch import config
from torch.nn import functional

import cases


def backward_of(forward: Callable[..., Tensor], inputs: list[Tensor], d_out: Tensor) -> Callable[[], Tensor]:
    """Returns a run that finds all gradients, and gives the first. What forward saves is made beforehand."""
    inputs = [x.detach().requires_grad_() for x in inputs]
    with torch.enable_grad():
        out = forward(*inputs)
    return lambda: torch.autograd.grad(out, inputs, d_out, retain_graph=True)[0]


def row_gradient(x: Tensor, d_out: Tensor, weight: Tensor, op: str, eps: float) -> cases.Case:
    def forward(x: Tensor, *vectors: Tensor) -> Tensor:
        if op == "softmax":
            return x.softmax(-1)
        norm: Callable[..., Tensor] = functional.rms_norm if op == "rmsnorm" else functional.layer_norm
        return norm(x, weight.shape, *vectors, eps)

    vectors = {"softmax": [], "rmsnorm": [weight], "layernorm": [weight, weight.clone()]}[op]

    def reference(rows: Tensor) -> Tensor:
        return backward_of(forward, [v.double() for v in (x[rows], *vectors)], d_out[rows].double())()

    peers = [cases.only("eager", backward_of(forward, [x, *vectors], d_out)), cases.copy_of(x)]
    if "compile" not in cases.skipped:
        with config.patch(donated_buffer=False):  # or the graph could not be used again
            run = backward_of(cases.tuned(forward), [x, *vectors], d_out)
            run()
        peers.append(cases.only("compile", run))
    return cases.Case(reference, peers)


def cross_entropy_gradient(logits: Tensor, stride: int) -> cases.Case:
    """Row i's target is i·stride, modulo the classes. The compiler gets the loss and the gradient as one graph, to fuse."""
    targets = torch.arange(len(logits), device=logits.device) * stride % logits.shape[1]

    def both(logits: Tensor, targets: Tensor) -> tuple[Tensor, Tensor]:
        def total(logits: Tensor) -> Tensor:
            return functional.cross_entropy(
                logits.to(torch.promote_types(logits.dtype, torch.float32)), targets, reduction="sum"
            )

        return torch.func.grad_and_value(total)(logits)

    return cases.Case(
        lambda rows: both(logits[rows].double(), targets[rows])[0],
        [
            cases.only("eager", lambda: both(logits, targets)[0]),
            cases.only("compile", lambda: cases.tuned(both)(logits, targets)[0]),
            cases.copy_of(logits),
        ],
    )
