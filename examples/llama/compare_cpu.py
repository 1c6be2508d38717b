"""Compare the llama program on the cpu device with llama.cpp, on a trained model in bf16 and on the same cores."""

import argparse
import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

import gguf
import torch
from huggingface_hub import snapshot_download
from safetensors.torch import load_file
from transformers import AutoTokenizer

MODEL, QUESTION, TOKENS, TURNS = "HuggingFaceTB/SmolLM2-135M-Instruct", "Why is the sky blue?", 64, 3


def convert(folder: Path, path: Path) -> None:
    """Write the model in llama.cpp's format, with its matrices as they are."""
    config, bpe = (json.loads((folder / name).read_text()) for name in ("config.json", "tokenizer.json"))
    heads = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
    writer = gguf.GGUFWriter(path, "llama")
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(heads["q_proj"])
    writer.add_head_count_kv(heads["k_proj"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])

    tokens, special = sorted(bpe["model"]["vocab"], key=bpe["model"]["vocab"].get), len(bpe["added_tokens"])
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types([gguf.TokenType.CONTROL] * special + [gguf.TokenType.NORMAL] * (len(tokens) - special))
    writer.add_token_merges(bpe["model"]["merges"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)

    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    for name, weight in load_file(folder / "model.safetensors").items():
        if count := heads.get(name.split(".")[-2]):  # its RoPE turns neighbours
            weight = weight.unflatten(0, (count, 2, -1)).transpose(1, 2).flatten(0, 2)
        theirs = names.get_name(name, try_suffixes=[".weight"])
        if weight.dim() == 1:
            writer.add_tensor(theirs, weight.float().numpy())
        else:
            writer.add_tensor(theirs, weight.view(torch.uint8).numpy(), raw_dtype=gguf.GGMLQuantizationType.BF16)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def run(*command: object) -> subprocess.CompletedProcess[str]:
    environment = {**os.environ, "GOTILE_DEVICE": "cpu"}
    return subprocess.run([str(word) for word in command], env=environment, capture_output=True, text=True, check=True)


def main() -> int:
    """Return 1 if the two answers start differently."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path, help="the built llama example")
    parser.add_argument("peer", type=Path, help="the folder that holds llama-bench and llama-simple")
    args = parser.parse_args()
    folder = Path(snapshot_download(MODEL, allow_patterns=["config.json", "tokenizer*.json", "model.safetensors"]))
    tokenizer, cores = AutoTokenizer.from_pretrained(folder), len(os.sched_getaffinity(0))
    chat = [{"role": "user", "content": QUESTION}]
    prompt = tokenizer.apply_chat_template(chat, tokenize=False, add_generation_prompt=True)

    with tempfile.TemporaryDirectory() as scratch:
        model, ours, theirs = Path(scratch) / "model.gguf", [], []
        convert(folder, model)
        start = run(args.peer / "llama-simple", "-m", model, "-n", 8, prompt).stdout.split("assistant\n")[-1].strip()
        for _ in range(TURNS):
            done = run(args.program.resolve(), "-model", folder, "-n", TOKENS, "-repeat", 1, QUESTION)
            ours.append(float(re.findall(r"([0-9.]+) tokens/s", done.stderr)[0]))
            flags = f"-t {cores} -p 0 -d {len(tokenizer.encode(prompt))} -n {TOKENS} -fa 0,1 -r 1 -o json"
            results = json.loads(run(args.peer / "llama-bench", "-m", model, *flags.split()).stdout)
            theirs.append(max(result["avg_ts"] for result in results))
    a, b = statistics.median(ours), statistics.median(theirs)
    print(f"{results[0]['cpu_info']}, {cores} cores: gotile {a:.1f} tokens/s, llama.cpp {b:.1f}, ratio {a / b:.2f}")
    print(f"gotile: {done.stdout[: len(start)]!r}, llama.cpp: {start!r}")
    return 0 if start and done.stdout.startswith(start) else 1


if __name__ == "__main__":
    sys.exit(main())
