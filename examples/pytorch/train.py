"""Trains a small transformer twice from one start: with gotile's attention, norms and loss, and with PyTorch's own.

go run ./cmd/gotile export --python ./python/ops
PYTHONPATH=dist python examples/pytorch/train.py

Both run under torch.compile, and on a GPU as a captured graph. The text is drawn from a Markov chain.
"""

import argparse
import statistics
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass

import gotile_ops
import torch
from torch import Tensor, nn
from torch.nn import functional


@dataclass(frozen=True)
class Kernels:
    attention: Callable[[Tensor, Tensor, Tensor], Tensor]
    norm: Callable[[Tensor, Tensor], Tensor]
    loss: Callable[[Tensor, Tensor, Tensor], Tensor]  # of the last states, the output weight and the targets


SIDES = {
    "gotile": Kernels(
        lambda q, k, v: gotile_ops.attention(q, k, v, causal=True),
        lambda x, weight: gotile_ops.rms_norm(x, weight, 1e-5),
        gotile_ops.linear_cross_entropy,
    ),
    "PyTorch": Kernels(
        lambda q, k, v: functional.scaled_dot_product_attention(q, k, v, is_causal=True),
        lambda x, weight: functional.rms_norm(x, weight.shape, weight, 1e-5),
        lambda x, weight, targets: functional.cross_entropy((x @ weight.T).flatten(0, 1).float(), targets.flatten()),
    ),
}


class Block(nn.Module):
    def __init__(self, kernels: Kernels, width: int, heads: int) -> None:
        super().__init__()
        self.kernels, self.heads = kernels, heads
        self.attention_norm, self.mlp_norm = nn.Parameter(torch.ones(width)), nn.Parameter(torch.ones(width))
        self.qkv, self.merge = nn.Linear(width, 3 * width, bias=False), nn.Linear(width, width, bias=False)
        self.up, self.down = nn.Linear(width, 4 * width, bias=False), nn.Linear(4 * width, width, bias=False)

    def forward(self, x: Tensor) -> Tensor:
        qkv = self.qkv(self.kernels.norm(x, self.attention_norm)).unflatten(2, (3, self.heads, -1))
        q, k, v = (part.transpose(1, 2) for part in qkv.unbind(2))
        x = x + self.merge(self.kernels.attention(q, k, v).transpose(1, 2).flatten(2))
        return x + self.down(functional.gelu(self.up(self.kernels.norm(x, self.mlp_norm))))


class Head(nn.Module):
    def __init__(self, kernels: Kernels, width: int, vocabulary: int) -> None:
        super().__init__()
        self.kernels, self.norm = kernels, nn.Parameter(torch.ones(width))
        self.weight = nn.Parameter(0.02 * torch.randn(vocabulary, width))

    def forward(self, x: Tensor, targets: Tensor) -> Tensor:
        return self.kernels.loss(self.kernels.norm(x, self.norm), self.weight, targets)


class Model(nn.Module):
    def __init__(self, kernels: Kernels, o: argparse.Namespace) -> None:
        super().__init__()
        self.embedding = nn.Embedding(o.vocabulary, o.width)
        self.positions = nn.Parameter(0.1 * torch.randn(o.length, o.width))
        self.blocks = nn.Sequential(*(Block(kernels, o.width, o.heads) for _ in range(o.layers)))
        self.head = Head(kernels, o.width, o.vocabulary)
        for part in (*self.blocks, self.head):  # the blocks share one compiled graph
            part.compile(backend=o.backend, fullgraph=True)

    def forward(self, text: Tensor) -> Tensor:
        return self.head(self.blocks(self.embedding(text[:, :-1]) + self.positions), text[:, 1:])


def draw_text(o: argparse.Namespace) -> Tensor:
    """Return [steps, batch, length + 1] tokens. Each token has four that may follow it, and low ones are likelier."""
    successors = (o.vocabulary ** torch.rand(o.vocabulary, 4)).long() - 1
    text = torch.randint(4, (o.length + 1, o.steps, o.batch))
    for t in range(o.length):
        text[t + 1] = successors[text[t], text[t + 1]]
    return text.movedim(0, 2).contiguous()


def as_graph(step: Callable[[Tensor], Tensor], like: Tensor) -> Callable[[Tensor], Tensor]:
    """Capture a step, which must have run before, so that the host's part of it takes no time."""
    graph, batch = torch.cuda.CUDAGraph(), like.clone()
    with torch.cuda.graph(graph, stream=torch.cuda.current_stream()):
        loss = step(batch)

    def replay(text: Tensor) -> Tensor:
        batch.copy_(text)
        graph.replay()
        return loss.clone()

    return replay


def train(kernels: Kernels, o: argparse.Namespace) -> tuple[list[float], float]:
    """Return the loss of each step, and the median seconds that one takes."""
    torch.manual_seed(1)
    with torch.device(o.device):
        text, model = draw_text(o), Model(kernels, o).bfloat16()
    optimizer = torch.optim.AdamW(model.parameters(), lr=o.rate, fused=True, capturable=o.graph)

    def direct(batch: Tensor) -> Tensor:
        loss = model(batch)
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()
        return loss.detach()

    losses, times = [direct(text[0]).item()], []  # which compiles
    step = as_graph(direct, text[0]) if o.graph else direct
    for run in text[1:].split(10):  # the host waits only between runs of steps
        start = time.perf_counter()
        losses += torch.stack([step(batch) for batch in run]).tolist()
        times.append((time.perf_counter() - start) / len(run))
    return losses, statistics.median(times)


def main(argv: list[str]) -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    sizes = {"steps": 200, "batch": 4, "length": 2048, "layers": 6, "width": 768, "heads": 6, "vocabulary": 50304}
    for name, default in sizes.items():
        parser.add_argument("--" + name, type=int, default=default)
    parser.add_argument("--rate", type=float, default=5e-4, help="the learning rate")
    parser.add_argument("--device", default="cuda" if torch.cuda.is_available() else "cpu")
    parser.add_argument("--backend", default="inductor", help="of torch.compile")
    parser.add_argument("--no-graph", dest="graph", action="store_false", help="do not capture the step")
    o = parser.parse_args(argv)
    if o.steps < 2:
        parser.error("--steps must be at least 2")
    o.graph = o.graph and o.device != "cpu"
    if o.graph:
        torch.cuda.set_stream(torch.cuda.Stream())  # the default one cannot be captured

    (ours, our_time), (theirs, their_time) = (train(kernels, o) for kernels in SIDES.values())
    gotile_ops.synchronize()
    print("step  gotile  PyTorch")
    for step in sorted({*range(0, o.steps, max(1, o.steps // 10)), o.steps - 1}):
        print(f"{step + 1:4} {ours[step]:7.4f} {theirs[step]:8.4f}")
    gap = max(abs(a - b) / b for a, b in zip(ours, theirs, strict=True))
    print(f"The losses differ by at most {gap:.2%}.")
    print(
        f"A step takes {our_time * 1e3:.2f} ms, against {their_time * 1e3:.2f} ms: a ratio of {their_time / our_time:.2f}."
    )


if __name__ == "__main__":
    main(sys.argv[1:])
