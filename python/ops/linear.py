"""Linear attention with decay."""

from torch import Tensor

from . import _go
from ._runtime.operators import differentiate, operator
from .options import check_nonzero


def _scale(scale: float | None, query: Tensor) -> float:
    check_nonzero("scale", scale)
    return scale or float(query.shape[-1] ** -0.5)


@operator()
def linear_attention(
    query: Tensor, key: Tensor, value: Tensor, log_decay: Tensor, scale: float | None = None
) -> Tensor:
    """Return out[t] = scale · query[t] @ state, where state = exp(log_decay[t]) · state + outer(key[t], value[t]).

    Shapes are [batch, heads, tokens, d], and log_decay, in float32, lacks the last axis. The state starts as zeros.
    If log_decay needs a gradient, the backward pass runs in float32, without tensor cores.
    """
    out = value.new_empty(value.shape)
    _go.LinearAttention(out, None, query, key, value, log_decay, _scale(scale, query))
    return out


@operator("state")
def continue_linear_attention(
    state: Tensor, query: Tensor, key: Tensor, value: Tensor, log_decay: Tensor, scale: float | None = None
) -> Tensor:
    """Do as linear_attention does from a float32 state of [batch, heads, d, e], which it updates. It has no gradient."""
    out = value.new_empty(value.shape)
    _go.LinearAttention(out, state, query, key, value, log_decay, _scale(scale, query))
    return out


def _backward(
    grad_out: Tensor, query: Tensor, key: Tensor, value: Tensor, log_decay: Tensor, scale: float | None
) -> tuple[Tensor | None, ...]:
    """Each gradient is a linear attention too, and two of them run backward in time."""
    if log_decay.requires_grad:  # its gradient is a long sum of differences of the others, whose rounding would add up
        grad_out, query, key, value = (x.float() for x in (grad_out, query, key, value))
    scale, next_decay = _scale(scale, query), log_decay.flip(2).roll(1, 2)
    q, k, v, g = (x.flip(2) for x in (query, key, value, grad_out))
    grad_query = linear_attention(grad_out, value, key, log_decay, scale)
    grad_key = linear_attention(v, g, q, next_decay, scale).flip(2)
    grad_value = linear_attention(k, q, g, next_decay, scale).flip(2)
    by_level = (query * grad_query - key * grad_key).sum(3) if log_decay.requires_grad else None
    return grad_query, grad_key, grad_value, None if by_level is None else by_level.flip(2).cumsum(2).flip(2)


differentiate(linear_attention, ["out"], _backward, ["query", "key", "value", "log_decay"])
