"""Products of quantised factors. Each computes a @ b for matrices, so pass a layer's weight and its scales transposed."""

import torch
from torch import Tensor

from . import _go
from ._runtime.operators import differentiate, operator, without_gradient
from .products import matmul

_quantised = without_gradient("both factors are quantised: train with matmul")


def _pairs(x: Tensor) -> Tensor:
    return x.view(torch.float4_e2m1fn_x2) if x.dtype == torch.uint8 else x


def _scales(x: Tensor) -> Tensor:
    return x.view(torch.float8_e8m0fnu) if x.dtype == torch.uint8 else x


def _new_product(a: Tensor, b: Tensor, dtype: torch.dtype) -> Tensor:
    return a.new_empty((*a.shape[:1], *b.shape[-1:]), dtype=dtype)


def _nibbles(pairs: Tensor) -> Tensor:
    codes = pairs.view(torch.uint8)
    return torch.stack([codes & 15, codes >> 4], 1).flatten(0, 1)


def _through_weight(grad_out: Tensor, elements: Tensor, scales: Tensor, zeros: Tensor | int = 0) -> Tensor:
    """Return the gradient of a, from a weight whose elements have a row of scales, and of zeros, for each group."""
    groups = elements.unflatten(0, (len(scales), len(elements) // max(len(scales), 1)))
    weight = (groups.movedim(1, 0) - zeros) * scales.float()
    return matmul(grad_out, weight.movedim(0, 1).flatten(0, 1).to(grad_out.dtype).T)


@operator()
def int4_matmul(a: Tensor, b: Tensor, scales: Tensor, zeros: Tensor | None = None) -> Tensor:
    """b is uint8 [K/2, N], low nibble first, and stands for (b - zeros) · scales.

    Those two are [groups, N]. zeros is int8, and 8 by default.
    """
    out = _new_product(a, b, a.dtype)
    _go.Int4MatMul(out, a, b, scales, zeros)
    return out


def _int4_backward(grad_out: Tensor, b: Tensor, scales: Tensor, zeros: Tensor | None) -> Tensor:
    return _through_weight(grad_out, _nibbles(b).float(), scales, 8 if zeros is None else zeros)


differentiate(int4_matmul, ["out"], _int4_backward, ["a"])


@operator()
def mxfp4_matmul(a: Tensor, b: Tensor, scales: Tensor) -> Tensor:
    """a is bfloat16, b is float4_e2m1fn_x2 [K/2, N], and scales is float8_e8m0fnu [K/32, N]. Those two may be uint8."""
    out = _new_product(a, b, a.dtype)
    _go.MXFP4MatMul(out, a, _pairs(b), _scales(scales))
    return out


def _mxfp4_backward(grad_out: Tensor, b: Tensor, scales: Tensor) -> Tensor:
    codes, powers = _nibbles(b).float(), scales.view(torch.uint8).float()
    sign, size = 1 - 2 * (codes // 8), codes % 8
    elements = sign * torch.where(size < 4, size / 2, torch.where(size < 6, size - 2, 2 * size - 8))
    return _through_weight(grad_out, elements, (powers - 127).exp2().masked_fill(powers == 255, torch.nan))


differentiate(mxfp4_matmul, ["out"], _mxfp4_backward, ["a"])


@_quantised
@operator()
def block_scaled_matmul(a: Tensor, a_scales: Tensor, b: Tensor, b_scales: Tensor, ends: Tensor | None = None) -> Tensor:
    """Return bfloat16, for fp8 factors with a float32 scale for each 1×128 of a and each 128×128 of b.

    With ends, in int32, b and b_scales have a leading axis of groups, and group g takes the rows of a up to ends[g].
    The rows after the last get zeros.
    """
    out = _new_product(a, b, torch.bfloat16)
    if ends is None:
        _go.BlockScaledMatMul(out, a, a_scales, b, b_scales)
    else:
        _go.GroupedBlockScaledMatMul(out.zero_(), a, a_scales, b, b_scales, ends)
    return out


@_quantised
@operator()
def scaled_matmul(a: Tensor, a_scales: Tensor, b: Tensor, b_scales: Tensor, scale: float = 1.0) -> Tensor:
    """Return scale · a @ b in bfloat16, for MXFP8, MXFP4 or NVFP4.

    The scales are plain [M, K/block] and [K/block, N]. uint8 stands for float4_e2m1fn_x2, or in scales for float8_e8m0fnu.
    """
    out = _new_product(a, b, torch.bfloat16)
    _go.ScaledMatMul(out, _pairs(a), _scales(a_scales), _pairs(b), _scales(b_scales), scale)
    return out
