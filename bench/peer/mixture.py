"""The cases of mixture.go, sample.go and scatter.go."""

import torch
from torch import Tensor
from torch.nn import functional

from cases import Case, Peer, only


def swiglu(both: Tensor) -> Tensor:
    gate, up = both.chunk(2, -1)
    return functional.silu(gate) * up


def layer_of_experts(gate_up: Tensor, down: Tensor, x: Tensor, logits: Tensor, popularity: Tensor, k: int) -> Case:
    """The eager layer only sets the error. The yardstick is its two products, on rows that are already in place."""
    best, chosen = (part[:, :k] for part in (logits + popularity).sort(descending=True, stable=True))
    experts, order = chosen.flatten().sort()
    ends = torch.searchsorted(experts, torch.arange(len(down), device=x.device), right=True).int()
    gathered = x[order // k]
    hidden = swiglu(torch._grouped_mm(gathered, gate_up.mT, ends))

    def layer() -> Tensor:
        results = torch._grouped_mm(hidden, down.mT, ends)[order.argsort()].view(len(x), k, -1)
        return (results * best.softmax(1)[..., None]).sum(1).to(x.dtype)

    def products() -> tuple[Tensor, ...]:
        return torch._grouped_mm(gathered, gate_up.mT, ends), torch._grouped_mm(hidden, down.mT, ends)

    def reference(rows: Tensor) -> Tensor:
        tokens, picked, weights = x[rows].double(), chosen[rows], best[rows].double().softmax(1)
        out = torch.zeros_like(tokens)
        for expert in picked.unique().tolist():
            i, route = (picked == expert).nonzero(as_tuple=True)
            out[i] += swiglu(tokens[i] @ gate_up[expert].double().T) @ down[expert].double().T * weights[i, route, None]
        return out

    work = 6 * len(gathered) * down[0].numel()
    return Case(reference, [only("eager", layer), Peer("grouped-mm", {"": products}, work=work)])


def sampled(logits: Tensor, temperature: float, top_k: int, top_p: float, drawn: list[int]) -> Case:
    """The reference is each token that gotile drew, if the cuts keep it. The peer sorts, and draws by a race."""

    def by_sorting() -> Tensor:
        values, tokens = logits.sort(descending=True)
        values = values.float() / temperature
        if top_k:
            values.masked_fill_(values < values[:, min(top_k, values.shape[1]) - 1, None], -torch.inf)
        weights = values.softmax(1)
        if top_p:
            weights.masked_fill_(weights.cumsum(1) - weights >= top_p, 0)
        return tokens.gather(1, weights.div_(torch.empty_like(weights).exponential_()).argmax(1, keepdim=True))

    def reference(_: Tensor) -> Tensor:
        x, tokens = logits.double() / temperature, torch.tensor(drawn, device=logits.device)
        own = x.gather(1, tokens[:, None])
        floor = x.topk(min(top_k or x.shape[1], x.shape[1])).values[:, -1:]
        likelier = (x.masked_fill(x < floor, -torch.inf).softmax(1) * (x > own)).sum(1)
        return tokens.double().where((own >= floor)[:, 0] & (likelier < (top_p or 1)), torch.nan)[None]

    return Case(reference, [Peer("eager", {"": by_sorting}, work=logits.nbytes)])


def scattered(x: Tensor, w: Tensor | None = None, *, to: list[int], wide: bool) -> Case:
    """Row i of x, or of x·wᵀ, is added to row to[i]."""
    index = torch.tensor(to, device=x.device)
    out = x.new_zeros(len(x), x.shape[1] if w is None else len(w), dtype=torch.float32 if wide else x.dtype)

    def reference(rows: Tensor) -> Tensor:
        picked = x[index.argsort()[rows]].double()
        return picked if w is None else picked @ w.double().T

    return Case(reference, [only("eager", lambda: out.index_add_(0, index, (x if w is None else x @ w.T).to(out)))])
