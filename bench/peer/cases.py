"""A function for each kind of problem. It gives the exact answer and the peers.

A case's first peer is PyTorch's own, where it has one: gotile's error is held against it.
"""

import bisect
import functools
import importlib
import itertools
import tempfile
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, TypeVar

import torch
from torch import Tensor
from torch.nn import functional
from torch.nn.attention import SDPBackend, sdpa_kernel

import timing
import tuning

T = TypeVar("T")
TUNED = "max-autotune-no-cudagraphs"  # the timer makes the graph

skipped: set[str] = set()  # names of peers
shared: dict[str, Any] = {}  # what one problem's sets of operands have in common


@dataclass
class Peer:
    name: str
    variants: dict[str, timing.Run]  # the fastest counts
    work: float = 0  # if set, the peer is a yardstick that does other work, and is not checked
    timer: Callable[[list[timing.Run]], timing.Timer] = timing.replayer
    unless: str = ""  # it is left out if the peer of this name has run


@dataclass
class Case:
    reference: Callable[[Tensor], Tensor]  # the given rows of the output, in float64
    peers: list[Peer]


def only(name: str, run: timing.Run) -> Peer:
    return Peer(name, {"": run})


def once(key: str, make: Callable[[], T]) -> T:
    if key not in shared:
        shared[key] = make()
    made: T = shared[key]
    return made


def with_triton(name: str, configs: Iterable[tuning.Config], *args: object) -> dict[str, timing.Run]:
    """Returns calls of a function of kernels.py. Nothing imports Triton before one runs."""

    def run(config: tuning.Config) -> Tensor:
        out: Tensor = getattr(importlib.import_module("kernels"), name)(*args, *config)
        return out

    return {} if "triton" in skipped else {f"Triton {config}": functools.partial(run, config) for config in configs}


def tuned(function: Callable[..., Tensor]) -> Callable[..., Tensor]:
    def build() -> Callable[..., Tensor]:
        torch.compiler.reset()
        mode = None if "autotune" in skipped else TUNED
        built: Callable[..., Tensor] = torch.compile(function, dynamic=False, mode=mode)
        return built

    return once("compiled", build)


def compiled(function: Callable[..., Tensor], *args: Tensor) -> Peer:
    return only("compile", lambda: tuned(function)(*args))


def with_blas(run: timing.Run) -> dict[str, timing.Run]:
    """Returns run on each of PyTorch's two backends."""

    def on(backend: str) -> Tensor | tuple[Tensor, ...]:
        torch.backends.cuda.preferred_blas_library(backend)
        try:
            return run()
        finally:
            torch.backends.cuda.preferred_blas_library("default")

    if not torch.cuda.is_available():
        return {"": run}
    return {name: functools.partial(on, name.lower()) for name in ("cuBLAS", "cuBLASLt")}


def copy_of(source: Tensor) -> Peer:
    """The fastest copy. In a graph, that is not copy_."""
    source = source.flatten()
    target = torch.empty_like(source)
    variants: dict[str, timing.Run] = {
        "neg": lambda: torch.neg(source, out=target),
        "copy_": lambda: target.copy_(source),
    }
    variants |= with_triton("copy", [(1024, 4), (2048, 4), (4096, 8)], source, target)
    return Peer("copy", variants, work=2 * source.nbytes)


def copy(like: Tensor) -> Peer:
    """A long copy, for the card's bandwidth."""
    count = 1 << 28 if like.is_cuda else 1 << 12
    return once("copy", lambda: copy_of(torch.randn(count, dtype=torch.bfloat16, device=like.device)))


def exact_product(a: Tensor, b: Tensor) -> Tensor:
    """It converts b in pieces, since a vocabulary's weights are large."""
    return torch.cat([a.double() @ piece.double() for piece in b.split(16384, dim=1)], dim=1)


def grouped_rows(a: Tensor, b: Tensor, rows: Tensor, ends: list[int]) -> Tensor:
    """The given rows, in rising order, of a product in which the rows of a up to ends[i] go with b[i]."""
    groups = itertools.groupby(rows.tolist(), lambda row: bisect.bisect_right(ends, row))
    counts = {group: len(list(run)) for group, run in groups}
    picked = a.view(torch.uint8)[rows].view(a.dtype)  # fp8 cannot be indexed
    return torch.cat([exact_product(x, b[i]) for i, x in zip(counts, picked.split(list(counts.values())), strict=True)])


def matmul(a: Tensor, b: Tensor, transposed: str = "nt") -> Case:
    """a·b, of matrices or batches of them. A "t" marks an operand that is stored transposed."""
    a, b = (x.mT if mark == "t" else x for x, mark in zip((a, b), transposed, strict=True))
    (m, k), n = a.shape[-2:], b.shape[-1]

    def reference(rows: Tensor) -> Tensor:
        flat = a.reshape(-1, k).contiguous()
        return grouped_rows(flat, b.reshape(-1, k, n), rows, list(range(m, len(flat) + 1, m)))

    if a.dtype == torch.float8_e4m3fn:
        one = once("one", lambda: torch.ones((), device=a.device))
        scaled = functools.partial(torch._scaled_mm, a, b, one, one, out_dtype=torch.bfloat16)
        return Case(reference, [only("cublas", lambda: scaled(use_fast_accum=True)), only("cublas-promoted", scaled)])
    out = torch.empty(*a.shape[:-1], n, dtype=a.dtype, device=a.device)
    product = torch.bmm if a.dim() == 3 else torch.mm
    peers = [Peer("cublas", with_blas(lambda: product(a, b, out=out))), compiled(lambda a, b: a @ b, a, b)]
    if transposed == "nt" and a.dim() == 2 and k % 8 == 0:  # its descriptors need aligned rows
        peers.append(Peer("triton", with_triton("matmul", tuning.products(m), a, b.T, None, out)))
    return Case(reference, peers)


def gelu(x: Tensor, w: Tensor, bias: Tensor) -> Case:
    def layer(x: Tensor, w: Tensor, bias: Tensor) -> Tensor:
        return functional.gelu(functional.linear(x, w, bias), approximate="tanh")

    eager = with_blas(lambda: layer(x, w, bias))
    if x.is_cuda:
        eager["cuBLASLt's epilogue"] = lambda: torch._addmm_activation(bias, x, w.T, use_gelu=True)
    return Case(
        lambda rows: layer(x[rows].double(), w.double(), bias.double()),
        [Peer("eager", eager), compiled(layer, x, w, bias)],
    )


def dequantised(x: Tensor, w: Tensor, scale: Tensor) -> Case:
    """x·wᵀ, where each row of the int8 w is scaled and rounded to x's type first."""
    out = torch.empty(len(x), len(w), dtype=x.dtype, device=x.device)
    weights = (w * scale[:, None]).to(x.dtype).double()
    configs = tuning.products(len(x), weight_bytes=1)
    return Case(
        lambda rows: x[rows].double() @ weights.T, [Peer("triton", with_triton("matmul", configs, x, w, scale, out))]
    )


def gathered(x: Tensor, w: Tensor, picked: list[int]) -> Case:
    index = torch.tensor(picked, device=x.device)
    return Case(lambda rows: x[index[rows]].double() @ w.double().T, [Peer("eager", with_blas(lambda: x[index] @ w.T))])


def grouped(a: Tensor, b: Tensor, sizes: list[int]) -> Case:
    """Runs of a's rows, each times its own b[i]ᵀ."""
    ends = list(itertools.accumulate(sizes))
    out = torch.empty(len(a), b.shape[1], dtype=a.dtype, device=a.device)

    offsets = torch.tensor(ends, dtype=torch.int32, device=a.device)
    busy = [
        (a[end - size : end], b[i].T, out[end - size : end])
        for i, (size, end) in enumerate(zip(sizes, ends, strict=True))
        if size
    ]

    def one_by_one() -> Tensor:
        for x, w, y in busy:
            torch.mm(x, w, out=y)
        return out

    return Case(
        lambda rows: grouped_rows(a, b.mT, rows, ends),
        [only("grouped-mm", lambda: torch._grouped_mm(a, b.mT, offsets)), Peer("cublas", with_blas(one_by_one))],
    )


def flex(q: Tensor, k: Tensor, v: Tensor, causal: bool, window: int, cap: float, starts: list[int] | None) -> Peer:
    """FlexAttention. Its mask of blocks is made beforehand, and is not timed."""

    def build() -> Callable[..., Tensor]:
        library = importlib.import_module("torch.nn.attention.flex_attention")
        length = q.shape[2]
        cuts = torch.tensor(starts or [0], device=q.device)
        sequence = torch.bucketize(torch.arange(length, device=q.device), cuts, right=True)

        def sees(_batch: Tensor, _head: Tensor, i: Tensor, j: Tensor) -> Tensor:
            seen = j <= i
            if window:
                seen = seen & (i - j < window)
            return seen & (sequence[i] == sequence[j]) if starts else seen

        def capped(score: Tensor, _batch: Tensor, _head: Tensor, _i: Tensor, _j: Tensor) -> Tensor:
            return cap * torch.tanh(score / cap)

        return functools.partial(
            tuned(library.flex_attention),
            score_mod=capped if cap else None,
            block_mask=library.create_block_mask(sees, None, None, length, length, q.device) if causal else None,
            enable_gqa=q.shape[1] > k.shape[1],
        )

    return only("flex", lambda: once("flex", build)(q, k, v))


def attention(
    q: Tensor,
    k: Tensor,
    v: Tensor,
    causal: bool = False,
    window: int = 0,
    cap: float = 0,
    starts: list[int] | None = None,
) -> Case:
    """A query sees the last `window` keys, or those of its own packed sequence, which begins at one of `starts`."""
    _, heads, queries, d = q.shape
    group = heads // k.shape[1]

    def reference_row(row: int) -> Tensor:
        head, i = divmod(row, queries)
        end = i + 1 + k.shape[2] - queries if causal else k.shape[2]
        start = max([0, end - (window or end), *(s for s in starts or [] if s <= i)])
        keys, values = (x.flatten(0, 1)[head // group, start:end].double() for x in (k, v))
        scores = keys @ q.flatten(0, 2)[row].double() * d**-0.5
        weights: Tensor = (cap * torch.tanh(scores / cap) if cap else scores).softmax(0)
        return weights @ values

    # These name the backends of scaled_dot_product_attention, since sdpa_kernel would act on all threads.
    def cudnn() -> Tensor:
        if not q.is_cuda:
            return functional.scaled_dot_product_attention(q, k, v, is_causal=causal, enable_gqa=group > 1)
        return torch._scaled_dot_product_cudnn_attention(q, k, v, None, False, is_causal=causal)[0]

    def flash() -> Tensor:
        return torch._scaled_dot_product_flash_attention(q, k, v, is_causal=causal)[0]

    if window or cap:
        peers = [
            Peer("triton", with_triton("attention", tuning.attention(d), q, k, v, torch.empty_like(q), window, cap))
        ]
    elif starts:
        peers = []
    else:
        peers = [only("cudnn", cudnn), Peer("flash", {"": flash}, unless="cudnn")] + ([copy(q)] if queries == 1 else [])
    peers.append(flex(q, k, v, causal, window, cap, starts))
    return Case(lambda rows: torch.stack([reference_row(row) for row in rows.tolist()]), peers)


def paged(q: Tensor, k: Tensor, v: Tensor, table: list[int], lengths: list[int]) -> Case:
    """Causal attention on pages of [heads, slots, d]. PyTorch's, which first gathers them, only sets the error."""
    pages = torch.tensor(table, device=q.device).view(len(q), -1)

    def attend(i: int, dtype: torch.dtype) -> Tensor:
        keys, values = (
            x.view(torch.uint8)[pages[i]].view(x.dtype).to(dtype).transpose(0, 1).flatten(1, 2)[None, :, : lengths[i]]
            for x in (k, v)
        )
        seen = torch.ones(q.shape[2], lengths[i], dtype=torch.bool, device=q.device).tril(lengths[i] - q.shape[2])
        with sdpa_kernel(SDPBackend.MATH):
            return functional.scaled_dot_product_attention(q[i, None].to(dtype), keys, values, seen, enable_gqa=True)

    def every(dtype: torch.dtype) -> Tensor:
        return torch.cat([attend(i, dtype) for i in range(len(q))])

    return Case(lambda rows: every(torch.float64).flatten(0, 2)[rows], [only("eager", lambda: every(q.dtype)), copy(q)])


def full_attention(q: Tensor, k: Tensor, v: Tensor) -> Case:
    def reference_row(row: int) -> Tensor:
        head = row // q.shape[2]
        scores = k.flatten(0, 1)[head].double() @ q.flatten(0, 2)[row].double() * q.shape[3] ** -0.5
        weights: Tensor = scores.softmax(0)
        return weights @ v.flatten(0, 1)[head].double()

    peer = only("eager", lambda: functional.scaled_dot_product_attention(q, k, v))
    return Case(lambda rows: torch.stack([reference_row(row) for row in rows.tolist()]), [peer])


def two_scores(q: Tensor, k: Tensor, v: Tensor, rotary_q: Tensor, rotary_k: Tensor) -> Case:
    return full_attention(torch.cat([q, rotary_q], -1), torch.cat([k, rotary_k], -1), v)


def two_values(q: Tensor, k: Tensor, first: Tensor, second: Tensor) -> Case:
    return full_attention(q, k, torch.cat([first, second], -1))


def backward(q: Tensor, k: Tensor, v: Tensor, d_out: Tensor) -> Case:
    """The gradients of causal attention by q, k and v, one after another. Each head is a row."""

    def gradients(inputs: list[Tensor], d_out: Tensor, backend: SDPBackend) -> Callable[[], tuple[Tensor, ...]]:
        inputs = [x.detach().requires_grad_() for x in inputs]
        with torch.enable_grad(), sdpa_kernel(backend):
            out = functional.scaled_dot_product_attention(inputs[0], inputs[1], inputs[2], is_causal=True)
        return lambda: torch.autograd.grad(out, inputs, d_out, retain_graph=True)

    def reference_row(row: int) -> Tensor:
        which, head = divmod(row, q.shape[0] * q.shape[1])
        *inputs, seed = (x.flatten(0, 1)[head][None, None].double() for x in (q, k, v, d_out))
        return gradients(inputs, seed, SDPBackend.MATH)()[which].flatten()

    cudnn = gradients([q, k, v], d_out, SDPBackend.CUDNN_ATTENTION if q.is_cuda else SDPBackend.MATH)
    return Case(lambda rows: torch.stack([reference_row(row) for row in rows.tolist()]), [only("cudnn", cudnn)])


def block_scaled(x: Tensor, w: Tensor, x_scale_t: Tensor, w_scale: Tensor) -> Case:
    """x·wᵀ, with a scale for each 1×128 of x and each 128×128 of w."""
    weights = w.double() * w_scale.repeat_interleave(128, 0).repeat_interleave(128, 1)
    x_scale = x_scale_t.T
    peer = only("cublas", lambda: torch._scaled_mm(x, w.T, x_scale, w_scale.T, out_dtype=torch.bfloat16))
    return Case(lambda rows: x.float()[rows].double() * x_scale[rows].repeat_interleave(128, 1) @ weights.T, [peer])


def experts(x: Tensor, gate: Tensor, up: Tensor, tokens: list[int], sizes: list[int]) -> Case:
    owners = [expert for expert, size in enumerate(sizes) for _ in range(size)]

    def reference_row(row: int) -> Tensor:
        token = x[tokens[row]].double()
        return functional.silu(gate[owners[row]].double() @ token) * (up[owners[row]].double() @ token)

    return Case(lambda rows: torch.stack([reference_row(row) for row in rows.tolist()]), [])


def piecewise(x: Tensor, op: str) -> Case:
    def apply(x: Tensor) -> Tensor:
        return x.softmax(-1) if op == "softmax" else functional.rms_norm(x, x.shape[1:], eps=0)

    return Case(lambda rows: apply(x[rows].double()), [only("eager", lambda: apply(x)), copy(x)])


def cross_entropy(logits: Tensor, labels: list[int]) -> Case:
    """The gradient of each row's loss."""
    wanted = torch.tensor(labels, device=logits.device)
    return Case(
        lambda rows: logits[rows].double().softmax(-1) - functional.one_hot(wanted[rows], logits.shape[1]),
        [copy(logits)],
    )


def rowwise(x: Tensor, weight: Tensor, bias: Tensor, op: str, eps: float) -> Case:
    def apply(x: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
        if op == "softmax":
            return x.softmax(-1)
        if op == "rmsnorm":
            return functional.rms_norm(x, weight.shape, weight, eps)
        return functional.layer_norm(x, weight.shape, weight, bias, eps)

    configs = tuning.rowwise(x.shape[1])
    return Case(
        lambda rows: apply(x[rows].double(), weight.double(), bias.double()),
        [
            only("eager", lambda: apply(x, weight, bias)),
            compiled(apply, x, weight, bias),
            Peer("triton", with_triton("rowwise", configs, x, weight, bias, torch.empty_like(x), op, eps)),
            copy_of(x),
        ],
    )


def add(x: Tensor, y: Tensor) -> Case:
    out = torch.empty_like(x)
    return Case(lambda rows: x[rows].double() + y[rows], [only("eager", lambda: torch.add(x, y, out=out)), copy(x)])


def transpose(x: Tensor) -> Case:
    out = torch.empty(x.T.shape, dtype=x.dtype, device=x.device)
    return Case(lambda rows: x.T[rows].double(), [only("eager", lambda: out.copy_(x.T)), copy(x)])


def launch(x: Tensor, y: Tensor) -> Case:
    out = torch.empty_like(x)
    peer = Peer("eager", {"": lambda: torch.add(x, y, out=out)}, timer=timing.host_timer)
    return Case(lambda rows: x[rows].double() + y[rows], [peer])


def first_launch(a: Tensor, b: Tensor) -> Case:
    """Triton compiles with empty caches, though in a process that has compiled before."""
    out = torch.empty(len(a), len(b), dtype=a.dtype, device=a.device)

    def cold() -> Tensor:
        kernels: Any = importlib.import_module("kernels")
        with tempfile.TemporaryDirectory() as cache, kernels.triton.knobs.cache.scope():
            kernels.triton.knobs.cache.dir = cache
            kernels.matmul_kernel.device_caches.clear()
            kernels.matmul(a, b, None, out, 128, 256, 64, 8, 4, 0)
            timing.wait()
        return out

    peer = Peer("triton", {"": cold}, timer=lambda runs: timing.host_timer(runs, 1))
    return Case(lambda rows: a[rows].double() @ b.double().T, [peer])
