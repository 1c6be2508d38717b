"""The cases of latent and linear attention."""

import torch
from torch import Tensor

import tuning
from cases import Case, Peer, copy, only, with_triton


def latent(q: Tensor, latents: Tensor, table: list[int], lengths: list[int]) -> Case:
    """Causal attention on pages of [slots, 512 + 64]. PyTorch's, which first gathers them, only sets the error."""
    pages = torch.tensor(table, device=q.device).view(len(q), -1)

    def attend(i: int, dtype: torch.dtype) -> Tensor:
        keys, wide = latents[pages[i]].flatten(0, 1)[: lengths[i]].to(dtype), torch.promote_types(dtype, torch.float32)
        seen = torch.ones(q.shape[2], lengths[i], dtype=torch.bool, device=q.device).tril(lengths[i] - q.shape[2])
        scores = q[i].to(wide) @ keys.T.to(wide) * q.shape[3] ** -0.5
        return scores.masked_fill(~seen, -torch.inf).softmax(-1).to(dtype) @ keys[:, :512]

    def every(dtype: torch.dtype) -> Tensor:
        return torch.stack([attend(i, dtype) for i in range(len(q))])

    return Case(lambda rows: every(torch.float64).flatten(0, 2)[rows], [only("eager", lambda: every(q.dtype)), copy(q)])


def linear(q: Tensor, k: Tensor, v: Tensor, log_decay: Tensor) -> Case:
    """PyTorch's goes through the chunks on the host, with its state in float32, and only sets the error."""
    log_decay.abs_().neg_()

    def by_chunks(dtype: torch.dtype) -> Tensor:
        wide = torch.promote_types(dtype, torch.float32)
        state, outs = q.new_zeros(*q.shape[:2], q.shape[3], v.shape[3], dtype=wide), []
        for start in range(0, q.shape[2], 128):
            query, key, value = (x[:, :, start : start + 128].to(dtype) for x in (q, k, v))
            decay = log_decay[:, :, start : start + 128, None].to(wide).cumsum(2)
            weights, whole = (query @ key.mT * (decay - decay.mT).exp()).tril(), decay[:, :, -1:]
            outs.append((query @ state.to(dtype) * decay.exp() + weights.to(dtype) @ value) * q.shape[3] ** -0.5)
            state = state * whole.exp() + key.mT @ (value * (whole - decay).exp()).to(dtype)
        return torch.cat(outs, 2).to(dtype)

    triton = with_triton("linear", tuning.linear(q.shape[3], v.shape[3]), q, k, v, log_decay, torch.empty_like(v))
    return Case(
        lambda rows: by_chunks(torch.float64).flatten(0, 2)[rows],
        [only("eager", lambda: by_chunks(q.dtype)), Peer("triton", triton), copy(q)],
    )
