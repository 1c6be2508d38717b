"""The cases of patterns.go: attention's gradients, its other patterns of scores, and attention in fp8."""

import contextlib
import functools
import importlib
from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor
from torch._functorch import config
from torch.nn import functional
from torch.nn.attention import SDPBackend, sdpa_kernel

import timing
from cases import Case, once, only, skipped, tuned

Attend = Callable[[Tensor, Tensor, Tensor], Tensor]
QUERIES = 1024  # that the reference takes at once


@dataclass
class Rules:
    """The first two methods take indices that broadcast, as FlexAttention gives them."""

    causal: bool
    window: int = 0
    cap: float = 0
    alibi: float = 0
    prefix: int = 0
    sequence: Tensor | None = None  # of each token
    table: Tensor | None = None  # of biases, by head and age

    def sees(self, i: Tensor, j: Tensor) -> Tensor:
        seen = j <= i if self.causal else j >= 0
        if self.window:
            seen = seen & (i - j < self.window)
        if self.prefix:
            seen = seen | (j < self.prefix)
        return seen if self.sequence is None else seen & (self.sequence[i] == self.sequence[j])

    def change(self, score: Tensor, head: Tensor | int, i: Tensor, j: Tensor) -> Tensor:
        if self.table is not None:
            return score + self.table[head, (i - j).clamp(0, self.table.shape[1] - 1)]
        if self.cap:
            return self.cap * torch.tanh(score / self.cap)
        return score + self.alibi * (head + 1) * (j - i) if self.alibi else score

    def scores(self, queries: Tensor, keys: Tensor, head: int, first: int) -> tuple[Tensor, Tensor]:
        """Those of some queries of one head, from the first on, and the keys that they are for: all that some see."""
        i = torch.arange(first, first + len(queries), device=keys.device)[:, None]
        j = torch.arange(len(keys), device=keys.device)
        j = j[self.sees(i, j[None]).any(0)]
        changed = self.change(queries @ keys[j].T * keys.shape[1] ** -0.5, head, i, j)
        return changed.masked_fill(~self.sees(i, j), -torch.inf), j

    def attend(self, queries: Tensor, keys: Tensor, values: Tensor, head: int, first: int) -> Tensor:
        scores, j = self.scores(queries, keys, head, first)
        return scores.softmax(1) @ values[j]


def exact_rows(rules: Rules, q: Tensor, k: Tensor, v: Tensor, rows: Tensor) -> Tensor:
    def exact(row: int) -> Tensor:
        head, i = divmod(row, q.shape[2])
        keys, values = (x.flatten(0, 1)[head * k.shape[1] // q.shape[1]].double() for x in (k, v))
        return rules.attend(q.flatten(0, 2)[row, None].double(), keys, values, head % q.shape[1], i)

    return torch.cat([exact(row) for row in rows.tolist()])


def exact_gradient(rules: Rules, q: Tensor, k: Tensor, v: Tensor, d_out: Tensor, row: int) -> Tensor:
    """The rows are the heads of the gradient by q, then by k, then by v."""
    heads, group = q.shape[0] * q.shape[1], q.shape[1] // k.shape[1]
    which, key_head = (-1, row // group) if row < heads else divmod(row - heads, heads // group)
    members = [row] if row < heads else list(range(key_head * group, (key_head + 1) * group))
    picked = (q.flatten(0, 1)[members], k.flatten(0, 1)[key_head], v.flatten(0, 1)[key_head])
    queries, keys, values = leaves = [x.double().requires_grad_() for x in picked]
    with torch.enable_grad():
        for n, head in enumerate(members):
            for i in range(0, q.shape[2], QUERIES):
                out = rules.attend(queries[n, i : i + QUERIES], keys, values, head % q.shape[1], i)
                torch.autograd.backward(out, d_out.flatten(0, 1)[head, i : i + QUERIES].double())
    gradient = leaves[1 + which].grad
    assert gradient is not None
    return gradient.flatten()


def cudnn(causal: bool, q: Tensor, k: Tensor, v: Tensor) -> Tensor:
    with sdpa_kernel(SDPBackend.CUDNN_ATTENTION if q.is_cuda else SDPBackend.MATH):
        return functional.scaled_dot_product_attention(q, k, v, is_causal=causal, enable_gqa=q.shape[1] > k.shape[1])


def flex(rules: Rules, q: Tensor, k: Tensor, v: Tensor) -> Tensor:
    """FlexAttention. Its mask of blocks is made once, and is not timed."""

    def build() -> Attend:
        library = importlib.import_module("torch.nn.attention.flex_attention")
        config.donated_buffer = False  # a backward pass runs many times

        def sees(_batch: Tensor, _head: Tensor, i: Tensor, j: Tensor) -> Tensor:
            return rules.sees(i, j)

        def change(score: Tensor, _batch: Tensor, head: Tensor, i: Tensor, j: Tensor) -> Tensor:
            return rules.change(score, head, i, j)

        blocks = library.create_block_mask(sees, None, None, q.shape[2], k.shape[2], q.device)
        attend = tuned(library.flex_attention)
        return functools.partial(attend, score_mod=change, block_mask=blocks, enable_gqa=q.shape[1] > k.shape[1])

    return once("flex", build)(q, k, v)


def gradients(attend: Attend, inputs: list[Tensor], d_out: Tensor) -> timing.Run:
    """The forward pass runs now, so that no graph captures it."""
    leaves = [x.detach().requires_grad_() for x in inputs]
    with torch.enable_grad():
        out = attend(*leaves)
    return lambda: torch.autograd.grad(out, leaves, d_out, retain_graph=True)


def pattern(
    q: Tensor,
    k: Tensor,
    v: Tensor,
    *d_out: Tensor,
    backward: bool,
    causal: bool,
    starts: list[int] | None = None,
    ages: int = 0,
    **more: int,
) -> Case:
    tokens = torch.arange(q.shape[2], device=q.device)
    sequence = torch.bucketize(tokens, tokens.new_tensor(starts), right=True) if starts else None
    table = torch.arange(q.shape[1] * ages, device=q.device).view(-1, ages) % 11 / 4 if ages else None
    rules = Rules(causal, sequence=sequence, table=table, **more)
    name, attend = (
        ("flex", functools.partial(flex, rules))
        if more or starts or ages
        else ("cudnn", functools.partial(cudnn, causal))
    )
    if not backward:
        return Case(functools.partial(exact_rows, rules, q, k, v), [only(name, lambda: attend(q, k, v))])
    prepared = functools.cache(lambda: gradients(attend, [q, k, v], d_out[0]))
    with contextlib.suppress(Exception):  # a peer that fails here does so again in its turn, and is left out
        if name not in skipped:
            prepared()
    peers = [only(name, lambda: prepared()())]
    return Case(lambda rows: torch.stack([exact_gradient(rules, q, k, v, d_out[0], i) for i in rows.tolist()]), peers)


def fp8_attention(q: Tensor, k: Tensor, v: Tensor, causal: bool, fp8_weights: bool) -> Case:
    """PyTorch has none, so its side only sets the error. It rounds the weights to fp8, or else works in bf16."""
    rules = Rules(causal)

    def rounded(head: int) -> Tensor:
        keys, values = (x.flatten(0, 1)[head * k.shape[1] // q.shape[1]].float() for x in (k, v))
        scores, _ = rules.scores(q.flatten(0, 1)[head].float(), keys, 0, 0)
        weights = (scores - scores.amax(1, keepdim=True)).exp() * 256
        return (weights.to(q.dtype).float() @ values / weights.sum(1, keepdim=True)).bfloat16()

    def eager() -> Tensor:
        if fp8_weights:
            return torch.stack([rounded(head) for head in range(q.shape[0] * q.shape[1])])
        return cudnn(causal, q.bfloat16(), k.bfloat16(), v.bfloat16())

    return Case(functools.partial(exact_rows, rules, q, k, v), [only("eager", eager)])
