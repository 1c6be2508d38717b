"""Triton's product and attention as one writes them for mma.sync. Each loads by cp.async, or else by TMA."""

import triton
import triton.language as tl
from torch import Tensor
from triton.compiler import CompiledKernel
from triton.tools.tensor_descriptor import TensorDescriptor

from kernels import HOPPER, await_previous


@triton.jit
def load(
    x: tl.tensor, first: tl.tensor, column: tl.tensor, end: tl.tensor, width: tl.tensor,
    rows: tl.constexpr, columns: tl.constexpr, tma: tl.constexpr, inside: tl.constexpr,
) -> tl.tensor:  # fmt: skip
    """A tile of a matrix. What lies past the width is zeros."""
    i, j = first + tl.arange(0, rows)[:, None], column + tl.arange(0, columns)[None, :]
    if tma:
        tile = x.load([first, column])
    elif inside:
        tile = tl.load(x + i * width + j)
    else:
        tile = tl.load(x + i * width + j, (i < end) & (j < width), 0)
    return tile


def source(x: Tensor, tile: list[int], tma: int) -> Tensor | TensorDescriptor:
    return TensorDescriptor.from_tensor(x, tile) if tma else x


@triton.jit
def matmul_kernel(
    a: tl.tensor, b: tl.tensor, out: tl.tensor, m: tl.tensor, n: tl.tensor, k: tl.tensor,
    tm: tl.constexpr, tn: tl.constexpr, tk: tl.constexpr, tma: tl.constexpr, even: tl.constexpr,
) -> None:  # fmt: skip
    await_previous()
    # Bands of eight rows of tiles share their operands in L2.
    band = 8 * tl.cdiv(n, tn)
    first, place = tl.program_id(0) // band * 8, tl.program_id(0) % band
    height = tl.minimum(tl.cdiv(m, tm) - first, 8)
    i, j = (first + place % height) * tm, place // height * tn
    acc = tl.zeros((tm, tn), tl.float32)
    for step in range(0, k, tk):
        acc = tl.dot(load(a, i, step, m, k, tm, tk, tma, even), load(b, j, step, n, k, tn, tk, tma, even).T, acc)
    rows, columns = i + tl.arange(0, tm)[:, None], j + tl.arange(0, tn)[None, :]
    tl.store(out + rows * n + columns, acc.to(out.dtype.element_ty), (rows < m) & (columns < n))


def matmul(
    out: Tensor, a: Tensor, b: Tensor, tm: int, tn: int, tk: int, warps: int, stages: int, tma: int
) -> CompiledKernel:
    """out = a·bᵀ."""
    (m, k), n = a.shape, len(b)
    return matmul_kernel[(triton.cdiv(m, tm) * triton.cdiv(n, tn),)](
        source(a, [tm, tk], tma), source(b, [tn, tk], tma), out, m, n, k,
        tm, tn, tk, bool(tma), m % tm + n % tn + k % tk == 0, num_warps=warps, num_stages=stages, launch_pdl=HOPPER,
    )  # fmt: skip


@triton.jit
def attend(
    acc: tl.tensor, top: tl.tensor, total: tl.tensor, q: tl.tensor, k: tl.tensor, v: tl.tensor,
    base: tl.tensor, length: tl.tensor, seen: tl.tensor, lo: tl.tensor, hi: tl.tensor,
    d: tl.constexpr, td: tl.constexpr, tn: tl.constexpr, tma: tl.constexpr, masked: tl.constexpr,
) -> tuple[tl.tensor, tl.tensor, tl.tensor]:  # fmt: skip
    """Folds the keys from lo to hi into a running softmax. Scores are in units of log 2."""
    unit: tl.constexpr = d**-0.5 * 1.4426950408889634
    inside: tl.constexpr = d == td and not masked
    for start in range(lo, hi, tn):
        scores = tl.dot(q, load(k, base + start, 0, base + length, d, tn, td, tma, inside).T)
        if masked:
            scores = tl.where(start + tl.arange(0, tn)[None, :] < seen[:, None], scores, float("-inf"))
        new_top = tl.maximum(top, tl.max(scores, 1) * unit)
        weights = tl.exp2(scores * unit - new_top[:, None])
        decay = tl.exp2(top - new_top)
        total = total * decay + tl.sum(weights, 1)
        values = load(v, base + start, 0, base + length, d, tn, td, tma, inside)
        acc = tl.dot(weights.to(q.dtype), values, acc * decay[:, None])
        top = new_top
    return acc, top, total


@triton.jit
def attention_kernel(
    queries: tl.tensor, k: tl.tensor, v: tl.tensor, out: tl.tensor, length: tl.tensor, group: tl.tensor,
    causal: tl.constexpr, d: tl.constexpr, td: tl.constexpr, tm: tl.constexpr, tn: tl.constexpr,
    tma: tl.constexpr, even: tl.constexpr,
) -> None:  # fmt: skip
    await_previous()
    first = (tl.num_programs(0) - 1 - tl.program_id(0)) * tm  # the longest blocks go first
    own, base, rows = tl.program_id(1) * length, tl.program_id(1) // group * length, first + tl.arange(0, tm)
    q = load(queries, own + first, 0, own + length, d, tm, td, tma, False)
    acc, top, total = tl.zeros((tm, td), tl.float32), tl.full((tm,), -1e30, tl.float32), tl.zeros((tm,), tl.float32)
    if causal:
        seen, inner, end = tl.minimum(rows + 1, length), first // tn * tn, tl.minimum(first + tm, length)
    else:
        seen, inner, end = tl.zeros((tm,), tl.int32) + length, length // tn * tn, length
    acc, top, total = attend(acc, top, total, q, k, v, base, length, seen, 0, inner, d, td, tn, tma, False)
    if causal or not even:
        acc, top, total = attend(acc, top, total, q, k, v, base, length, seen, inner, end, d, td, tn, tma, True)
    columns = tl.arange(0, td)[None, :]
    mask = (rows[:, None] < length) & (columns < d)
    tl.store(out + (own + rows)[:, None] * d + columns, (acc / total[:, None]).to(q.dtype), mask)


def attention(
    out: Tensor, q: Tensor, k: Tensor, v: Tensor, causal: bool, tm: int, tn: int, warps: int, stages: int, tma: int
) -> CompiledKernel:
    """For as many queries as keys."""
    batch, heads, length, d = q.shape
    td = triton.next_power_of_2(d)
    sources = [source(x.view(-1, d), [n, td], tma) for x, n in ((q, tm), (k, tn), (v, tn))]
    return attention_kernel[(triton.cdiv(length, tm), batch * heads)](
        *sources, out, length, heads // k.shape[1], causal, d, td, tm, tn, bool(tma), length % tn == 0,
        num_warps=warps, num_stages=stages, launch_pdl=HOPPER,
    )  # fmt: skip
