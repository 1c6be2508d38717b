"""Kernels in Triton. A is M by K and B is N by K. Each lies in memory that way, or else transposed."""

import triton
import triton.language as tl
from triton.language import constexpr, tensor


@triton.jit
def tile(start: tensor, row: tensor, column: tensor, ROWS: constexpr, COLUMNS: constexpr, WIDTH: constexpr) -> tensor:
    """The addresses of a tile of a matrix that is WIDTH wide."""
    return start + (row + tl.arange(0, ROWS))[:, None] * WIDTH + (column + tl.arange(0, COLUMNS))[None, :]


@triton.jit
def corner(N: constexpr, BM: constexpr, BN: constexpr) -> tuple[tensor, tensor]:
    return tl.program_id(0) // (N // BN) * BM, tl.program_id(0) % (N // BN) * BN


@triton.jit
def product(
    a: tensor,
    b: tensor,
    c: tensor,
    M: constexpr,
    N: constexpr,
    K: constexpr,
    BM: constexpr,
    BN: constexpr,
    BK: constexpr,
    TRANSPOSED: constexpr,
) -> None:
    m, n = corner(N, BM, BN)
    sums = tl.zeros((BM, BN), c.dtype.element_ty)
    for k in range(0, K, BK):
        if TRANSPOSED:
            x, y = tl.load(tile(a, k, m, BK, BM, M)).T, tl.load(tile(b, k, n, BK, BN, N))
        else:
            x, y = tl.load(tile(a, m, k, BM, BK, K)), tl.load(tile(b, n, k, BN, BK, K)).T
        sums = tl.dot(x, y, sums, out_dtype=sums.dtype)
    tl.store(tile(c, m, n, BM, BN, N), sums)


@triton.jit
def tma_product(
    a: tl.tensor_descriptor,
    b: tl.tensor_descriptor,
    c: tl.tensor_descriptor,
    M: constexpr,
    N: constexpr,
    K: constexpr,
    BM: constexpr,
    BN: constexpr,
    BK: constexpr,
    TRANSPOSED: constexpr,
    SPECIALIZED: constexpr = False,
) -> None:
    """Persistent: the grid may be smaller than the number of tiles."""
    for block in tl.range(tl.program_id(0), M // BM * (N // BN), tl.num_programs(0), warp_specialize=SPECIALIZED):
        m, n = block // (N // BN) * BM, block % (N // BN) * BN
        sums = tl.zeros((BM, BN), c.dtype)
        for k in range(0, K, BK):
            if TRANSPOSED:
                sums = tl.dot(a.load([k, m]).T, b.load([k, n]), sums, out_dtype=sums.dtype)
            else:
                sums = tl.dot(a.load([m, k]), b.load([n, k]).T, sums)
        c.store([m, n], sums)


@triton.jit
def scaled_product(
    a: tensor,
    b: tensor,
    c: tensor,
    a_scales: tensor,
    b_scales: tensor,
    N: constexpr,
    K: constexpr,
    BM: constexpr,
    BN: constexpr,
    BK: constexpr,
    A: constexpr,
    B: constexpr,
    GROUP: constexpr,
    TRANSPOSED: constexpr,
    INTERLEAVED: constexpr = False,
) -> None:
    """GROUP elements along K share a scale. A and B name the elements' types."""
    m, n = corner(N, BM, BN)
    A_PER_BYTE: constexpr = 2 if A == "e2m1" else 1
    B_PER_BYTE: constexpr = 2 if B == "e2m1" else 1
    sums = tl.zeros((BM, BN), tl.float32)
    for k in range(0, K, BK):
        if TRANSPOSED:  # of fp8, with one tile along M
            x, y = tl.load(tile(a, k, m, BK, BM, BM)).T, tl.load(tile(b, k, n, BK, BN, N))
        else:
            x = tl.load(tile(a, m, k // A_PER_BYTE, BM, BK // A_PER_BYTE, K // A_PER_BYTE))
            y = tl.load(tile(b, n, k // B_PER_BYTE, BN, BK // B_PER_BYTE, K // B_PER_BYTE)).T
        x_scales = load_scales(a_scales, m, k // GROUP, BM, BK // GROUP, K // GROUP, INTERLEAVED)
        y_scales = load_scales(b_scales, n, k // GROUP, BN, BK // GROUP, K // GROUP, INTERLEAVED)
        sums = tl.dot_scaled(x, x_scales, A, y, y_scales, B, sums)
    tl.store(tile(c, m, n, BM, BN, N), sums)


@triton.jit
def load_scales(
    start: tensor,
    row: tensor,
    column: tensor,
    ROWS: constexpr,
    COLUMNS: constexpr,
    WIDTH: constexpr,
    INTERLEAVED: constexpr,
) -> tensor:
    """Interleaved scales lie as [row/128][column/4][row%32][row/32%4][column%4], which tcgen05.cp can copy."""
    if INTERLEAVED:
        scales = tl.load(tile(start, row // 128, column * 128, ROWS // 128, COLUMNS * 128, WIDTH * 128))
        return scales.reshape(ROWS // 128, COLUMNS // 4, 32, 4, 4).trans(0, 3, 2, 1, 4).reshape(ROWS, COLUMNS)
    else:
        return tl.load(tile(start, row, column, ROWS, COLUMNS, WIDTH))


@triton.jit
def attention(
    q: tl.tensor_descriptor,
    k: tl.tensor_descriptor,
    v: tl.tensor_descriptor,
    out: tensor,
    KEYS: constexpr,
    D: constexpr,
    BM: constexpr,
    BN: constexpr,
    SPECIALIZED: constexpr = False,
) -> None:
    """The weights are powers of two of the scores."""
    m = tl.program_id(0) * BM
    queries = q.load([m, 0])
    top, total, sums = tl.full((BM,), -1e30, tl.float32), tl.zeros((BM,), tl.float32), tl.zeros((BM, D), tl.float32)
    for n in tl.range(0, KEYS, BN, warp_specialize=SPECIALIZED):
        scores = tl.dot(queries, k.load([n, 0]).T)
        new_top = tl.maximum(top, tl.max(scores, 1))
        weights, fading = tl.exp2(scores - new_top[:, None]), tl.exp2(top - new_top)
        top, total = new_top, total * fading + tl.sum(weights, 1)
        sums = tl.dot(weights.to(queries.dtype), v.load([n, 0]), sums * fading[:, None])
    tl.store(tile(out, m, 0, BM, D, D), sums / total[:, None])
