"""Tests of gotile_ops, against PyTorch's own in float64. python_test.go runs this, on the GPU too if there is one."""

from pathlib import Path

import gotile_ops
import pytest
import torch
from torch.nn import functional
from torch.testing import assert_close
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map_only

gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")


@pytest.fixture(params=["cpu", pytest.param("cuda", marks=gpu)])
def device(request):
    torch.manual_seed(1)
    with torch.device(request.param):
        yield request.param
    gotile_ops.synchronize()


def trained(*shape):
    return torch.randn(shape, dtype=torch.bfloat16).requires_grad_()


def targets(*shape):
    return torch.randint(50, shape).index_fill(0, torch.tensor(1), -100)


def plain_cross_entropy(logits, targets, reduction="mean"):
    return functional.cross_entropy(logits.movedim(-1, 1), targets, reduction=reduction)


def integers(*values):
    return torch.tensor(values, dtype=torch.int32)


def plain_attention(query, key, value, seen, cap=None):
    key, value = (x.repeat_interleave(query.shape[1] // x.shape[1], 1) for x in (key, value))
    scores = query @ key.mT * query.shape[-1] ** -0.5
    scores = cap * torch.tanh(scores / cap) if cap else scores
    return scores.masked_fill(~seen, -1e30).softmax(-1) @ value * seen.any(-1, keepdim=True)


def causal(queries, keys):
    return torch.ones(queries, keys, dtype=torch.bool).tril(keys - queries)


def packed_attention(query, key, value, _starts):
    seen = torch.block_diag(causal(9, 9), causal(11, 11), ~causal(1, 4).expand(4, 4)).triu(-5)
    return plain_attention(query, key, value, seen, cap=3)


def heads():
    return [fixed(2, 24, 4, 32).transpose(1, 2).requires_grad_(), trained(2, 2, 24, 32), trained(2, 2, 24, 16)]


def pages():
    return [integers([2, 0], [1, 3]), integers(20, 7)]


def paged_attention(query, keys, values, table, lengths):
    def of(pages, i):
        return pages[table[i]].transpose(0, 1).flatten(1, 2)[None, :, : lengths[i]]

    return torch.cat(
        [plain_attention(query[i, None], of(keys, i), of(values, i), causal(2, lengths[i])) for i in (0, 1)]
    )


def latent_attention(query, latents, table, lengths):
    return paged_attention(query, latents[:, None], latents[:, None, :, :32], table, lengths)


def recurrence(query, key, value, log_decay):
    state, out = 0, []
    for q, k, v, a in zip(*(x.unbind(2) for x in (query, key, value, log_decay)), strict=True):
        state = a.exp()[..., None, None] * state + k[..., None] * v[..., None, :]
        out.append((q[..., None] * state).sum(2) * q.shape[-1] ** -0.5)
    return torch.stack(out, 2)


def sequences(make):
    return [
        make(1, 2, 6, 16),
        make(1, 2, 6, 16),
        make(1, 2, 6, 32),
        (-torch.rand(1, 2, 6)).requires_grad_(make is trained),
    ]


def in_two_calls(*inputs):
    state = torch.zeros(1, 2, 16, 32)
    parts = zip(*(x.split(4, 2) for x in inputs), strict=True)
    return torch.cat([gotile_ops.continue_linear_attention(state, *part) for part in parts], 2)


def experts_layer(x, router, gate_up, down):
    return gotile_ops.mixture_of_experts(x, gate_up, down, *gotile_ops.route(router, 2, normalize=True))


def plain_experts(x, router, gate_up, down):
    logits, chosen = router.topk(2)
    return plain_mixture(x, gate_up, down, chosen, logits.softmax(-1))


def plain_mixture(x, gate_up, down, chosen, weights):
    gate, up = torch.einsum("td,tkhd->tkh", x, gate_up[chosen]).chunk(2, -1)
    return torch.einsum("tkh,tkdh,tk->td", functional.silu(gate) * up, down[chosen], weights)


def codes(low, high, *shape):
    return torch.randint(low, high, shape, dtype=torch.uint8)


def nibbles(pairs):
    return torch.stack([pairs & 15, pairs >> 4], 1).flatten(0, 1).long()


def from_mxfp4(pairs, scales):
    sizes = torch.tensor([0, 0.5, 1, 1.5, 2, 3, 4, 6], dtype=torch.float64)
    return torch.cat([sizes, -sizes])[nibbles(pairs)] * (scales - 127.0).exp2().repeat_interleave(32, 0)


def fp8(*shape):
    return torch.randn(shape).to(torch.float8_e4m3fn)


def in_groups(a, a_scales, b, b_scales, _ends):
    return torch.cat([a[:2] @ b[0] * b_scales[0], a[2:4] @ b[1] * b_scales[1], 0 * a[4:] @ b[0]]) * a_scales


def fixed(*shape):
    return trained(*shape).detach()


# For each case: our function, the same in PyTorch, and what makes their arguments.
CASES = {
    "softmax": (gotile_ops.softmax, lambda x: x.softmax(-1), lambda: [trained(2, 3, 50)]),
    "rms_norm": (
        gotile_ops.rms_norm,
        lambda x, weight: functional.rms_norm(x, [50], weight, 1e-5),
        lambda: [trained(2, 3, 50), torch.randn(50, requires_grad=True)],
    ),
    "layer_norm": (
        gotile_ops.layer_norm,
        lambda x, weight, bias: functional.layer_norm(x, [50], weight, bias),
        lambda: [trained(6, 50), trained(50), trained(50)],
    ),
    "cross_entropy": (gotile_ops.cross_entropy, plain_cross_entropy, lambda: [trained(3, 4, 50), targets(3, 4)]),
    "cross_entropy of each": (
        lambda x, t: gotile_ops.cross_entropy(x, t.int(), reduction="none"),
        lambda x, t: plain_cross_entropy(x, t, "none"),
        lambda: [trained(3, 4, 50), targets(3, 4)],
    ),
    "linear_cross_entropy": (
        gotile_ops.linear_cross_entropy,
        lambda x, weight, t: plain_cross_entropy(x @ weight.T, t),
        lambda: [trained(3, 4, 2), trained(50, 2), targets(3, 4)],
    ),
    "matmul": (gotile_ops.matmul, torch.matmul, lambda: [trained(2, 1, 5, 16), trained(3, 16, 8)]),
    "matmul by a weight": (gotile_ops.matmul, torch.matmul, lambda: [trained(2, 5, 16), trained(16, 8)]),
    "matmul by a vector": (gotile_ops.matmul, torch.matmul, lambda: [trained(2, 5, 16), trained(16)]),
    "matmul of a vector": (gotile_ops.matmul, torch.matmul, lambda: [trained(16), trained(2, 16, 8)]),
    "grouped_matmul": (
        gotile_ops.grouped_matmul,
        lambda a, b: [x @ y for x, y in zip(a, b, strict=True)],
        lambda: [[trained(3, 16), trained(5, 8)], [trained(16, 8), trained(8, 24)]],
    ),
    "attention": (
        lambda q, k, v: gotile_ops.attention(q, k, v, causal=True),
        lambda q, k, v: plain_attention(q, k, v, causal(24, 24)),
        heads,
    ),
    "attention with all options": (
        lambda q, k, v, starts: gotile_ops.attention(q, k, v, causal=True, window=6, soft_cap=3.0, starts=starts),
        packed_attention,
        lambda: [*(x[:1].detach().requires_grad_() for x in heads()), integers(0, 9, 20)],
    ),
    "paged_attention": (
        gotile_ops.paged_attention,
        paged_attention,
        lambda: [fixed(2, 4, 2, 32), fixed(4, 2, 16, 32), fixed(4, 2, 16, 32), *pages()],
    ),
    "latent_attention": (
        lambda *args: gotile_ops.latent_attention(*args, value_size=32, scale=48**-0.5),
        latent_attention,
        lambda: [fixed(2, 4, 2, 48), fixed(4, 16, 48), *pages()],
    ),
    "linear_attention": (gotile_ops.linear_attention, recurrence, lambda: sequences(trained)),
    "continue_linear_attention": (in_two_calls, recurrence, lambda: sequences(fixed)),
    "mixture_of_experts": (
        experts_layer,
        plain_experts,
        lambda: [trained(5, 32), torch.randn(5, 4, requires_grad=True), trained(4, 32, 32), trained(4, 32, 16)],
    ),
    "mixture_of_experts with skipped routes": (
        gotile_ops.mixture_of_experts,
        lambda x, gate_up, down, weights, chosen: plain_mixture(x, gate_up, down, chosen, weights * (chosen >= 0)),
        lambda: [
            trained(3, 32),
            trained(4, 32, 32),
            trained(4, 32, 16),
            torch.rand(3, 2, requires_grad=True),
            integers([3, -1], [-1, -1], [0, 3]),
        ],
    ),
    "route by a softmax": (
        lambda logits: gotile_ops.route(logits, 2, scale=2.5)[0],
        lambda logits: 2.5 * logits.softmax(1).topk(2)[0],
        lambda: [torch.randn(5, 6, requires_grad=True)],
    ),
    "route by sigmoids": (
        lambda logits: gotile_ops.route(logits, 3, sigmoid=True, normalize=True)[0],
        lambda logits: functional.normalize(logits.sigmoid().topk(3)[0], p=1),
        lambda: [torch.randn(5, 6, requires_grad=True)],
    ),
    "ragged_matmul": (
        gotile_ops.ragged_matmul,
        lambda a, b, _ends: torch.cat([a[:2] @ b[0], a[2:5] @ b[2], 0 * a[5:] @ b[1]]),
        lambda: [trained(6, 16), trained(3, 16, 8), integers(2, 2, 5)],
    ),
    "sample": (
        lambda logits, top_k, seeds: gotile_ops.sample(logits, 0.7, top_k, 0.9, seeds),
        lambda logits, top_k, seeds: logits.argmax(-1),
        lambda: [torch.randn(3, 100), integers(1, 1, 1), torch.arange(3)],
    ),
    "int4_matmul": (
        gotile_ops.int4_matmul,
        lambda a, b, scales: a @ ((nibbles(b) - 8) * scales.repeat_interleave(32, 0)),
        lambda: [trained(3, 64), codes(0, 256, 16, 32).T, fixed(2, 16)],
    ),
    "int4_matmul of no terms": (
        gotile_ops.int4_matmul,
        lambda a, b, _scales: a @ b.to(a.dtype),
        lambda: [trained(3, 0), codes(0, 256, 0, 16), fixed(0, 16)],
    ),
    "mxfp4_matmul": (
        gotile_ops.mxfp4_matmul,
        lambda a, b, scales: a @ from_mxfp4(b, scales),
        lambda: [trained(3, 64), codes(0, 256, 16, 32).T, codes(125, 129, 2, 16)],
    ),
    "scaled_matmul": (
        gotile_ops.scaled_matmul,
        lambda a, a_scales, b, b_scales: from_mxfp4(a.T, a_scales.T).T @ from_mxfp4(b, b_scales),
        lambda: [codes(0, 256, 3, 32), codes(125, 129, 3, 2), codes(0, 256, 16, 32).T, codes(125, 129, 2, 16)],
    ),
    "block_scaled_matmul": (
        gotile_ops.block_scaled_matmul,
        lambda a, a_scales, b, b_scales: a @ b * a_scales * b_scales,
        lambda: [fp8(5, 128), torch.rand(5, 1), fp8(16, 128).T, torch.rand(1, 1)],
    ),
    "block_scaled_matmul in groups": (
        gotile_ops.block_scaled_matmul,
        in_groups,
        lambda: [fp8(5, 128), torch.rand(5, 1), fp8(2, 16, 128).mT, torch.rand(2, 1, 1), integers(2, 4)],
    ),
    "convert": (lambda x: gotile_ops.convert(x.T, torch.float32), lambda x: x.T, lambda: [trained(3, 5)]),
}
TWICE_DIFFERENTIABLE = {
    "matmul",
    "grouped_matmul",
    "convert",
    "linear_attention",
    "route",
    "int4_matmul",
    "mxfp4_matmul",
}
each_case = pytest.mark.parametrize("name", CASES)


def outcome(function, args):
    """Returns the results, and the gradients of a fixed sum of them."""
    results = tree_leaves(function(*args))
    inputs = [x for x in tree_leaves(args) if x.requires_grad]
    if not inputs:
        return results
    total = sum((y * torch.arange(y.numel()).view(y.shape).remainder(5).sub(1)).sum() for y in results)
    return [y.detach() for y in (*results, *torch.autograd.grad(total, inputs))]


def widened(args):
    return tree_map_only(torch.Tensor, lambda x: x.double() if x.is_floating_point() else x.clone(), args)


def assert_near(got, want):
    for x, y in zip(got, want, strict=True):
        assert x.shape == y.shape
        assert (x.double() - y.double()).norm() <= 0.01 * y.double().norm()


@each_case
def test_values_and_gradients(name, device):
    ours, theirs, make = CASES[name]
    args = make()
    assert_near(outcome(ours, args), outcome(theirs, widened(args)))


class Calls(TorchDispatchMode):
    """Collects a call of each of our operators."""

    def __init__(self):
        super().__init__()
        self.seen = {}

    def __torch_dispatch__(self, op, types, args=(), kwargs=None):
        if op.namespace == "gotile_ops":
            self.seen.setdefault(op, args)
        return op(*args, **(kwargs or {}))


@pytest.mark.parametrize("name", [name for name in CASES if " " not in name])
def test_opcheck(name, device):
    ours, _, make = CASES[name]
    with Calls() as calls:
        outcome(ours, make())
    assert calls.seen
    for op, args in calls.seen.items():
        differentiable = "backward" not in op.name()
        args = tree_map_only(
            torch.Tensor, lambda x, d=differentiable: x.detach().requires_grad_(d and x.requires_grad), args
        )
        if any(getattr(x, "dtype", None) == torch.float8_e4m3fn for x in args):  # which test_schema cannot compare
            torch.library.opcheck(
                op, args, test_utils=["test_autograd_registration", "test_faketensor", "test_aot_dispatch_dynamic"]
            )
        else:
            torch.library.opcheck(op, args)


def test_compile(device):
    def everything(*args):
        return [ours(*own) for (ours, _, _), own in zip(CASES.values(), args, strict=True)]

    args = [make() for _, _, make in CASES.values()]
    backend = "inductor" if device == "cuda" else "aot_eager"  # on the CPU, inductor takes a minute
    assert_near(outcome(torch.compile(everything, backend=backend, fullgraph=True), args), outcome(everything, args))


@gpu
@each_case
def test_capture(name):
    ours, _, make = CASES[name]
    with torch.device("cuda"):
        args, graph = make(), torch.cuda.CUDAGraph()
        before = tree_map_only(torch.Tensor, lambda x: x.detach().clone().requires_grad_(x.requires_grad), args)
        with torch.cuda.graph(graph):
            got = outcome(ours, args)
        graph.replay()
        assert_close(got, outcome(ours, before), rtol=0, atol=0)


def test_sampling_follows_pytorchs_generator(device):
    logits = torch.tensor([0.0, 0.0, -torch.inf, 0.693]).expand(4000, 4)
    torch.manual_seed(2)
    first, second = gotile_ops.sample(logits), gotile_ops.sample(logits)
    torch.manual_seed(2)
    assert torch.equal(gotile_ops.sample(logits), first) and not torch.equal(first, second)
    assert_close(first.bincount() / 4000, torch.tensor([0.25, 0.25, 0, 0.5]), atol=0.03, rtol=0)


def test_the_example_trains_as_pytorch_does(monkeypatch, capsys):
    monkeypatch.syspath_prepend(Path(__file__).parent.parent / "examples" / "pytorch")
    sizes = "--steps 30 --batch 2 --length 32 --layers 1 --width 64 --heads 2 --vocabulary 50"
    __import__("train").main(f"{sizes} --rate 0.01 --device cpu --backend aot_eager".split())
    table = [[float(word) for word in line.split()[1:]] for line in capsys.readouterr().out.splitlines()[1:-2]]
    ours, theirs = torch.tensor(table).T
    assert ours[-1] < 0.6 * ours[0]
    assert_close(ours, theirs, rtol=0.02, atol=0)


@pytest.mark.parametrize("rows", [0, 4])
def test_the_mean_loss_of_no_target_spoils_no_gradient(rows, device):
    x, weight, ignored = trained(rows, 8), trained(50, 8), torch.full((rows,), -100)
    for loss in gotile_ops.cross_entropy(x @ weight.T, ignored), gotile_ops.linear_cross_entropy(x, weight, ignored):
        assert loss.isnan()  # as PyTorch's is
        assert_close(torch.autograd.grad(loss, (x, weight)), (torch.zeros_like(x), torch.zeros_like(weight)))


@pytest.mark.parametrize(("dtype", "ignored"), [(torch.uint8, -100), (torch.int16, 156 + 2**16)])
def test_narrow_targets_are_not_taken_for_ignored_ones(dtype, ignored, device):
    x, weight, classes = torch.randn(3, 8), torch.randn(200, 8), torch.tensor([1, 156, 3])
    want = functional.cross_entropy(x @ weight.T, classes)
    assert_close(gotile_ops.cross_entropy(x @ weight.T, classes.to(dtype), ignored), want)
    assert_close(gotile_ops.linear_cross_entropy(x, weight, classes.to(dtype), ignored), want)


def curvature(function, args):
    """Returns the gradients of the squared norm of a gradient."""
    inputs = [x for x in tree_leaves(args) if x.requires_grad]
    total = sum(y.float().square().sum() for y in tree_leaves(function(*args)))
    grads = torch.autograd.grad(total, inputs, create_graph=True)
    return torch.autograd.grad(sum(grad.float().square().sum() for grad in grads), inputs)


@each_case
def test_a_second_derivative_is_right_or_refused(name, device):
    ours, theirs, make = CASES[name]
    args = make()
    if name.split()[0] in TWICE_DIFFERENTIABLE:
        assert_near(curvature(ours, args), curvature(theirs, widened(args)))
    elif any(x.requires_grad for x in tree_leaves(args)):
        with pytest.raises(RuntimeError, match="no second derivative|no autograd formula"):
            curvature(ours, args)


def test_no_number_is_taken_for_the_default(device):
    calls = [
        lambda: gotile_ops.attention(*heads(), scale=0.0),
        lambda: gotile_ops.attention(*heads(), scale=1e-50),
        lambda: gotile_ops.attention(*heads(), soft_cap=1e-50),
        lambda: gotile_ops.linear_attention(*sequences(fixed), scale=1e-50),
        lambda: gotile_ops.route(fixed(2, 4), 2, scale=1e-50),
        lambda: gotile_ops.sample(fixed(2, 4), top_p=1e-50),
    ]
    for call in calls:
        with pytest.raises(ValueError, match="must not be 0 as a float32"):
            call()


def test_errors(device):
    x = torch.randn(3, 5)
    with pytest.raises(RuntimeError, match=r"x is \[3 5\], so weight must be \[5\], but it is \[4\]"):
        gotile_ops.rms_norm(x, torch.ones(4))
    with pytest.raises(TypeError, match="bfloat16 or float16 or float32 or float64, not a tensor of int64"):
        gotile_ops.softmax(x.long())
    with pytest.raises(ValueError, match="a target for each row"):
        gotile_ops.cross_entropy(x, torch.tensor([1]))
    with pytest.raises(gotile_ops.Fault, match="neither a class nor the one to ignore"):
        gotile_ops.cross_entropy(x, torch.tensor([1, 5, 0]))
        gotile_ops.synchronize()
    with pytest.raises(TypeError, match="seeds must be integers"):
        gotile_ops.sample(x, seeds=torch.rand(3))
    narrow = torch.randn(16, 16).to(torch.float8_e4m3fn).requires_grad_()
    with pytest.raises(RuntimeError, match="quantised factors has no gradient"):
        gotile_ops.matmul(narrow, narrow.T).sum().backward()
    with pytest.raises(RuntimeError, match="paged_attention has no gradient: it is for decoding"):
        gotile_ops.paged_attention(
            trained(2, 4, 2, 32), fixed(4, 2, 16, 32), fixed(4, 2, 16, 32), *pages()
        ).sum().backward()
