"""Record from Transformers what the tests expect: smollm2.json beside this file, and chat/testdata/families.json."""

import json
import random
from pathlib import Path
from typing import Any

import torch
import transformers
from tokenizers import Regex, Tokenizer, decoders, models, normalizers, processors, trainers
from tokenizers import pre_tokenizers as pre
from transformers import AutoModelForCausalLM, PreTrainedTokenizerFast

MODEL, TOKENS = "HuggingFaceTB/SmolLM2-135M-Instruct", 24
QUESTIONS = ["Why is the sky blue?", "What is 12 + 30?", "Write a Go function that adds two numbers.\n\nBe brief 🙂"]
HARD = [
    "",
    "  leading,   inner and trailing spaces   ",
    "tabs\t\tand\r\nline ends \n\n\n  indented\n \n",
    "I'm sure they'LL say it's 'TIS o'clock, DON'T you?",
    "1234567 3.14159 1,000,000 x86_64   42 ½ ٣٤٥ Ⅻ 2²",
    "naïve café, cafe\u0301, Ångström, A\u030a, ﬁn, İstanbul, straße",
    "日本語のテキスト、한국어、Привет, мир! مرحبا שלום नमस्ते ไทย",
    "🙂👩‍👩‍👧‍👦🇳🇴 ❤️ \U0001d400\U0010ffff",
    "no\u00a0break\u2003em\u3000wide\u200bzero\u2028line\u0085next\u00adsoft\x0b\x0c\x1b[0m\x7f",
    "func f(x []int) {\n\treturn x[0] <<= 2 // ...!?\n}\n\n",
    "<|im_start|>user\n<|im_end|> <|im_end<|endoftext|>|>",
    "a" * 70 + " " * 40 + "-" * 70,
]
# The patterns by which the two families split text, with a look-ahead. They differ in how many digits stay together.
PATTERN = r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|%s| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
TEMPLATE = """{{- bos_token }}
{%- set year = strftime_now("%Y") if strftime_now is defined else "none" %}
{% if tools is defined and tools is not none %}
  tools
{% elif messages[0]['role'] != 'system' %}
    {{- '<|im_start|>' + (year | length | string) + '\\n' }}
{% endif %}
{% for message in messages %}
  {% if message.role == 'user' %}
<|im_start|>{{ message.role }}: {{ message['content'] | trim }}{{ eos_token }}
  {% endif %}
{% endfor %}
{% if add_generation_prompt %}answer:{% endif %}
"""


def texts() -> list[str]:
    """Return the hard texts, and some mixed from their pieces."""
    draw, joined = random.Random(1), "".join(HARD)
    starts = [[draw.randrange(len(joined)) for _ in range(8)] for _ in range(12)]
    return HARD + ["".join(joined[i : i + 3] for i in row) for row in starts]


def prompt(tokenizer: Any, question: str) -> list[int]:
    chat = [{"role": "user", "content": question}]
    ids: list[int] = tokenizer.apply_chat_template(chat, add_generation_prompt=True, return_dict=False)
    return ids


def encodings(tokenizer: Any) -> list[dict[str, Any]]:
    return [{"text": text, "ids": tokenizer.encode(text, add_special_tokens=False)} for text in texts()]


def answer(tokenizer: Any, wide: Any, narrow: Any, question: str) -> dict[str, Any]:
    """Return the greedy answer in float32, some logits of each step, and how far off those are in bf16."""
    ids = prompt(tokenizer, question)
    text = wide.generate(torch.tensor([ids]), max_new_tokens=TOKENS, do_sample=False)
    tokens = text[0, len(ids) :].tolist()
    exact, rounded = (model(text[:, :-1]).logits[0, len(ids) - 1 :].float() for model in (wide, narrow))
    spread = torch.randint(exact.shape[1], (len(tokens), 5), generator=torch.Generator().manual_seed(0))
    some = torch.cat([exact.topk(3).indices, spread], dim=1)
    return {
        "question": question,
        "prompt": ids,
        "tokens": tokens,
        "text": tokenizer.decode(tokens, skip_special_tokens=True),
        "some": some.tolist(),
        "logits": [[round(x, 4) for x in row] for row in exact.gather(1, some).tolist()],
        "bf16Error": round(float((rounded - exact).gather(1, some).square().mean().sqrt()), 4),
    }


def families() -> dict[str, Any]:
    """Return small tokenizers of the kinds that Llama 3 and Qwen2 have, and their ids. They share a vocabulary."""
    bpe, found = Tokenizer(models.BPE()), {}
    bpe.pre_tokenizer, bpe.decoder = pre.ByteLevel(add_prefix_space=False, use_regex=False), decoders.ByteLevel()
    special = ["<|endoftext|>", "<|im_start|>", "<|im_end|>"]
    trainer = trainers.BpeTrainer(vocab_size=520, special_tokens=special, initial_alphabet=pre.ByteLevel.alphabet())
    bpe.train_from_iterator(HARD, trainer)  # its merges cross words, so that a wrong split shows
    start = processors.TemplateProcessing(single="<|endoftext|> $A", special_tokens=[("<|endoftext|>", 0)])
    for name, digits, normalizer, post in [
        ("llama3", r"\p{N}{1,3}", None, processors.Sequence([processors.ByteLevel(), start])),
        ("qwen2", r"\p{N}", normalizers.NFC(), processors.ByteLevel()),
    ]:
        split = pre.Split(Regex(PATTERN % digits), "isolated")
        bpe.pre_tokenizer = pre.Sequence([split, pre.ByteLevel(add_prefix_space=False, use_regex=False)])
        bpe.normalizer, bpe.post_processor = normalizer, post
        settings = {"bos_token": special[0], "eos_token": special[2], "chat_template": TEMPLATE}
        tokenizer, parts = PreTrainedTokenizerFast(tokenizer_object=bpe, **settings), json.loads(bpe.to_str())
        model, question = parts.pop("model"), HARD[1]
        found[name] = {"tokenizer": parts, "settings": settings, "texts": encodings(tokenizer), "question": question}
        found[name] |= {"prompt": prompt(tokenizer, question), "plain": tokenizer.encode(question)}
    return {"model": model, "families": found}


def save(path: Path, values: dict[str, Any]) -> None:
    path.write_text(json.dumps({"transformers": transformers.__version__, **values}, separators=(",", ":")) + "\n")


def main() -> None:
    # AutoTokenizer would rebuild it as GPT-2's, without the step of tokenizer.json that splits off digits.
    here, tokenizer = Path(__file__).resolve().parent, PreTrainedTokenizerFast.from_pretrained(MODEL)
    wide, narrow = (AutoModelForCausalLM.from_pretrained(MODEL, dtype=t) for t in (torch.float32, torch.bfloat16))
    with torch.no_grad():
        answers = [answer(tokenizer, wide, narrow, question) for question in QUESTIONS]
    save(here / "smollm2.json", {"texts": encodings(tokenizer), "answers": answers})
    save(here.parent / "chat/testdata/families.json", families())


if __name__ == "__main__":
    main()
