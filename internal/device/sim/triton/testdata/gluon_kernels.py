"""Kernels in Gluon, for the instructions that Triton does not choose by itself. Each makes one tile of A times B^T."""

from triton.experimental import gluon
from triton.experimental.gluon import language as gl
from triton.experimental.gluon.language import constexpr, tensor
from triton.experimental.gluon.language.nvidia import blackwell as bw
from triton.experimental.gluon.language.nvidia.blackwell import mbarrier, tma


@gluon.jit
def addresses(start: tensor, ROWS: constexpr, COLUMNS: constexpr, WIDTH: constexpr, LAYOUT: constexpr) -> tensor:
    rows, columns = gl.arange(0, ROWS, gl.SliceLayout(1, LAYOUT)), gl.arange(0, COLUMNS, gl.SliceLayout(0, LAYOUT))
    return start + rows[:, None] * WIDTH + columns[None, :]


@gluon.jit
def room_for(matrix: tma.tensor_descriptor) -> gl.shared_memory_descriptor:
    return gl.allocate_shared_memory(matrix.dtype, matrix.block_shape, matrix.layout)


@gluon.constexpr_function
def rows_layout(rows: int, columns: int, ctas: int, at_once: int) -> bw.TensorMemoryLayout:
    return bw.TensorMemoryLayout((min(rows // ctas, at_once), columns), 1, [[1, 0], [2, 0]][: ctas // 2], ctas > 1)


@gluon.jit
def by_rows(
    TYPE: constexpr, ROWS: constexpr, COLUMNS: constexpr, AT_ONCE: constexpr = 128
) -> bw.tensor_memory_descriptor:
    """Tensor memory for a matrix whose rows the CTAs share out. An instruction takes at most AT_ONCE of them."""
    return bw.allocate_tensor_memory(TYPE, [ROWS, COLUMNS], rows_layout(ROWS, COLUMNS, gl.num_ctas(), AT_ONCE))


@gluon.jit
def fill(memory: bw.tensor_memory_descriptor, start: tensor, WIDTH: constexpr, SHAPE: constexpr) -> None:
    """Copies a matrix to tensor memory, through registers."""
    layout: constexpr = memory.get_reg_layout(instr_variant=SHAPE)
    memory.store(gl.load(addresses(start, memory.shape[0], memory.shape[1], WIDTH, layout)))


@gluon.jit
def drain(memory: bw.tensor_memory_descriptor, start: tensor, SHAPE: constexpr) -> None:
    layout: constexpr = memory.get_reg_layout(instr_variant=SHAPE)
    gl.store(addresses(start, memory.shape[0], memory.shape[1], memory.shape[1], layout), memory.load(layout))


@gluon.jit
def gluon_product(
    a: tma.tensor_descriptor,
    b: tma.tensor_descriptor,
    c: tensor,
    M: constexpr,
    N: constexpr,
    K: constexpr,
    BK: constexpr,
    TRANSPOSED: constexpr,
    SHAPE: constexpr = "32x32b",
    COPIED: constexpr = False,
    AT_ONCE: constexpr = 128,
) -> None:
    """Adds to C, by pairs if there are several CTAs. C moves in the given shape. A may be copied to tensor memory."""
    SHARED: constexpr = gl.num_ctas() > 2  # B, between pairs
    x, y = room_for(a), room_for(b)
    sums = by_rows(gl.float32, M, N, AT_ONCE)
    full, empty = mbarrier.allocate_mbarrier(two_ctas=gl.num_ctas() > 1), mbarrier.allocate_mbarrier()
    mbarrier.init(full, 1)
    mbarrier.init(empty, 2 if SHARED else 1)
    fill(sums, c, N, SHAPE)
    for step in range(K // BK):
        mbarrier.expect(full, a.nbytes_per_cta + b.nbytes_per_cta)
        corner = (step * BK, 0) if TRANSPOSED else (0, step * BK)
        tma.async_load(a, corner, full, x)
        tma.async_load(b, corner, full, y, multicast=SHARED)
        mbarrier.wait(full, step % 2, deps=[x, y])
        if COPIED:
            left = by_rows(a.dtype, M, BK)
            bw.tcgen05_copy(x, left)
        else:
            left = x.permute((1, 0)) if TRANSPOSED else x
        bw.tcgen05_mma(left, y if TRANSPOSED else y.permute((1, 0)), sums, multicast=SHARED, mbarriers=[empty])
        mbarrier.wait(empty, step % 2, deps=[x, y])
    drain(sums, c, SHAPE)


@gluon.jit
def gluon_scaled_pair(
    a: tma.tensor_descriptor,
    b: tma.tensor_descriptor,
    c: tensor,
    a_scales: tensor,
    b_scales: tensor,
    M: constexpr,
    N: constexpr,
    K: constexpr,
    A: constexpr,
    B: constexpr,
    GROUP: constexpr,
) -> None:
    """One step of K. Each CTA holds the scales of its rows of A, and those of all of B."""
    x, y = room_for(a), room_for(b)
    sums = by_rows(gl.float32, M, N)
    scale: constexpr = a_scales.dtype.element_ty
    x_scales = bw.allocate_tensor_memory(scale, [M, K // GROUP], bw.TensorMemoryScalesLayout([[1, 0]]))
    y_scales = bw.allocate_tensor_memory(scale, [N, K // GROUP], bw.TensorMemoryScalesLayout([[0, 0]]))
    full, empty = mbarrier.allocate_mbarrier(two_ctas=True), mbarrier.allocate_mbarrier()
    mbarrier.init(full, 1)
    mbarrier.init(empty, 1)
    fill(x_scales, a_scales, K // GROUP, "32x32b")
    fill(y_scales, b_scales, K // GROUP, "32x32b")
    mbarrier.expect(full, a.nbytes_per_cta + b.nbytes_per_cta)
    tma.async_load(a, [0, 0], full, x)
    tma.async_load(b, [0, 0], full, y)
    mbarrier.wait(full, 0, deps=[x, y])
    bw.tcgen05_mma_scaled(x, y.permute((1, 0)), sums, x_scales, y_scales, A, B, use_acc=False, mbarriers=[empty])
    mbarrier.wait(empty, 0, deps=[x, y])
    drain(sums, c, "32x32b")
