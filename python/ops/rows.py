"""Softmax, the norms and cross-entropy."""

from typing import Literal

import torch
from torch import Tensor

from . import _go
from ._runtime.operators import differentiate, operator
from .products import matmul

Reduction = Literal["mean", "sum", "none"]


@operator()
def softmax(x: Tensor) -> Tensor:
    """Return the softmax along the last axis. A row that is all -inf gives zeros."""
    out = x.new_empty(x.shape)
    _go.Softmax(out, x)
    return out


@operator()
def softmax_backward(grad_out: Tensor, out: Tensor) -> Tensor:
    grad_x = out.new_empty(out.shape)
    _go.SoftmaxBackward(grad_x, grad_out, out)
    return grad_x


differentiate(softmax, ["out"], softmax_backward, ["x"])


@operator()
def rms_norm(x: Tensor, weight: Tensor, eps: float = 1e-5) -> Tensor:
    """Return x / sqrt(mean(x²) + eps) * weight, along the last axis. weight is rounded to the dtype of x."""
    out = x.new_empty(x.shape)
    _go.RMSNorm(out, x, weight.to(x.dtype), eps)
    return out


@operator()
def rms_norm_backward(grad_out: Tensor, x: Tensor, weight: Tensor, eps: float) -> tuple[Tensor, Tensor]:
    grad_x, grad_weight = x.new_empty(x.shape), x.new_empty(weight.shape)
    _go.RMSNormBackward(grad_x, grad_weight, grad_out, x, weight.to(x.dtype), eps)
    return grad_x, grad_weight


differentiate(rms_norm, ["out"], rms_norm_backward, ["x", "weight"])


@operator()
def layer_norm(x: Tensor, weight: Tensor, bias: Tensor, eps: float = 1e-5) -> Tensor:
    """Return (x - mean(x)) / sqrt(var(x) + eps) * weight + bias, otherwise as rms_norm does."""
    out = x.new_empty(x.shape)
    _go.LayerNorm(out, x, weight.to(x.dtype), bias.to(x.dtype), eps)
    return out


@operator()
def layer_norm_backward(grad_out: Tensor, x: Tensor, weight: Tensor, eps: float) -> tuple[Tensor, Tensor, Tensor]:
    grads = x.new_empty(x.shape), x.new_empty(weight.shape), x.new_empty(weight.shape)
    _go.LayerNormBackward(*grads, grad_out, x, weight.to(x.dtype), eps)
    return grads


differentiate(layer_norm, ["out"], layer_norm_backward, ["x", "weight", "bias"])


def _new_losses(like: Tensor, targets: Tensor) -> Tensor:
    return like.new_empty(targets.shape, dtype=torch.promote_types(like.dtype, torch.float32))


@operator()
def cross_entropy_forward(logits: Tensor, targets: Tensor, ignore_index: int) -> Tensor:
    losses = _new_losses(logits, targets)
    _go.CrossEntropy(losses, None, None, logits, targets, ignore_index)
    return losses


@operator()
def cross_entropy_backward(grad_losses: Tensor, logits: Tensor, targets: Tensor, ignore_index: int) -> Tensor:
    grad_logits = logits.new_empty(logits.shape)
    _go.CrossEntropy(_new_losses(logits, targets), grad_logits, grad_losses, logits, targets, ignore_index)
    return grad_logits


differentiate(cross_entropy_forward, ["losses"], cross_entropy_backward, ["logits"])


def _as_rows(x: Tensor, targets: Tensor) -> tuple[Tensor, Tensor]:
    if x.dim() == 0 or x.shape[:-1] != targets.shape:
        raise ValueError(f"gotile_ops: there must be a target for each row of {x.shape}, but they are {targets.shape}")
    wide = targets.to(torch.promote_types(targets.dtype, torch.int64))  # in a narrower type, ignore_index would wrap
    return x.reshape(targets.numel(), x.shape[-1]), wide.flatten()


def _reduce(total: Tensor, targets: Tensor, ignore_index: int, reduction: str) -> Tensor:
    if reduction == "sum":
        return total
    if reduction != "mean":
        raise ValueError(f"gotile_ops: {reduction!r} is no reduction of this loss")
    count = (targets != ignore_index).sum()
    return (total / count.clamp(min=1)).masked_fill(count == 0, torch.nan)  # the mean of none has gradients of 0


def cross_entropy(logits: Tensor, targets: Tensor, ignore_index: int = -100, reduction: Reduction = "mean") -> Tensor:
    """Return PyTorch's cross-entropy for classes along the last axis, in float32, or float64 for such logits.

    A target that is neither a class nor ignore_index is a Fault.
    """
    rows, flat = _as_rows(logits, targets)
    losses = cross_entropy_forward(rows, flat, ignore_index)
    return losses.view(targets.shape) if reduction == "none" else _reduce(losses.sum(), flat, ignore_index, reduction)


@operator()
def linear_cross_entropy_forward(
    x: Tensor, weight: Tensor, targets: Tensor, ignore_index: int
) -> tuple[Tensor, Tensor]:
    logits, losses = x.new_empty(x.shape[0], weight.shape[0]), _new_losses(x, targets)
    _go.MatMul(logits, x, weight.T)
    _go.CrossEntropy(losses, logits, losses.new_ones(1).expand_as(losses), logits, targets, ignore_index)
    return losses.sum(), logits  # which are now the sum's gradient


def _linear_backward(grad_total: Tensor, slopes: Tensor, x: Tensor, weight: Tensor) -> tuple[Tensor, Tensor]:
    wide = grad_total.dtype  # so that a small factor underflows nothing
    return matmul(slopes, weight, wide) * grad_total, matmul(slopes.T, x, wide) * grad_total


differentiate(linear_cross_entropy_forward, ["total", "slopes"], _linear_backward, ["x", "weight"])


def linear_cross_entropy(
    x: Tensor, weight: Tensor, targets: Tensor, ignore_index: int = -100, reduction: Literal["mean", "sum"] = "mean"
) -> Tensor:
    """Return cross_entropy(x @ weight.T, targets). One pass turns the logits into their gradient, in their own memory."""
    rows, flat = _as_rows(x, targets)
    total, _ = linear_cross_entropy_forward(rows, weight.to(x.dtype), flat, ignore_index)
    return _reduce(total, flat, ignore_index, reduction)
