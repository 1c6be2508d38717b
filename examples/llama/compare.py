"""Compare the llama program with Hugging Face's Llama in PyTorch, on seeded random weights."""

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
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch.nn.attention import SDPBackend, sdpa_kernel
from transformers import DynamicCache, LlamaConfig, LlamaForCausalLM, StaticCache

SHAPES = {
    # vocabulary, hidden, intermediate, layers, heads, key heads, trained positions, shard size
    "1b": (128256, 2048, 8192, 16, 32, 8, 8192, "1GB"),  # Llama 3.2 1B
    "tiny": (1000, 256, 704, 2, 8, 2, 64, "1MB"),
}


def write_model(shape: str, folder: Path, device: torch.device) -> Any:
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
    with device:
        model = LlamaForCausalLM(config).eval()
    # Module.to would also round RoPE's frequencies, which from_pretrained keeps in float32.
    for weight in model.parameters():
        if weight.dim() == 1:
            weight.uniform_(0.5, 1.5)
        weight.data = weight.data.bfloat16()
    model.save_pretrained(folder, max_shard_size=shard)
    return model


@dataclass
class Trial:
    """One model and prompt, for both sides."""

    program: Path
    folder: Path
    model: Any
    prompt: torch.Tensor  # [1, length]
    tokens: int

    def run_program(self, *flags: str) -> tuple[list[int], str]:
        """Return the tokens that the program generates, and its log."""
        command = [str(self.program), "-n", str(self.tokens), *flags, str(self.folder)]
        environment = {"GOTILE_DEVICE": self.prompt.device.type, **os.environ}
        ids = [str(token) for token in self.prompt[0].tolist()]
        done = subprocess.run(command + ids, env=environment, capture_output=True, text=True, check=False)
        if done.returncode != 0:
            raise RuntimeError(f"{self.program} failed: {done.stderr}")
        return [int(token) for token in done.stdout.split()], done.stderr

    def errors(self) -> tuple[float, float]:
        """Return the RMS error of gotile's logits and of PyTorch's in bf16, relative to float32's."""
        path = self.folder / "logits.npy"
        tokens, _ = self.run_program("-logits", str(path))
        text = torch.cat([self.prompt, self.prompt.new_tensor([tokens[:-1]])], dim=1)
        exact = copy.deepcopy(self.model).float()(text).logits[0, -len(tokens) :]
        ours = torch.from_numpy(np.load(path)).to(exact.device)
        theirs = self.model(text).logits[0, -len(tokens) :]
        return float((ours - exact).norm() / exact.norm()), float((theirs - exact).norm() / exact.norm())

    def gotile_speed(self) -> float:
        """Return the program's tokens a second."""
        _, log = self.run_program()
        return float(re.findall(r"([0-9.]+) tokens/s", log)[0])

    def prefill(self, cache: Any) -> torch.Tensor:
        """Read the prompt into cache, and return the next token."""
        token: torch.Tensor = self.model(self.prompt, past_key_values=cache, logits_to_keep=1).logits.argmax(-1)
        return token

    def eager_speed(self) -> float:
        """Return the tokens a second of a plain loop, which never waits for the GPU."""
        cache = DynamicCache(config=self.model.config)
        token = self.prefill(cache)
        # cuDNN's attention would plan anew for each length.
        with sdpa_kernel([SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]):
            return self.speed(lambda: token.copy_(self.model(token, past_key_values=cache).logits.argmax(-1)))

    def graph_speed(self) -> float:
        """Return the tokens a second of a step with a static cache, replayed as a CUDA graph if there is a GPU."""
        slots = torch.arange(self.prompt.shape[1] + self.tokens, device=self.prompt.device)
        cache = StaticCache(config=self.model.config, max_cache_len=len(slots))
        token, position = self.prefill(cache), self.prompt.new_tensor([[self.prompt.shape[1]]])

        def step() -> None:
            mask = (slots <= position)[None, None]
            out = self.model(token, attention_mask=mask, position_ids=position, past_key_values=cache)
            token.copy_(out.logits.argmax(-1))
            position.add_(1)

        step()
        if not token.is_cuda:
            return self.speed(step)
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            step()
        return self.speed(graph.replay)

    def speed(self, step: Callable[[], object]) -> float:
        """Return the median speed of four runs, which together take no more steps than the program does."""
        steps, speeds = (self.tokens - 1) // 4, []
        for _ in range(4):
            self.wait()
            start = time.perf_counter()
            for _ in range(steps):
                step()
            self.wait()
            speeds.append(steps / (time.perf_counter() - start))
        return statistics.median(speeds)

    def wait(self) -> None:
        """Wait for the GPU, if there is one."""
        if self.prompt.is_cuda:
            torch.cuda.synchronize()


def report(trial: Trial) -> bool:
    """Print each measurement, and say whether gotile's error is at most twice PyTorch's."""
    ours, theirs = trial.errors()
    print(f"logit error against float32: gotile {ours:.3g}, PyTorch bf16 {theirs:.3g}, ratio {ours / theirs:.2f}")
    speed = trial.gotile_speed()
    print(f"gotile         {speed:8.1f} tokens/s")
    for name, measure in {"PyTorch eager": trial.eager_speed, "PyTorch graph": trial.graph_speed}.items():
        other = measure()
        print(f"{name:14} {other:8.1f} tokens/s  gotile is {speed / other:.2f} times as fast")
    return ours <= 2 * theirs


def main() -> int:
    """Return 1 if gotile's error is more than twice PyTorch's."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path, help="the built llama example")
    parser.add_argument("--shape", choices=SHAPES, default="1b")
    parser.add_argument("--prompt", type=int, default=128, help="tokens in the prompt")
    parser.add_argument("--tokens", type=int, default=129, help="tokens to generate, at least 5")
    args = parser.parse_args()
    if args.prompt < 1 or args.tokens < 5:
        parser.error("--prompt must be at least 1, and --tokens at least 5")

    device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
    card = torch.cuda.get_device_name() if device.type == "cuda" else "cpu"
    print(f"{card}, PyTorch {torch.__version__}: shape {args.shape}, {args.prompt} + {args.tokens} tokens")
    with torch.no_grad(), tempfile.TemporaryDirectory() as folder:
        model = write_model(args.shape, Path(folder), device)
        prompt = torch.randint(model.config.vocab_size, (1, args.prompt), device=device)
        return 0 if report(Trial(args.program.resolve(), Path(folder), model, prompt, args.tokens)) else 1


if __name__ == "__main__":
    sys.exit(main())
