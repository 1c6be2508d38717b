"""Tests of the operators that export makes of a user's kernels and functions. python_test.go runs this."""

import subprocess
import sys

import numpy as np
import probes
import pytest
import torch
from mykernels import operators
from probes import operators as probe
from torch.autograd import forward_ad
from torch.testing import assert_close

from test_calls import device, gpu  # noqa: F401

# ruff: noqa: F811


def compiled(function, device):
    backend = "inductor" if device == "cuda" else "aot_eager"  # on the CPU, inductor takes a minute
    return torch.compile(function, backend=backend, fullgraph=True)


def test_a_kernel_returns_its_result_and_has_a_gradient(device):
    gate = torch.randn(4, 64, device=device, requires_grad=True)
    up = torch.randn(4, 64, device=device, requires_grad=True)

    out = operators.SwiGLU(gate, up)  # also torch.ops.mykernels.SwiGLU
    out.sum().backward()

    want = torch.nn.functional.silu(gate) * up
    assert_close((out, gate.grad, up.grad), (want, *torch.autograd.grad(want.sum(), (gate, up))))
    torch.library.opcheck(torch.ops.mykernels.SwiGLU, (gate, up))


def test_forward_mode_is_refused(device):
    x = torch.randn(4, 64, device=device)
    with pytest.raises(RuntimeError, match="SwiGLU has no forward-mode derivative"):
        torch.func.jvp(lambda x: x + operators.SwiGLU(x, x), (x,), (x,))
    with forward_ad.dual_level(), pytest.raises(RuntimeError, match="no forward-mode derivative"):
        operators.SwiGLU(forward_ad.make_dual(x, x), x)


def test_under_compile(device):
    def block(x, swiglu, transpose):
        return transpose(swiglu(*(x * 2).chunk(2, dim=1)))[1:].sum()

    x = torch.randn(4, 64, device=device, requires_grad=True)
    got = compiled(lambda x: block(x, operators.SwiGLU, probe.Transpose), device)(x)
    want = block(x, lambda gate, up: torch.nn.functional.silu(gate) * up, torch.t)
    assert_close(got, want, rtol=1e-4, atol=1e-4)
    assert_close(torch.autograd.grad(got, x), torch.autograd.grad(want, x))


def test_an_operator_that_writes(device):
    def twice(x):
        out = torch.empty_like(x)
        probe.Axpy(out, x, x, A=1.0, Width=128)
        return out

    x = torch.randn(200, device=device)
    assert_close(compiled(twice, device)(x), 2 * x)
    torch.library.opcheck(probe.Axpy, (torch.zeros_like(x), x, x, 2.0, 128))


def test_without_directives_every_tensor_may_be_written(device):
    assert "(Tensor(a0!) Out, Tensor(a1!)? X)" in str(torch.ops.probes.Total.default._schema)
    out = torch.zeros(1, device=device)
    probe.Total(out, torch.ones(600, device=device))
    assert out.item() == 600


def test_an_undeclared_write_is_refused(device):
    with pytest.raises((ValueError, RuntimeError), match="the operator has no line //torch:writes x"):
        probe.Clobber(torch.ones(1, device=device), 3)
    shown = probe.Clobber(torch.ones(1, device="meta"), 7)
    assert (shown.shape, shown.dtype) == ((4,), torch.int8)


def test_a_number_has_the_type_of_the_listed_instance():
    for value in (1.5, 2**60 + 1):
        out = torch.tensor([value]) * 0
        probe.Assign(out, value)
        assert out.item() == value


def test_a_tensor_that_no_shape_needs_is_optional():
    x = torch.arange(3, dtype=torch.int32)
    assert_close(probe.Shift(None, x), x)
    x = x.float().requires_grad_()
    probe.Shift(None, x).sum().backward()
    assert_close(x.grad, torch.ones(3))
    with pytest.raises(RuntimeError, match="Lift was given None for bias, from which LiftBackward takes a shape"):
        probe.Lift(None, x).sum().backward()


def test_a_function_needs_no_pytorch():
    script = """import sys; sys.modules["torch"] = None
import numpy, probes
x, out = numpy.arange(6, dtype="i4").reshape(2, 3), numpy.zeros((3, 2), "i4")
probes.Transpose(out, x)
assert (out == x.T).all()"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_errors_of_functions():
    with pytest.raises(RuntimeError, match="x is no matrix"):
        probes.Transpose(np.ones(1, "f4"), np.ones(1, "f4"))
    with pytest.raises(TypeError, match="Transpose.x must be a tensor of float32, not a tensor of int32"):
        probes.Transpose(np.ones(1, "f4"), np.ones(1, "i4"))


@gpu
def test_scratch_is_pytorchs():
    x = torch.ones(1, device="cuda")
    torch.cuda.reset_peak_memory_stats()
    before = torch.cuda.memory_allocated()
    probes.Waste(x, 1 << 24)
    assert (torch.cuda.max_memory_allocated(), torch.cuda.memory_allocated()) == (before + (1 << 24), before)
    with pytest.raises(torch.OutOfMemoryError):
        probes.Waste(x, 1 << 45)


@gpu
def test_scratch_under_streams_and_capture():
    x, graph = torch.randn(30, 50, device="cuda"), torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        captured = probe.Transpose(x)
    inputs, outputs = [torch.randn(30, 50, device="cuda") for _ in range(8)], []
    torch.cuda.synchronize()
    for each in inputs:
        with torch.cuda.stream(torch.cuda.Stream()):
            outputs.append(probe.Transpose(each))
        x.copy_(each)
        graph.replay()
        assert_close(captured, each.T)
    torch.cuda.synchronize()
    assert_close(outputs, [each.T for each in inputs])
