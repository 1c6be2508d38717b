"""The problems of quantized.go: weights of 4 bits, and products with block scales."""

import bisect

import torch
from torch import Tensor

from cases import Case, Peer, copy, exact_product, only, with_blas

E2M1 = [0, 0.5, 1, 1.5, 2, 3, 4, 6]


def unpacked(pairs: Tensor, values: list[float]) -> Tensor:
    """Looks up both halves of each byte, the low one first."""
    table = torch.tensor(
        [[values[b & 15], values[b >> 4]] for b in range(256)], dtype=torch.bfloat16, device=pairs.device
    )
    return table[pairs.view(torch.uint8).int()].flatten(1)


def in_blocks(values: Tensor, scales: Tensor) -> Tensor:
    return values.view(*scales.shape, -1)


def descaled(values: Tensor, scales: Tensor) -> Tensor:
    """An MX or NVFP4 factor in bf16, which holds it exactly. Bytes are pairs, or else exponents as randomPowers has them."""
    values = unpacked(values, E2M1 + [-x for x in E2M1]) if values.dtype == torch.int8 else values.bfloat16()
    scales = torch.exp2(scales.float() - 4) if scales.dtype == torch.int8 else scales.float().abs()
    return (in_blocks(values, scales) * scales.bfloat16()[..., None]).flatten(1)


def times_weights(x: Tensor, values: Tensor, scales: Tensor) -> Case:
    """PyTorch's own result is from weights that are rounded to bf16. The exact one rounds none."""
    weights = (in_blocks(values, scales) * scales[..., None]).flatten(1)

    def reference(rows: Tensor) -> Tensor:
        pieces = zip(values.split(8192), scales.split(8192), strict=True)
        return torch.cat(
            [x[rows].double() @ (in_blocks(v.double(), s) * s[..., None]).flatten(1).T for v, s in pieces], dim=1
        )

    return Case(reference, [only("bf16", lambda: x @ weights.T), copy(x)])


def int4_weights(x: Tensor, w: Tensor, scales: Tensor, zeros: Tensor) -> Case:
    values = in_blocks(unpacked(w, [float(n) for n in range(16)]), zeros.T) - zeros.T[..., None]
    return times_weights(x, values.contiguous().flatten(1), scales.T.contiguous())


def own_weights(x: Tensor, w: Tensor, scales: Tensor) -> Case:
    return times_weights(x, unpacked(w, [float(n - n // 8 * 16) for n in range(16)]), scales.T.contiguous())


def mxfp4_weights(x: Tensor, w: Tensor, exponents: Tensor) -> Case:
    weights = descaled(w, exponents).T
    return Case(lambda rows: exact_product(x[rows], weights), [only("bf16", lambda: x @ weights), copy(x)])


def scaled_factors(x: Tensor, x_scales: Tensor, w: Tensor, w_scales: Tensor) -> Case:
    a, b = descaled(x, x_scales), descaled(w, w_scales).T
    return Case(lambda rows: exact_product(a[rows], b), [Peer("bf16", with_blas(lambda: a @ b))])


def block_scaled_groups(x: Tensor, w: Tensor, x_scales_t: Tensor, w_scales: Tensor, ends: list[int]) -> Case:
    """PyTorch's grouped product takes no such scales, so each group is a call, in one graph and with its bounds known."""
    out = torch.empty(len(x), w.shape[1], dtype=torch.bfloat16, device=x.device)
    spans = [
        (g, slice(start, end)) for g, (start, end) in enumerate(zip([0, *ends], ends, strict=False)) if start < end
    ]
    groups = [(x[rows], w[g].T, x_scales_t[:, rows].contiguous().T, w_scales[g].T, out[rows]) for g, rows in spans]

    def run() -> Tensor:
        for a, b, a_scales, b_scales, c in groups:
            torch._scaled_mm(a, b, a_scales, b_scales, out_dtype=torch.bfloat16, out=c)
        return out

    def reference(rows: Tensor) -> Tensor:
        exact = x.view(torch.uint8)[rows].view(x.dtype).double() * x_scales_t.T[rows].repeat_interleave(128, 1)
        owners = torch.tensor([bisect.bisect_right(ends, row) for row in rows.tolist()], device=x.device)
        sums = exact.new_empty(len(rows), w.shape[1])
        for g in owners.unique().tolist():
            pieces = zip(w[g].split(8192), w_scales[g].split(64), strict=True)
            weights = (v.double() * s.repeat_interleave(128, 0).repeat_interleave(128, 1) for v, s in pieces)
            sums[owners == g] = torch.cat([exact[owners == g] @ piece.T for piece in weights], dim=1)
        return sums

    return Case(reference, [only("cublas", run)])
