"""Products of quantised factors. Each computes a @ b for matrices, so pass a layer's weight and its scales transposed."""

import torch
from torch import Tensor

from . import _go
from ._runtime.operators import operator, without_gradient

_quantised = without_gradient("its factors are quantised: train with matmul")


def _pairs(x: Tensor) -> Tensor:
    return x.view(torch.float4_e2m1fn_x2) if x.dtype == torch.uint8 else x


def _scales(x: Tensor) -> Tensor:
    return x.view(torch.float8_e8m0fnu) if x.dtype == torch.uint8 else x


def _new_product(a: Tensor, b: Tensor, dtype: torch.dtype) -> Tensor:
    return a.new_empty((*a.shape[:1], *b.shape[-1:]), dtype=dtype)


@_quantised
@operator()
def int4_matmul(a: Tensor, b: Tensor, scales: Tensor, zeros: Tensor | None = None) -> Tensor:
    """b is uint8 [K/2, N], low nibble first, and stands for (b - zeros) · scales.

    Those two are [groups, N]. zeros is int8, and 8 by default.
    """
    out = _new_product(a, b, a.dtype)
    _go.Int4MatMul(out, a, b, scales, zeros)
    return out


@_quantised
@operator()
def mxfp4_matmul(a: Tensor, b: Tensor, scales: Tensor) -> Tensor:
    """a is bfloat16, b is float4_e2m1fn_x2 [K/2, N], and scales is float8_e8m0fnu [K/32, N]. Those two may be uint8."""
    out = _new_product(a, b, a.dtype)
    _go.MXFP4MatMul(out, a, _pairs(b), _scales(scales))
    return out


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
