"""gotile's package ops, as PyTorch operators that take and return tensors.

They run on the current CUDA stream, or on the host for tensors that are there.
"""

from ._runtime import CompileError, Fault, KernelError, synchronize
from .attentions import attention, latent_attention, paged_attention
from .experts import mixture_of_experts, route
from .linear import continue_linear_attention, linear_attention
from .products import convert, grouped_matmul, matmul, ragged_matmul
from .quantized import block_scaled_matmul, int4_matmul, mxfp4_matmul, scaled_matmul
from .rows import cross_entropy, layer_norm, linear_cross_entropy, rms_norm, softmax
from .sampling import sample

__all__ = [
    "CompileError",
    "Fault",
    "KernelError",
    "attention",
    "block_scaled_matmul",
    "continue_linear_attention",
    "convert",
    "cross_entropy",
    "grouped_matmul",
    "int4_matmul",
    "latent_attention",
    "layer_norm",
    "linear_attention",
    "linear_cross_entropy",
    "matmul",
    "mixture_of_experts",
    "mxfp4_matmul",
    "paged_attention",
    "ragged_matmul",
    "rms_norm",
    "route",
    "sample",
    "scaled_matmul",
    "softmax",
    "synchronize",
]
