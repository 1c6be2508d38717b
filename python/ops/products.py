"""Matrix products, and copies."""

from typing import Any

import torch
from torch import Tensor

from . import _go
from ._runtime.operators import differentiate, operator


def _product_dtype(a: Tensor) -> torch.dtype:
    return {torch.float8_e4m3fn: torch.bfloat16, torch.int8: torch.int32}.get(a.dtype, a.dtype)


def _as_factor(grad: Tensor, factor: Tensor) -> Tensor:
    if factor.element_size() == 1:
        raise RuntimeError("gotile_ops: a product of quantised factors has no gradient: keep wider ones for training")
    return grad.to(factor.dtype)


@operator()
def matmul(a: Tensor, b: Tensor, dtype: torch.dtype | None = None) -> Tensor:
    """Return a @ b, as torch.matmul does. dtype may be float32; for fp8 it is bfloat16 by default, and for int8 int32."""
    if a.dim() == 0 or b.dim() == 0:
        raise ValueError(f"gotile_ops.matmul: each factor needs an axis, but a is {a.shape} and b is {b.shape}")
    columns = b.shape[-1:] if b.dim() > 1 else ()
    shape = (*torch.broadcast_shapes(a.shape[:-2], b.shape[:-2]), *a.shape[-2:-1], *columns)
    out = a.new_empty(shape, dtype=dtype or _product_dtype(a))
    _go.MatMul(out, a, b)
    return out


def _matmul_backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, Tensor | None, None]:
    a, b = ctx.saved_tensors
    x, y, grad = a, b, _as_factor(grad, a)
    if b.dim() == 1:
        y, grad = b[:, None], grad[..., None]
    if a.dim() == 1:
        x, grad = a[None], grad[..., None, :]
    if y.dim() == 2:  # one product then sums over the batch
        x, grad = x.flatten(0, -2), grad.flatten(0, -2)
    grad_a = matmul(grad, y.mT).sum_to_size(x.shape).reshape(a.shape) if ctx.needs_input_grad[0] else None
    grad_b = matmul(x.mT, grad).sum_to_size(y.shape).reshape(b.shape) if ctx.needs_input_grad[1] else None
    return grad_a, grad_b, None


matmul.register_autograd(_matmul_backward, setup_context=lambda ctx, inputs, output: ctx.save_for_backward(*inputs[:2]))


@operator()
def grouped_matmul(a: list[Tensor], b: list[Tensor]) -> list[Tensor]:
    """Return a[i] @ b[i] for each i, in one launch. The matrices may differ in all three sizes."""
    out = [x.new_empty((*x.shape[:1], *y.shape[1:]), dtype=_product_dtype(x)) for x, y in zip(a, b, strict=True)]
    _go.GroupedMatMul(out, a, b)
    return out


def _grouped_backward(grad_out: list[Tensor], a: list[Tensor], b: list[Tensor]) -> tuple[list[Tensor], list[Tensor]]:
    grads = [_as_factor(grad, x) for grad, x in zip(grad_out, a, strict=True)]
    return grouped_matmul(grads, [y.mT for y in b]), grouped_matmul([x.mT for x in a], grads)


differentiate(grouped_matmul, ["out"], _grouped_backward, ["a", "b"])


@operator()
def ragged_matmul(a: Tensor, b: Tensor, ends: Tensor) -> Tensor:
    """Return a @ b[g] for the rows of each group g, which stop at ends[g], in int32. The rows after the last get zeros."""
    out = a.new_zeros((*a.shape[:1], *b.shape[-1:]))
    _go.RaggedMatMul(out, a, b, ends)
    return out


@operator()
def ragged_matmul_backward(grad_out: Tensor, a: Tensor, ends: Tensor) -> Tensor:
    grad_b = a.new_empty((*ends.shape, *a.shape[1:], *grad_out.shape[1:]))
    _go.RaggedMatMulBackward(grad_b, grad_out, a, ends)
    return grad_b


def _ragged_backward(grad_out: Tensor, a: Tensor, b: Tensor, ends: Tensor) -> tuple[Tensor, Tensor]:
    return ragged_matmul(grad_out, b.mT, ends), ragged_matmul_backward(grad_out, a, ends)


differentiate(ragged_matmul, ["out"], _ragged_backward, ["a", "b"])


@operator()
def convert(x: Tensor, dtype: torch.dtype) -> Tensor:
    """Return a contiguous copy in another float type, or the same. Unlike Tensor.to, it saturates to fp8."""
    out = x.new_empty(x.shape, dtype=dtype)
    _go.Copy(out, x)
    return out


differentiate(convert, ["out"], lambda grad_out: grad_out, ["x"])  # autograd converts it
