"""An op with a backward kernel, for autograd and torch.compile.

gotile export --python ./examples/pytorch/mykernels
PYTHONPATH=dist python examples/pytorch/swiglu.py
"""

from typing import Any

import mykernels
import torch
from torch import Tensor


@torch.library.custom_op("example::swiglu", mutates_args=())
def swiglu(gate: Tensor, up: Tensor) -> Tensor:
    out = torch.empty_like(gate)
    mykernels.SwiGLU(Out=out, Gate=gate, Up=up)
    return out


@torch.library.custom_op("example::swiglu_backward", mutates_args=())
def swiglu_backward(grad: Tensor, gate: Tensor, up: Tensor) -> tuple[Tensor, Tensor]:
    grad_gate, grad_up = torch.empty_like(gate), torch.empty_like(up)
    mykernels.SwiGLUBackward(GradGate=grad_gate, GradUp=grad_up, Grad=grad, Gate=gate, Up=up)
    return grad_gate, grad_up


def save_inputs(ctx: Any, inputs: tuple[Tensor, Tensor], output: Tensor) -> None:
    ctx.save_for_backward(*inputs)


swiglu.register_fake(lambda gate, up: torch.empty_like(gate))
swiglu_backward.register_fake(lambda grad, gate, up: (torch.empty_like(gate), torch.empty_like(up)))
swiglu.register_autograd(lambda ctx, grad: swiglu_backward(grad, *ctx.saved_tensors), setup_context=save_inputs)


def main() -> None:
    device = "cuda" if torch.cuda.is_available() else "cpu"
    x = torch.randn(8, 3000, device=device, requires_grad=True)
    gate, up = x.chunk(2, dim=1)  # strided views, which are not copied
    got, want = swiglu(gate, up), torch.nn.functional.silu(gate) * up
    torch.testing.assert_close(got, want)
    torch.testing.assert_close(torch.autograd.grad(got.sum(), x), torch.autograd.grad(want.sum(), x))
    mykernels.synchronize()
    print(f"{device}: the values and gradients match PyTorch's")


if __name__ == "__main__":
    main()
