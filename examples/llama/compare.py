"""Compare the llama program with Transformers' Llama under torch.compile, on seeded random weights."""

import argparse
import copy
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers
from transformers import LlamaConfig, LlamaForCausalLM
from transformers.cache_utils import Cache, StaticLayer

DEVICE = torch.device("cuda" if torch.cuda.is_available() else "cpu")
REPEATS = 5

SHAPES = {
    # vocabulary, hidden, intermediate, layers, heads, key heads, trained positions, shard size
    "1b": (128256, 2048, 8192, 16, 32, 8, 8192, "1GB"),  # Llama 3.2 1B
    "tiny": (1000, 256, 704, 2, 8, 2, 64, "1MB"),
}


def write_model(shape: str, folder: Path) -> Any:
    """Return a bf16 model with seeded weights, which is also saved to folder in shards."""
    vocabulary, hidden, inner, layers, heads, key_heads, trained, shard = SHAPES[shape]
    config = LlamaConfig(
        vocab_size=vocabulary,
        hidden_size=hidden,
        intermediate_size=inner,
        num_hidden_layers=layers,
        num_attention_heads=heads,
        num_key_value_heads=key_heads,
        max_position_embeddings=131072,
        rms_norm_eps=1e-5,
        initializer_range=hidden**-0.5,
        tie_word_embeddings=True,
        eos_token_id=None,
        rope_parameters={
            "rope_type": "llama3",
            "rope_theta": 500000.0,
            "factor": 32.0,
            "low_freq_factor": 1.0,
            "high_freq_factor": 4.0,
            "original_max_position_embeddings": trained,
        },
    )
    torch.manual_seed(0)
    with DEVICE:
        model = LlamaForCausalLM(config).eval()
    # Module.to would also round RoPE's frequencies, which from_pretrained keeps in float32.
    for weight in model.parameters():
        if weight.dim() == 1:
            weight.uniform_(0.5, 1.5)
        weight.data = weight.data.bfloat16()
    model.save_pretrained(folder, max_shard_size=shard)
    return model


@dataclass
class Program:
    """gotile's side."""

    path: Path
    folder: Path

    def run(self, prompts: torch.Tensor, tokens: int, *flags: str) -> tuple[list[list[int]], str]:
        """Return the tokens that follow each prompt, and the log."""
        command = [str(self.path), "-model", str(self.folder), "-ids", "-n", str(tokens), *flags]
        environment = {"GOTILE_DEVICE": DEVICE.type, **os.environ}
        ids = [str(prompt) for prompt in prompts.tolist()]
        done = subprocess.run(command + ids, env=environment, capture_output=True, text=True, check=False)
        if done.returncode != 0:
            raise RuntimeError(f"{self.path} failed: {done.stderr}")
        return [[int(token) for token in line.split()] for line in done.stdout.splitlines()], done.stderr

    def logits(self, prompts: torch.Tensor, tokens: int) -> tuple[torch.Tensor, torch.Tensor]:
        """Return the texts without their last tokens, and the logits of each token generated."""
        with tempfile.TemporaryDirectory() as folder:
            answers, _ = self.run(prompts, tokens, "-logits", f"{folder}/logits.npy")
            logits = torch.from_numpy(np.load(f"{folder}/logits.npy")).view(len(prompts), tokens, -1)
        return torch.cat([prompts, prompts.new_tensor(answers)[:, :-1]], dim=1), logits

    def speed(self, prompts: torch.Tensor, tokens: int) -> float:
        """Return the tokens a second of decoding, or for one token those of reading the prompt."""
        _, log = self.run(prompts, tokens, "-repeat", str(REPEATS))
        if tokens == 1:
            return int(prompts.numel()) / float(re.findall(r"([0-9.]+) ms", log)[0]) * 1000
        return float(re.findall(r"([0-9.]+) tokens/s", log)[0])


class Peer:
    """Transformers' modules. One compiled layer serves all, and a CUDA graph replays a whole step."""

    def __init__(self, model: Any, prompts: torch.Tensor, tokens: int) -> None:
        self.model, self.prompts, self.tokens = model, prompts, tokens
        self.slots = torch.arange(prompts.shape[1] + tokens, device=DEVICE)
        self.position = self.slots[: prompts.shape[1]].clone()
        self.caches = [Cache(layers=[StaticLayer(len(self.slots))]) for _ in model.model.layers]
        parts = (self.before, type(model.model.layers[0]).forward, self.after)
        compiled = [torch.compile(part, dynamic=False, fullgraph=True) for part in parts]
        if tokens == 1:  # it is spared the writes to a cache, and the mask
            self.step = replayed(lambda: self.read(prompts, [None] * len(self.caches), *compiled))
            return
        self.first = self.read(prompts, self.caches, *parts)
        self.token, self.position = self.first.clone(), self.position[-1:] + 1

        def step() -> None:
            self.token.copy_(self.read(self.token, self.caches, *compiled))
            self.position.add_(1)

        self.step = replayed(step)

    def before(self, ids: torch.Tensor) -> tuple[torch.Tensor, Any, torch.Tensor]:
        x = self.model.model.embed_tokens(ids)
        mask = torch.where(self.slots <= self.position[:, None], 0, -torch.inf).to(x.dtype)[None, None]
        return x, self.model.model.rotary_emb(x, self.position[None]), mask

    def after(self, x: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        logits = self.model.lm_head(self.model.model.norm(x[:, -1:]))
        return logits, logits.argmax(-1)

    def read(self, ids: torch.Tensor, caches: list[Any], *parts: Callable[..., Any]) -> torch.Tensor:
        """Return the next tokens, and keep their logits."""
        before, forward, after = parts
        x, turns, mask = before(ids)
        for layer, cache in zip(self.model.model.layers, caches, strict=True):
            x = forward(layer, x, None if cache is None else mask, past_key_values=cache, position_embeddings=turns)
        self.logits, token = after(x)
        return token

    def rewind(self) -> None:
        """Go back to the end of the prompts."""
        if self.tokens > 1:
            self.token.copy_(self.first)
            for length in [self.position, *(cache.layers[0].cumulative_length for cache in self.caches)]:
                length.fill_(self.prompts.shape[1])

    def first_logits(self) -> tuple[torch.Tensor, torch.Tensor]:
        """Return the texts that the first step reads to the end, and its logits."""
        self.rewind()
        self.step()
        return self.prompts if self.tokens == 1 else torch.cat([self.prompts, self.first], dim=1), self.logits

    def speed(self) -> float:
        """Return what Program.speed does."""
        steps = max(self.tokens - 1, 1)
        count = self.prompts.numel() if self.tokens == 1 else len(self.prompts)
        return int(count) / seconds(self.step, steps, self.rewind)


def replayed(step: Callable[[], object]) -> Callable[[], object]:
    """Run step, and return it as a CUDA graph if there is a GPU."""
    step()
    if DEVICE.type != "cuda":
        return step
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        step()
    replay: Callable[[], object] = graph.replay
    return replay


def seconds(step: Callable[[], object], steps: int, prepare: Callable[[], None] = lambda: None) -> float:
    """Return the median time of a step, over some runs of so many."""
    times, sync = [], torch.cuda.synchronize if DEVICE.type == "cuda" else lambda: None
    for _ in range(REPEATS):
        prepare()
        sync()
        start = time.perf_counter()
        for _ in range(steps):
            step()
        sync()
        times.append((time.perf_counter() - start) / steps)
    return statistics.median(times)


def bandwidth() -> float:
    """Return the bytes a second that the faster of two copies reads and writes."""
    source = torch.randn(1 << 28 if DEVICE.type == "cuda" else 1 << 20, dtype=torch.bfloat16, device=DEVICE)
    target = torch.empty_like(source)
    copies = (lambda: target.copy_(source), lambda: torch.neg(source, out=target))
    return 2 * int(source.nbytes) / min(seconds(each, 20) for each in copies)


def error(exact: Any, texts: torch.Tensor, logits: torch.Tensor) -> float:
    """Return the relative RMS error of the logits of the texts' last tokens."""
    want = exact(texts.to(DEVICE), logits_to_keep=logits.shape[1], use_cache=False).logits
    return float((logits.to(want) - want).norm() / want.norm())


def report(program: Program, model: Any, work: dict[str, tuple[torch.Tensor, int]]) -> bool:
    """Print each measurement, and say whether gotile's errors are at most twice PyTorch's."""
    exact, right = copy.deepcopy(model).float(), True
    for layer in model.model.layers:
        layer.self_attn.layer_idx = 0  # each gets a cache of its own, so that all are alike to the compiler
    with ThreadPoolExecutor() as pool:
        checks = {name: pool.submit(program.logits, prompts, min(n, 17)) for name, (prompts, n) in work.items()}
        peers = {name: Peer(model, prompts.to(DEVICE), tokens) for name, (prompts, tokens) in work.items()}
    for name, (prompts, tokens) in work.items():
        peer = peers[name]
        errors = error(exact, *checks[name].result()), error(exact, *peer.first_logits())
        theirs, ours = peer.speed(), program.speed(prompts, tokens)
        print(f"{name}: gotile {ours:.0f} tokens/s, torch.compile {theirs:.0f}, ratio {ours / theirs:.2f}")
        print(f"  logit error against float32: gotile {errors[0]:.3g}, torch.compile {errors[1]:.3g}")
        if len(prompts) == 1 and tokens > 1:
            rate, size = bandwidth(), sum(weight.nbytes for weight in model.parameters())
            print(f"  a copy's {rate / 1e9:.0f} GB/s allow {rate / size:.0f}: gotile has {ours * size / rate:.3f}")
        right = right and errors[0] <= 2 * errors[1]
    return right


def main() -> int:
    """Return 1 if an error of gotile's is more than twice PyTorch's."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path, help="the built llama example")
    parser.add_argument("--shape", choices=SHAPES, default="1b")
    parser.add_argument("--long", type=int, default=2048, help="tokens in the prompt whose reading is timed")
    parser.add_argument("--prompt", type=int, default=128, help="tokens in the prompts that are continued")
    parser.add_argument("--tokens", type=int, default=128, help="tokens to generate, at least 3")
    parser.add_argument("--batch", type=int, default=32)
    args = parser.parse_args()
    if min(args.long, args.prompt, args.batch) < 1 or args.tokens < 3:
        parser.error("--tokens must be at least 3, and the other counts at least 1")

    card = torch.cuda.get_device_name() if DEVICE.type == "cuda" else "cpu"
    print(f"{card}, PyTorch {torch.__version__}, Transformers {transformers.__version__}: shape {args.shape}")
    with torch.no_grad(), tempfile.TemporaryDirectory() as folder:
        model = write_model(args.shape, Path(folder))
        work = {
            f"{name}, {batch} × {length} + {tokens}": (torch.randint(model.config.vocab_size, (batch, length)), tokens)
            for name, batch, length, tokens in [
                ("decoding", 1, args.prompt, args.tokens),
                ("decoding", args.batch, args.prompt, args.tokens),
                ("reading", 1, args.long, 1),
            ]
        }
        return 0 if report(Program(args.program.resolve(), Path(folder)), model, work) else 1


if __name__ == "__main__":
    sys.exit(main())
