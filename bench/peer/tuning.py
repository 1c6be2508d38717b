"""The spaces in which the Triton peers are tuned: every configuration that Hopper's registers and shared memory hold."""

import itertools

SHARED_BYTES = 227 << 10
Config = tuple[int, ...]


def products(rows: int, weight_bytes: int = 2) -> list[Config]:
    """Tile rows, columns and depth, warps, stages, and whether blocks persist."""
    heights = (16, 64) if rows <= 64 else (64, 128, 256)
    space = itertools.product(heights, (64, 128, 256), (64, 128), (4, 8), (3, 4, 5, 6), (0, 1))
    return [
        (m, n, k, warps, stages, persist)
        for m, n, k, warps, stages, persist in space
        if stages * k * (2 * m + weight_bytes * n) <= SHARED_BYTES
        and m * n <= 128 * 32 * warps  # a thread's sums
        and (warps == 4 or m * n >= 128 * 128)
    ]


def attention(depth: int) -> list[Config]:
    """Queries and keys of a tile, warps and stages."""
    space = itertools.product((64, 128, 256), (32, 64, 128), (4, 8, 16), (1, 2, 3, 4))
    return [
        (m, n, warps, stages)
        for m, n, warps, stages in space
        if n <= m and 16 <= m // warps <= 32 and 2 * depth * (m + 2 * stages * n) <= SHARED_BYTES
    ]


def rowwise(width: int) -> list[Config]:
    """The elements held at once, and the warps."""
    whole = 1 << (width - 1).bit_length()
    helds = {min(whole, most) for most in (1024, 2048, 4096, 8192, 16384, 32768, 65536)}
    space = itertools.product(sorted(helds), (1, 2, 4, 8, 16, 32))
    return [(held, warps) for held, warps in space if 4 <= held // (32 * warps) <= 64]


def linear(depth: int, width: int) -> list[Config]:
    """The tokens of a chunk, the columns of a block, warps, stages, and whether the state is held transposed."""
    space = itertools.product((32, 64, 128), (16, 32, 64, 128), (4, 8), (2, 3), (0, 1))
    return [
        (n, columns, warps, stages, turned)
        for n, columns, warps, stages, turned in space
        if columns <= width
        and 2 * stages * n * (2 * depth + columns) <= SHARED_BYTES
        and n * n + (n + depth) * columns <= 192 * 32 * warps  # a thread's sums
        and (columns >= 16 * warps if turned else n >= 64 and (warps == 4 or n * columns >= 64 * 64))
    ]


def warp_products(rows: int, tma: bool) -> list[Config]:
    """For mma.sync: tile rows, columns and depth, warps, stages, and whether TMA loads. Others were never near the best."""
    tiles = [(128, 128, 32, 4, 4), (128, 128, 64, 4, 3), (128, 256, 64, 8, 3), (64, 128, 64, 4, 4), (64, 64, 64, 4, 4)]
    if rows <= 64:
        tiles = [(16, 32, 256, 4, 4), (16, 64, 128, 4, 4), (32, 64, 128, 4, 4), (64, 64, 64, 4, 4), (64, 128, 64, 4, 4)]
    return [(*tile, by) for tile in tiles for by in range(1 + tma)]


def warp_attention(depth: int, tma: bool) -> list[Config]:
    """For mma.sync: queries and keys of a tile, warps, stages, and whether TMA loads."""
    tiles = [(128, 64, 4, 3), (128, 32, 4, 3), (128, 64, 8, 3), (64, 64, 4, 2)]
    if depth > 128:
        tiles = [(128, 64, 8, 2), (128, 32, 8, 3), (64, 32, 4, 2)]
    return [(*tile, by) for tile in tiles for by in range(1 + tma)]
