"""Registers calls of the Go library with PyTorch. It is the same in every exported package."""

import functools
import inspect
from collections.abc import Callable, Sequence
from typing import Any, TypeVar, cast

import torch
from torch.autograd import forward_ad
from torch.utils import _pytree

from . import PACKAGE, caller

F = TypeVar("F", bound=Callable[..., Any])


def operator(*written: str) -> Callable[[F], F]:
    """Make torch.ops.PACKAGE.NAME of a function that allocates its results and calls Go. It may write the named inputs.

    To learn the shapes of its results, PyTorch runs the same function on fake tensors, with those calls left out.
    """

    def register(function: F) -> F:
        @functools.wraps(function)
        def real(*args: object, **kwargs: object) -> object:
            if forward_ad._current_level >= 0:  # PyTorch would drop the tangents, and say nothing
                raise RuntimeError(f"{PACKAGE}.{function.__name__} has no forward-mode derivative, such as jvp takes")
            return function(*args, **kwargs)

        def fake(*args: object, **kwargs: object) -> object:
            caller.dry = True
            try:
                return real(*args, **kwargs)
            finally:
                caller.dry = False

        op = torch.library.custom_op(f"{PACKAGE}::{function.__name__}", real, mutates_args=written)
        op.register_fake(fake)
        return cast(F, functools.update_wrapper(op, function))

    return register


def differentiate(op: Any, results: Sequence[str], backward: Callable[..., Any], gradients: Sequence[str]) -> None:
    """Give an operator, whose results have the given names, a backward that returns the gradients of the named inputs.

    Each parameter of backward is named as an input or a result, or as a result with "grad" before it.
    Case and underscores do not count. A result whose gradient it does not take has none.
    """

    def key(name: str) -> str:
        return name.replace("_", "").lower()

    names = list(inspect.signature(op).parameters)
    parameters = {key(name): p for name, p in inspect.signature(backward).parameters.items()}
    seeds = ["grad" + key(name) for name in results]
    detached = [key(name) for name, seed in zip(results, seeds, strict=True) if seed not in parameters]

    def save(ctx: Any, inputs: tuple[Any, ...], output: Any) -> None:
        outputs = output if len(results) > 1 else (output,)
        known = dict(zip(map(key, (*names, *results)), (*inputs, *outputs), strict=True))
        leaves, ctx.tree = _pytree.tree_flatten({name: known[name] for name in parameters if name not in seeds})
        ctx.save_for_backward(*(x if isinstance(x, torch.Tensor) else None for x in leaves))
        ctx.others = [None if isinstance(x, torch.Tensor) else x for x in leaves]
        ctx.mark_non_differentiable(*(known[name] for name in detached))

    def run(ctx: Any, *grads: Any) -> tuple[Any, ...]:
        leaves = [other if x is None else x for x, other in zip(ctx.saved_tensors, ctx.others, strict=True)]
        known = _pytree.tree_unflatten(leaves, ctx.tree) | dict(zip(seeds, grads, strict=True))
        # A second derivative would take a result that has no gradient for a constant.
        if torch.is_grad_enabled() and any(known[name].is_floating_point() for name in detached if name in known):
            raise RuntimeError(f"{PACKAGE}.{op.__name__} has no second derivative: leave create_graph off")
        for name, p in parameters.items():
            if known[name] is None and p.annotation is torch.Tensor:
                raise RuntimeError(
                    f"{PACKAGE}.{op.__name__} was given None for {p.name}, from which {backward.__name__} takes a shape, "
                    "dtype or device: pass a tensor, or have its //torch:returns lines name other inputs"
                )
        found = backward(*(known[name] for name in parameters))
        by_input = dict(zip(gradients, found if len(gradients) > 1 else (found,), strict=True))
        answer = []
        for name, needed in zip(names, ctx.needs_input_grad, strict=False):  # the last may be left to their defaults
            if not any(_pytree.tree_leaves(needed)):
                answer.append(_pytree.tree_map(lambda _: None, needed))
            elif name in by_input:
                answer.append(by_input[name])
            else:
                raise RuntimeError(f"{PACKAGE}.{op.__name__} has no gradient for {name}: detach it")
        return tuple(answer)

    op.register_autograd(run, setup_context=save)


def without_gradient(why: str) -> Callable[[F], F]:
    """Have a backward pass through an operator say why there is none."""

    def register(op: F) -> F:
        def refuse(*_: object) -> None:
            raise RuntimeError(f"{PACKAGE}.{op.__name__} has no gradient: {why}")

        cast(Any, op).register_autograd(refuse)
        return op

    return register
