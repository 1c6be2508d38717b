"""The cases of algorithms.go. Keys are the sum of two inputs, and whole numbers one input, rounded.

A reference is rounded to float32 where it is of indices, as gotile's samples are.
"""

import functools

import torch
from torch import Tensor

import timing
from cases import Case, Peer, copy_of, exact_product, only


def elementwise(x: Tensor, y: Tensor) -> Case:
    out = torch.empty_like(x)
    return Case(lambda rows: x[rows].double() + y[rows], [only("eager", lambda: torch.add(x, y, out=out)), copy_of(x)])


def total(x: Tensor) -> Case:
    x.round_()
    return Case(lambda _: x.double().sum().view(1, 1), [only("eager", x.sum), copy_of(x)])


def argmax(x: Tensor, fine: Tensor) -> Case:
    x += fine
    return Case(lambda _: (x == x.max()).nonzero()[:1].float().double(), [only("eager", x.argmax), copy_of(x)])


def cumsum(x: Tensor, width: int) -> Case:
    x.round_()
    out = torch.empty_like(x)
    return Case(
        lambda rows: x.double().cumsum(0).view(-1, width)[rows],
        [only("eager", lambda: torch.cumsum(x, 0, out=out)), copy_of(x)],
    )


def positives(x: Tensor, fine: Tensor, width: int) -> Case:
    """About half of the elements stay, of which the first half are checked.

    masked_select waits for the count, so the host times it. nonzero_static is told the count, and goes into a graph.
    """
    x += fine
    checked, count = len(x) // width // 4 * width, int((x > 0).sum())
    waiting = functools.partial(timing.host_timer, count=5)
    return Case(
        lambda rows: x[x > 0][:checked].view(-1, width)[rows].double(),
        [
            Peer("eager", {"": lambda: x.masked_select(x > 0)[:checked]}, timer=waiting),
            only("static", lambda: x.index_select(0, torch.nonzero_static(x > 0, size=count).view(-1))[:checked]),
            copy_of(x),
        ],
    )


def sort(x: Tensor, fine: Tensor, width: int, result: str) -> Case:
    """PyTorch's sort always carries indices of 64 bits."""
    x += fine
    out = torch.empty_like(x), torch.empty_like(x, dtype=torch.int64)

    def run() -> Tensor:
        found: Tensor = getattr(torch.sort(x, stable=True, out=out), result)
        return found

    return Case(lambda rows: run().view(-1, width)[rows].float().double(), [only("eager", run)])


def topk(x: Tensor, fine: Tensor, k: int) -> Case:
    x += fine
    return Case(lambda rows: x[rows].topk(k).values.double(), [only("eager", lambda: x.topk(k).values)])


def nearest(queries: Tensor, vectors: Tensor, k: int) -> Case:
    """The peer's scores are bf16, which is its quickest, though it then ranks less exactly."""
    return Case(
        lambda rows: exact_product(queries[rows], vectors.T).topk(k).values,
        [only("eager", lambda: (queries @ vectors.T).topk(k).values)],
    )
