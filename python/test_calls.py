"""Tests of exported packages. python_test.go builds them, and runs this on the GPU too if there is one."""

import ctypes
import os
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import mykernels
import numpy as np
import probes
import pytest
import torch
from torch.testing import assert_close

HERE = Path(__file__).parent
EXAMPLES = HERE.parent / "examples" / "pytorch"
gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")


@pytest.fixture(params=["cpu", pytest.param("cuda", marks=gpu)])
def device(request):
    yield request.param
    probes.synchronize()


def line_of(kernel):
    lines = (HERE / "testdata" / "probes" / "probes.go").read_text().splitlines()
    return next(i + 1 for i, line in enumerate(lines) if line.endswith(f"// line of {kernel}"))


def run(*args, **env):
    command = [sys.executable, *map(str, args)]
    return subprocess.run(command, env=os.environ | env, capture_output=True, text=True, timeout=300, check=False)


def axpy(out, x, y):
    probes.Axpy(Out=out, X=x, Y=y, A=2, Width=128)


def test_writes_in_place_and_only_inside_the_view(device):
    x, whole = torch.arange(3000.0, device=device), torch.zeros(2002, device=device)
    axpy(whole[1:-1:2], x[::3], torch.ones(1, device=device).expand(1000))
    want = torch.zeros_like(whole)
    want[1:-1:2] = 2 * x[::3] + 1
    assert_close(whole, want)


def test_dtype_selects_the_instance(device):
    names = "bool uint8 int8 int16 int32 int64 float16 bfloat16 float32 float64 float8_e4m3fn float8_e5m2"
    for name in names.split():
        src = torch.arange(6, device=device).to(getattr(torch, name)).view(2, 3).T
        dst = torch.zeros(3, 2, device=device).to(src.dtype)
        probes.Copy(Dst=dst, Src=src)
        assert dst.double().tolist() == src.double().tolist(), name


@pytest.mark.parametrize("shape", [(), (0,), (3, 0, 2), (2, 1, 2, 3), (1,) * 8])
def test_shapes(device, shape):
    src = torch.nn.Parameter(torch.rand(shape, device=device))
    dst = torch.zeros(shape, device=device)
    probes.Copy(Dst=dst, Src=src)
    assert_close(dst, src.detach())


def test_numpy():
    base = np.arange(24, dtype=np.uint32).reshape(4, 6)
    read_only = np.broadcast_to(base[0], (3, 6))
    for src in (base, base[::-1, ::-2], np.asfortranarray(base), base[1, 2, ...], read_only):
        dst = np.zeros(src.shape, np.uint32)
        probes.CopyWords(Dst=dst, Src=src)
        np.testing.assert_array_equal(dst, src)


class Foreign:
    """A tensor that offers only DLPack, as it was before version 1."""

    def __init__(self, tensor):
        self.tensor = tensor

    def __dlpack_device__(self):
        return self.tensor.__dlpack_device__()

    def __dlpack__(self, stream=None):
        return self.tensor.__dlpack__(stream=stream)


def test_any_dlpack_tensor(device):
    src = torch.rand(5, 7, device=device).bfloat16()[1:, 2:].T
    dst = torch.zeros(5, 4, device=device, dtype=src.dtype)
    probes.Copy(Dst=Foreign(dst), Src=Foreign(src))
    assert_close(dst, src)


def test_every_kind_of_field(device):
    out, x = (torch.ones(9, dtype=torch.float64, device=device), torch.tensor([3.0], device=device))
    probes.Fields(Out=out)
    assert out.tolist() == [0, 0, 0, 0, 0, 0, 0, 0, 1]
    probes.Fields(
        Out=out,
        Byte=np.int64(255),
        Flag=np.True_,
        Big=2**64 - 1,
        Half=np.float32(1.5),
        lambda_=0.1,
        Pair=(1, -2),
        Terms=[{"X": x, "Weight": 2}, {"Weight": 0.5, "X": x}],
        Mode="é",
        Layout="(4,8):(8,1)",
    )
    assert out.tolist() == [255, 1, 15, 1.5, 0.1, -2, 7.5, 1, 32]


@pytest.mark.parametrize(
    ("fields", "error", "message"),
    [
        ({"Out": torch.ones(9)}, TypeError, "Fields.Out must be a tensor of float64, not a tensor of float32"),
        ({"Out": [1.0]}, TypeError, "Fields.Out must be a tensor of float64, not a list of 1"),
        ({"Out": torch.ones(9, device="meta").double()}, TypeError, "Out .* not a tensor on meta"),
        ({"Out": torch.ones(9).double().to_sparse()}, TypeError, "Out .* without strided memory"),
        ({"Out": torch.ones(9).cdouble()}, TypeError, "Out .* not a tensor of torch.complex128"),
        ({"Out": torch.ones(9).cdouble().conj().imag}, TypeError, "Out .* not a negated view"),
        ({"Out": torch.nested.nested_tensor([torch.ones(2)], layout=torch.jagged)}, TypeError, "not a nested tensor"),
        ({"Out": np.ones(9, ">f8")}, TypeError, "Out .* cannot be shared"),
        ({"Out": np.ones((1,) * 9)}, ValueError, "Fields.Out has 9 axes, and the limit is 8"),
        ({"Out": np.ones(73, "u1")[1:].view("f8")}, ValueError, "Fields.Out is not aligned"),
        ({"Byte": 256}, TypeError, "Fields.Byte must be an int that fits uint8, not 256"),
        ({"Byte": 1.0}, TypeError, "Fields.Byte .* not the float 1"),
        ({"Big": -1}, TypeError, "Fields.Big must be an int that fits uint64, not -1"),
        ({"Big": 2**64}, TypeError, "Fields.Big .* more than 64 bits"),
        ({"Flag": 1}, TypeError, "Fields.Flag must be a bool, not 1"),
        ({"Pair": [1]}, TypeError, "Fields.Pair must be a list of 2, not a list of 1"),
        ({"Terms": [{}, {"X": object()}]}, TypeError, r"Fields.Terms\[1\].X must be a tensor"),
        ({"Terms": [{"W": 1}]}, ValueError, r'Fields.Terms\[0\] has the key "W"'),
        ({"Layout": "(4,8"}, ValueError, "Fields.Layout is no layout"),
        ({"Output": None}, TypeError, "Output"),
        ({}, probes.CompileError, "field Out was left zero"),
    ],
)
def test_bad_arguments_name_the_field(fields, error, message):
    with pytest.raises(error, match=message):
        probes.Fields(**fields)


def test_bad_dtypes_of_generic_kernels():
    with pytest.raises(TypeError, match="Copy.Src must be a tensor of int32, not a tensor of int64"):
        probes.Copy(Dst=np.ones(1, "i4"), Src=np.ones(1, "i8"))
    with pytest.raises(TypeError, match="SwiGLU.Out must be a tensor of float32 or bfloat16 or"):
        mykernels.SwiGLU(Out=np.ones(1, "i4"))
    with pytest.raises(TypeError, match="Put.Value must be an int that fits int8, not 300"):
        probes.Put(Value=300, Out=np.ones((), "i1"))


def test_wrong_rank_names_the_line(device):
    x = torch.ones(4, device=device)
    with pytest.raises(probes.CompileError, match="rank") as caught:
        axpy(x, x.view(2, 2), x)
    assert (Path(caught.value.filename).name, caught.value.lineno) == ("probes.go", line_of("Axpy"))


def test_fault_names_the_line_and_leaves_the_device_usable(device):
    x = torch.arange(4.0, device=device)
    with pytest.raises(probes.Fault, match="index 4 is out of range") as caught:
        probes.Peek(X=x, I=4)
        probes.synchronize()
    assert caught.value.lineno == line_of("Peek")
    probes.Peek(X=x, I=3)
    assert x[0] == 3


def test_what_is_read_only_is_only_read(tmp_path):
    np.save(tmp_path / "x.npy", np.ones(4, "f4"))
    text, base = np.ones(4, "f4").tobytes(), np.ones(4, "f4")
    locked = base.view()
    locked.flags.writeable = False
    for x in (np.frombuffer(text, "f4"), np.load(tmp_path / "x.npy", mmap_mode="r"), locked):
        out = np.zeros(4, "f4")
        with pytest.raises(ValueError, match="field Out: the kernel may write to it, and it is read-only"):
            axpy(x, out, out)
        with pytest.raises(ValueError, match=r"field Outs\[1\]: .* read-only"):
            probes.Gather(Terms=[{"X": base, "Weight": 1}], Outs=[out, x])
        axpy(out, x, x)
        assert (x.tolist(), out.tolist()) == ([1] * 4, [3] * 4)
    axpy(base, locked, locked)  # it only overlaps what is written
    assert locked.tolist() == [3] * 4


class Copying:
    """A tensor that hands over a copy, whatever it is asked."""

    def __init__(self, array, versioned):
        self.array, self.versioned = array, versioned

    def __dlpack_device__(self):
        return self.array.__dlpack_device__()

    def __dlpack__(self, **_):
        return self.array.__dlpack__(max_version=(1, 0) if self.versioned else None, copy=True)


@pytest.mark.parametrize("versioned", [True, False])
def test_a_copy_is_only_read(versioned):
    x, out = np.ones(4, "f4"), np.zeros(4, "f4")
    with pytest.raises(ValueError, match="field Out: .* only a copy"):
        axpy(Copying(out, versioned), x, x)
    axpy(out, Copying(x, versioned), x)
    assert out.tolist() == [3] * 4


def test_a_later_version_of_dlpack_is_refused():
    class Future(Copying):
        def __dlpack__(self, **_):
            capsule = super().__dlpack__()
            ctypes.c_uint32.from_address(probes._runtime._capsule_pointer(capsule, b"dltensor_versioned")).value = 2
            return capsule

    with pytest.raises(TypeError, match="Peek.X .* DLPack 2.0"):
        probes.Peek(X=Future(np.ones(1, "f4"), True))


def test_autograd_sees_writes_and_only_those(device):
    w, x = torch.ones(4, device=device, requires_grad=True), torch.ones(4, device=device)
    loss = (w * x).sum()
    axpy(torch.empty_like(x), x, x)
    assert torch.autograd.grad(loss, w, retain_graph=True)[0].tolist() == [1] * 4
    axpy(x[1:], w[1:], w[1:])
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()

    terms, outs = ([torch.ones(1, device=device) for _ in range(40)] for _ in range(2))
    probes.Gather(Terms=[{"X": t} for t in terms], Outs=outs)
    assert [t._version for t in terms + outs] == [0] * 40 + [1] * 40
    with pytest.raises(probes.Fault):
        probes.Peek(X=outs[0], I=1)
        probes.synchronize()
    assert outs[0]._version == 2
    with torch.inference_mode():
        axpy(torch.ones(4, device=device), x, x)


def interrupted(wait):
    """Press Ctrl-C during a wait, and return how long it then went on."""
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    timer = threading.Timer(0.1, os.kill, (os.getpid(), signal.SIGINT))
    start = time.monotonic()
    try:
        with pytest.raises(KeyboardInterrupt):
            timer.start()
            wait()
    finally:
        timer.cancel()
        signal.signal(signal.SIGINT, previous)
    return time.monotonic() - start - 0.1


def test_ctrl_c_on_the_host():
    x = np.array([0, 1], "i4")
    probes.Spin(X=x)
    x[1] = 0
    assert interrupted(lambda: probes.Spin(X=x)) < 1
    trips = x[0]
    probes.Put(Out=(y := np.zeros((), "f4")), Value=2)
    assert (x[0], y) == (trips, 2)


@gpu
@pytest.mark.parametrize("wait", [probes.synchronize, torch.cuda.synchronize])
def test_ctrl_c_on_a_gpu(wait):
    flag, done = (torch.ones(1, dtype=torch.int32, device="cuda") for _ in range(2))
    probes.Await(Flag=flag, Done=done)
    probes.Await(Flag=flag.zero_(), Done=done)
    assert interrupted(wait) < 1
    probes.Await(Flag=flag.fill_(1), Done=done.zero_())
    probes.synchronize()
    assert done.item() == 1


def test_a_bad_grid_is_refused():
    with pytest.raises(ValueError, match="^probes.Idle: .*negative"):
        probes.Idle(Blocks=-1)


def test_printf(capfd):
    probes.Say(Count=7)
    probes.synchronize()
    assert capfd.readouterr().out == "count 7\n"


def test_docstring():
    assert probes.Axpy.__doc__.startswith('Axpy computes Out = A*X + Y. Its comment holds """ and \\x')


def test_threads(device):
    def work(i):
        x = torch.full((1000,), float(i), device=device)
        for _ in range(3):
            axpy(x, x, x)
        return x[-1].item()

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(work, range(16))) == [27 * i for i in range(16)]


def test_blocks_join(device):
    for n in (100, 5000, 70000):
        out = torch.zeros(1, device=device)
        probes.Total(Out=out, X=torch.ones(n, device=device))
        assert out.item() == n


def test_list_of_tensors(device):
    src = torch.rand(3, 1500, device=device)
    peers = [torch.zeros(3, 1500, device=device) for _ in src]
    mykernels.AllToAll(Src=src, Peers=peers, Rank=1)
    assert_close(torch.stack(peers)[:, 1], src)


def test_simulator_and_fork():
    script = """
import os, numpy, probes
x = numpy.arange(300, dtype="f4")
probes.Axpy(Out=x[::-1], X=x[::-1], Y=x[::-1], A=2, Width=128)
print(x.sum(), flush=True)
if os.fork() == 0:
    probes.Say()
os.wait()
"""
    done = run("-c", script, GOTILE_DEVICE="sim")
    assert done.stdout == "134550.0\n", done.stderr
    assert "cannot run in a forked process" in done.stderr


@gpu
def test_mixed_devices():
    x = torch.ones(4, device="cuda")
    with pytest.raises(ValueError, match="Axpy.X is on cpu, but another tensor is on cuda:0"):
        axpy(x, x.cpu(), x)


@gpu
def test_current_stream():
    x, out = torch.zeros(1000, device="cuda"), torch.zeros(1000, device="cuda")
    with torch.cuda.stream(stream := torch.cuda.Stream()):
        torch.cuda.synchronize()
        axpy(out, x, x)
        x.fill_(0)  # loading a kernel may wait for the GPU
        torch.cuda._sleep(1_000_000_000)
        x.fill_(1)
        axpy(out, x, x)
        assert not stream.query(), "the call waited"
    stream.synchronize()
    assert out.tolist() == [3] * 1000


@gpu
def test_graph_with_a_first_launch_and_a_list():
    src = torch.zeros(2, 256, device="cuda")
    peers, graph = [torch.zeros_like(src) for _ in src], torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        probes.Axpy(Out=src[1], X=src[0], Y=src[0], A=2, Width=256)
        mykernels.AllToAll(Src=src, Peers=peers, Rank=1)
    for value in (1, 5):
        mykernels.AllToAll(Src=src, Peers=[torch.zeros_like(src)] * 2, Rank=0)
        src[0] = value
        graph.replay()
        assert [peer[1].unique().item() for peer in peers] == [value, 3 * value]


@gpu
def test_graphs_that_join_run_side_by_side():
    xs, out = torch.zeros(2, 1 << 20, device="cuda"), torch.zeros(2, 1, device="cuda")
    graphs = [torch.cuda.CUDAGraph() for _ in xs]
    for i, graph in enumerate(graphs):
        with torch.cuda.graph(graph):
            probes.Total(Out=out[i], X=xs[i])
    for value in range(1, 8):
        xs[0], xs[1] = value, -value
        torch.cuda.synchronize()
        for graph in graphs:
            with torch.cuda.stream(torch.cuda.Stream()):
                graph.replay()
        torch.cuda.synchronize()
        assert out.flatten().tolist() == [value << 20, -value << 20]


@gpu
def test_fault_in_a_graph():
    x, graph = torch.ones(4, device="cuda"), torch.cuda.CUDAGraph()
    probes.Peek(X=x, I=0)
    with torch.cuda.graph(graph):
        probes.Peek(X=x, I=9)
    probes.synchronize()
    graph.replay()
    with pytest.raises(probes.Fault, match="index 9"):
        probes.synchronize()


@gpu
def test_fault_is_reported_unasked():
    script = "import probes, torch; probes.Peek(X=torch.ones(1, device='cuda'), I=1); print('went on')"
    at_exit, at_once = run("-c", script), run("-c", script, CUDA_LAUNCH_BLOCKING="1")
    assert "Fault" in at_exit.stderr and "went on" in at_exit.stdout and at_exit.returncode == 1
    assert "Fault" in at_once.stderr and "went on" not in at_once.stdout


@gpu
def test_the_next_call_raises_a_fault():
    x = torch.ones(4, device="cuda")
    probes.Peek(X=x, I=4)
    torch.cuda.synchronize()
    torch.cuda._sleep(1_000_000_000)
    with pytest.raises(probes.Fault, match="index 4"):
        probes.Peek(X=x, I=0)
    assert not torch.cuda.current_stream().query(), "the call waited"
    probes.Peek(X=x, I=0)
    probes.synchronize()


@gpu
def test_symmetric_memory_example():
    ranks = "--nnodes=1 --nproc-per-node=2 --rdzv-backend=c10d --rdzv-endpoint=127.0.0.1:0"
    done = run(
        *f"-m torch.distributed.run {ranks} --local-addr=127.0.0.1".split(),
        EXAMPLES / "all_to_all.py",
        TORCH_SYMM_MEM_ALLOW_OVERLAPPING_DEVICES="1",
        GLOO_SOCKET_IFNAME="lo",
    )
    assert done.returncode == 0 and done.stdout.count("has the right row") == 2, done.stderr


def test_the_manuals_code():
    device = "cuda" if torch.cuda.is_available() else "cpu"
    gate, up = torch.randn(64, 2048, dtype=torch.bfloat16, device=device).chunk(2, dim=1)
    out = torch.empty_like(gate)
    mykernels.SwiGLU(Out=out, Gate=gate, Up=up)
    torch.testing.assert_close(out, torch.nn.functional.silu(gate) * up)
