"""The Triton peers. Each function takes its tuning last, and its launch overlaps the one before, as gotile's do."""

import torch
import triton
import triton.language as tl
from torch import Tensor
from triton.tools.tensor_descriptor import TensorDescriptor

HOPPER = torch.cuda.is_available() and torch.cuda.get_device_capability()[0] >= 9
OVERLAP = tl.constexpr(HOPPER)


@triton.jit
def await_previous() -> None:
    if OVERLAP:
        tl.extra.cuda.gdc_launch_dependents()
        tl.extra.cuda.gdc_wait()


@triton.jit
def copy_kernel(source: tl.tensor, target: tl.tensor, count: tl.tensor, size: tl.constexpr) -> None:
    await_previous()
    i = tl.program_id(0) * size + tl.arange(0, size)
    tl.store(target + i, tl.load(source + i, mask=i < count), mask=i < count)


def copy(source: Tensor, target: Tensor, size: int, warps: int) -> Tensor:
    copy_kernel[(triton.cdiv(len(source), size),)](
        source, target, len(source), size, num_warps=warps, launch_pdl=HOPPER
    )
    return target


@triton.jit
def matmul_tile(
    block: tl.tensor, a: tl.tensor, b: tl.tensor, scale: tl.tensor, out: tl.tensor,
    m: tl.tensor, n: tl.tensor, k: tl.tensor, tm: tl.constexpr, tn: tl.constexpr, tk: tl.constexpr,
) -> None:  # fmt: skip
    # Bands of eight rows of tiles share their operands in L2.
    band = 8 * tl.cdiv(n, tn)
    first, place = block // band * 8, block % band
    height = tl.minimum(tl.cdiv(m, tm) - first, 8)
    i, j = (first + place % height) * tm, place // height * tn
    if scale is not None:
        columns = j + tl.arange(0, tn)
        factors = tl.load(scale + columns, mask=columns < n, other=0)
    acc = tl.zeros((tm, tn), tl.float32)
    for step in range(tl.cdiv(k, tk)):
        x = a.load([i, step * tk])
        y = b.load([j, step * tk])
        if scale is not None:
            y = (y.to(tl.float32) * factors[:, None]).to(x.dtype)
        acc = tl.dot(x, y.T, acc)
    out.store([i, j], acc.to(out.dtype))


@triton.jit
def matmul_kernel(
    a: tl.tensor, b: tl.tensor, scale: tl.tensor, out: tl.tensor, m: tl.tensor, n: tl.tensor, k: tl.tensor,
    tm: tl.constexpr, tn: tl.constexpr, tk: tl.constexpr, persist: tl.constexpr,
) -> None:  # fmt: skip
    await_previous()
    if persist:
        for block in tl.range(tl.program_id(0), tl.cdiv(m, tm) * tl.cdiv(n, tn), tl.num_programs(0), flatten=True):
            matmul_tile(block, a, b, scale, out, m, n, k, tm, tn, tk)
    else:
        matmul_tile(tl.program_id(0), a, b, scale, out, m, n, k, tm, tn, tk)


def matmul(
    a: Tensor, b: Tensor, scale: Tensor | None, out: Tensor,
    tm: int, tn: int, tk: int, warps: int, stages: int, persist: int,
) -> Tensor:  # fmt: skip
    """out = a·bᵀ. Each row of b is multiplied by its scale, if there is one."""
    (m, k), n = a.shape, len(b)
    blocks = triton.cdiv(m, tm) * triton.cdiv(n, tn)
    if persist and a.is_cuda:
        blocks = min(blocks, torch.cuda.get_device_properties(a.device).multi_processor_count)
    tiled = TensorDescriptor.from_tensor
    matmul_kernel[(blocks,)](
        tiled(a, [tm, tk]), tiled(b, [tn, tk]), scale, tiled(out, [tm, tn]), m, n, k,
        tm, tn, tk, bool(persist), num_warps=warps, num_stages=stages, launch_pdl=HOPPER,
    )  # fmt: skip
    return out


@triton.jit
def attend(
    acc: tl.tensor, top: tl.tensor, total: tl.tensor, q: tl.tensor, k: tl.tensor, v: tl.tensor,
    base: tl.tensor, rows: tl.tensor, lo: tl.tensor, hi: tl.tensor,
    scale: tl.constexpr, window: tl.constexpr, cap: tl.constexpr, tn: tl.constexpr, masked: tl.constexpr,
) -> tuple[tl.tensor, tl.tensor, tl.tensor]:  # fmt: skip
    """Folds the keys from lo to hi into a running softmax. Scores are in units of log 2."""
    for start in range(lo, hi, tn):
        scores = tl.dot(q, k.load([base + start, 0]).T)
        if cap > 0:
            scores = tl.inline_asm_elementwise(
                "tanh.approx.f32 $0, $1;", "=f,f", [scores * (scale / cap)], tl.float32, True, 1
            )
        unit: tl.constexpr = (cap if cap > 0 else scale) * 1.4426950408889634
        if masked:
            age = rows[:, None] - (start + tl.arange(0, tn))[None, :]
            scores = tl.where((age >= 0) & (age < window), scores, float("-inf"))
        new_top = tl.maximum(top, tl.max(scores, 1) * unit)
        weights = tl.exp2(scores * unit - new_top[:, None])
        decay = tl.exp2(top - new_top)
        total = total * decay + tl.sum(weights, 1)
        acc = tl.dot(weights.to(q.dtype), v.load([base + start, 0]), acc * decay[:, None])
        top = new_top
    return acc, top, total


@triton.jit
def attention_kernel(
    queries: tl.tensor, k: tl.tensor, v: tl.tensor, out: tl.tensor, length: tl.tensor,
    scale: tl.constexpr, window: tl.constexpr, cap: tl.constexpr, d: tl.constexpr, tm: tl.constexpr, tn: tl.constexpr,
) -> None:  # fmt: skip
    await_previous()
    first = (tl.num_programs(0) - 1 - tl.program_id(0)) * tm  # the longest blocks go first
    base = tl.program_id(1) * length
    q, rows = queries.load([base + first, 0]), first + tl.arange(0, tm)
    acc, top, total = tl.zeros((tm, d), tl.float32), tl.full((tm,), -1e30, tl.float32), tl.zeros((tm,), tl.float32)
    # Only the tiles at the window's two edges need a mask.
    lo = tl.maximum(first - window + 1, 0) // tn * tn
    inner = tl.minimum(tl.cdiv(tl.maximum(first + tm - window, 0), tn) * tn, first)
    if window < 1 << 30:
        acc, top, total = attend(acc, top, total, q, k, v, base, rows, lo, inner, scale, window, cap, tn, True)
    acc, top, total = attend(acc, top, total, q, k, v, base, rows, inner, first, scale, window, cap, tn, False)
    acc, top, total = attend(acc, top, total, q, k, v, base, rows, first, first + tm, scale, window, cap, tn, True)
    out.store([base + first, 0], (acc / total[:, None]).to(out.dtype))


def attention(
    q: Tensor, k: Tensor, v: Tensor, out: Tensor, window: int, cap: float,
    tm: int, tn: int, warps: int, stages: int,
) -> Tensor:  # fmt: skip
    """Causal attention, for a length that tm divides."""
    batch, heads, length, d = q.shape
    tiled = [TensorDescriptor.from_tensor(x.view(-1, d), [n, d]) for x, n in ((q, tm), (k, tn), (v, tn), (out, tm))]
    attention_kernel[(length // tm, batch * heads)](
        *tiled, length, d**-0.5, window or 1 << 30, float(cap), d, tm, tn,
        num_warps=warps, num_stages=stages, launch_pdl=HOPPER,
    )  # fmt: skip
    return out


@triton.jit
def rowwise_kernel(
    x: tl.tensor,
    weight: tl.tensor,
    bias: tl.tensor,
    out: tl.tensor,
    eps: tl.tensor,
    op: tl.constexpr,
    width: tl.constexpr,
    held: tl.constexpr,
) -> None:
    """A row that is wider than `held` is read twice."""
    await_previous()
    start = tl.program_id(0).to(tl.int64) * width
    i = tl.arange(0, held)
    padding: tl.constexpr = float("-inf") if op == "softmax" else 0.0
    values = tl.load(x + start + i, i < width, padding).to(tl.float32)
    if op == "softmax":
        shift = tl.max(values)
        total = tl.sum(tl.exp(values - shift))
        for at in range(held, width, held):
            more = tl.load(x + start + at + i, at + i < width, padding).to(tl.float32)
            top = tl.maximum(shift, tl.max(more))
            total = total * tl.exp(shift - top) + tl.sum(tl.exp(more - top))
            shift = top
        factor = 1 / total
    else:
        sums, squares = values, values * values
        for at in range(held, width, held):
            more = tl.load(x + start + at + i, at + i < width, padding).to(tl.float32)
            sums, squares = sums + more, squares + more * more
        shift = tl.sum(sums) / width if op == "layernorm" else 0.0
        factor = tl.rsqrt(tl.sum(squares) / width - shift * shift + eps)
    for done in range(0, width, held):
        j = (width - 1) // held * held - done + i  # backwards, while the end is still in L2
        y = values if held >= width else tl.load(x + start + j, j < width).to(tl.float32)
        if op == "softmax":
            y = tl.exp(y - shift) * factor
        else:
            y = (y - shift) * factor * tl.load(weight + j, j < width).to(tl.float32)
        if op == "layernorm":
            y += tl.load(bias + j, j < width).to(tl.float32)
        tl.store(out + start + j, y, j < width)


def rowwise(x: Tensor, weight: Tensor, bias: Tensor, out: Tensor, op: str, eps: float, held: int, warps: int) -> Tensor:
    rowwise_kernel[(len(x),)](x, weight, bias, out, eps, op, x.shape[1], held, num_warps=warps, launch_pdl=HOPPER)
    return out


@triton.jit
def linear_kernel(
    q: tl.tensor, k: tl.tensor, v: tl.tensor, out: tl.tensor, log_decay: tl.tensor, length: tl.tensor,
    scale: tl.constexpr, d: tl.constexpr, n: tl.constexpr, columns: tl.constexpr, turned: tl.constexpr,
) -> None:  # fmt: skip
    """With the state transposed, tensor cores take it from registers."""
    await_previous()
    first, head, tokens = tl.program_id(0) * columns, tl.program_id(1), tl.arange(0, n)
    state = tl.zeros((columns, d) if turned else (d, columns), tl.float32)
    for start in range(0, length, n):
        steps = tl.load(log_decay + head * length + start + tokens, mask=start + tokens < length, other=0) * 1.44269504
        decay, whole = tl.cumsum(steps, 0), tl.sum(steps, 0)
        query, key = q.load([head, start, 0]).reshape(n, d), k.load([head, start, 0]).reshape(n, d)
        value = v.load([head, start, first]).reshape(n, columns)
        scores = tl.dot(query, key.T) * tl.exp2(decay[:, None] - decay[None, :])
        weights = tl.where(tokens[:, None] >= tokens[None, :], scores, 0).to(value.dtype)
        if turned:
            earlier = tl.dot(state.to(query.dtype), query.T) * tl.exp2(decay)[None, :]
            result = (tl.dot(value.T, weights.T, earlier) * scale).to(value.dtype).T
            state = tl.dot((value.T * tl.exp2(whole - decay)[None, :]).to(value.dtype), key, state * tl.exp2(whole))
        else:
            earlier = tl.dot(query, state.to(query.dtype)) * tl.exp2(decay)[:, None]
            result = (tl.dot(weights, value, earlier) * scale).to(value.dtype)
            state = tl.dot(key.T, (value * tl.exp2(whole - decay)[:, None]).to(value.dtype), state * tl.exp2(whole))
        out.store([head, start, first], result.reshape(1, n, columns))


def linear(
    q: Tensor, k: Tensor, v: Tensor, log_decay: Tensor, out: Tensor,
    n: int, columns: int, warps: int, stages: int, turned: int,
) -> Tensor:  # fmt: skip
    """Chunked linear attention in one pass, for a d that is a power of two."""
    batch, heads, length, d = q.shape
    widths = (q, d), (k, d), (v, columns), (out, columns)
    tiled = [TensorDescriptor.from_tensor(x.flatten(0, 1), [1, n, width]) for x, width in widths]
    linear_kernel[(triton.cdiv(v.shape[3], columns), batch * heads)](
        *tiled, log_decay, length, d**-0.5, d, n, columns, turned,
        num_warps=warps, num_stages=stages, launch_pdl=HOPPER,
    )  # fmt: skip
    return out
