"""Attention, for training and for decoding. Shapes are [batch, heads, tokens, d], with any strides."""

import torch
from torch import Tensor

from . import _go
from ._runtime.operators import differentiate, operator, without_gradient
from .options import check_nonzero

_DECODING = "it is for decoding: train with attention"


def _new_like(x: Tensor, d: int, dtype: torch.dtype | None = None) -> Tensor:
    """Return a tensor whose heads and tokens lie in the order of x's, so that merging the heads needs no copy."""
    if x.dim() != 4:
        raise ValueError(f"gotile_ops: attention takes [batch, heads, tokens, d], not {x.shape}")
    order = (0, 2, 1, 3) if x.stride(1) < x.stride(2) else (0, 1, 2, 3)
    return torch.empty_permuted((*x.shape[:3], d), order, dtype=dtype or x.dtype, device=x.device)


def _options(causal: bool, scale: float | None, **others: object) -> dict[str, object]:
    check_nonzero("scale", scale)
    return {"Causal": causal, "Scale": scale, **others}


@operator()
def attention_forward(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    starts: Tensor | None,
    key_starts: Tensor | None,
    causal: bool,
    scale: float | None,
    window: int,
    soft_cap: float,
) -> tuple[Tensor, Tensor]:
    check_nonzero("soft_cap", soft_cap or None)
    out = _new_like(query, value.shape[-1], torch.bfloat16 if query.element_size() == 1 else None)
    log_sum = query.new_empty(query.shape[:3], dtype=torch.float32)
    if starts is not None:  # Go leaves alone the rows that lie in no sequence
        out.zero_(), log_sum.zero_()
    options = _options(causal, scale, Window=window, Starts=starts, KeyStarts=key_starts)
    _go.Attention(out, log_sum, query, key, value, options, soft_cap)
    return out, log_sum


@operator()
def attention_backward(
    grad_out: Tensor,
    out: Tensor,
    log_sum: Tensor,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    starts: Tensor | None,
    key_starts: Tensor | None,
    causal: bool,
    scale: float | None,
    window: int,
    soft_cap: float,
) -> tuple[Tensor, Tensor, Tensor]:
    if query.element_size() == 1:
        raise RuntimeError("gotile_ops: attention in fp8 has no gradient: train in bfloat16")
    grads = _new_like(query, query.shape[3]), _new_like(key, key.shape[3]), _new_like(value, value.shape[3])
    for grad in grads if starts is not None else ():
        grad.zero_()
    options = _options(causal, scale, Window=window, Starts=starts, KeyStarts=key_starts)
    _go.AttentionBackward(*grads, grad_out, out, log_sum, query, key, value, options, soft_cap)
    return grads


differentiate(attention_forward, ["out", "log_sum"], attention_backward, ["query", "key", "value"])


def attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    *,
    causal: bool = False,
    scale: float | None = None,
    window: int = 0,
    soft_cap: float = 0.0,
    starts: Tensor | None = None,
    key_starts: Tensor | None = None,
) -> Tensor:
    """Return softmax(scale · query @ key.mT) @ value. key and value may have fewer heads, and fp8 gives bfloat16.

    causal and window align the last query with the last key. starts, in int32, cuts the tokens into packed sequences,
    and key_starts the keys, if they differ; a token in none gets zeros. soft_cap turns a score s into c·tanh(s/c).
    """
    return attention_forward(query, key, value, starts, key_starts, causal, scale, window, soft_cap)[0]


@without_gradient(_DECODING)
@operator()
def paged_attention(
    query: Tensor,
    keys: Tensor,
    values: Tensor,
    table: Tensor,
    lengths: Tensor,
    causal: bool = True,
    scale: float | None = None,
) -> Tensor:
    """Return attention over pages of [pages, heads, slots, d], which may be fp8.

    Token t of sequence s is in page table[s, t // slots]. table and lengths are int32, and a length counts the queries.
    """
    out = _new_like(query, values.shape[-1])
    _go.PagedAttention(
        out, query, {"Keys": keys, "Values": values, "Table": table, "Lengths": lengths}, _options(causal, scale)
    )
    return out


@without_gradient(_DECODING)
@operator()
def latent_attention(
    query: Tensor, latents: Tensor, table: Tensor, lengths: Tensor, value_size: int, scale: float, causal: bool = True
) -> Tensor:
    """Return paged_attention on latents of [pages, slots, d]. Each is a key for all heads, and its start the value."""
    out = _new_like(query, value_size)
    _go.LatentAttention(out, query, {"Latents": latents, "Table": table, "Lengths": lengths}, _options(causal, scale))
    return out
