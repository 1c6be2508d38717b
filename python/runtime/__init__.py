"""Calls the Go library that lies beside this file. It is the same in every exported package.

A call is encoded as 64-bit words. The library checks them, so that errors name the field.
"""

from __future__ import annotations

import atexit
import ctypes
import functools
import itertools
import json
import numbers
import os
import signal
import struct
import sys
import threading
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from math import inf, prod
from pathlib import Path
from typing import Any, Protocol


class Tensor(Protocol):
    """A PyTorch tensor, a NumPy array, or anything else that speaks DLPack."""

    def __dlpack__(self, /) -> object: ...


class KernelError(RuntimeError):
    """A mistake at a line of Go source."""

    filename: str = ""
    lineno: int = 0


class CompileError(KernelError):
    """The kernel cannot be compiled for these ranks and constants."""


class Fault(KernelError):
    """A check failed in a running kernel."""


# The tags of wire.go.
_NONE, _TENSOR, _BOOL, _INT, _UINT, _FLOAT, _TEXT, _LIST, _DICT, _OTHER = range(10)
# The second word of a call is the ordinal of its last tensor's GPU, or one of these.
_HOST, _NO_TENSOR = -1, -2
_BLOCKING = os.environ.get("CUDA_LAUNCH_BLOCKING") == "1"


# The library's answer for a job that goes on. See library.go for the others.
_PENDING = -1

_Call = list[int]
_Tensors = list[Any]  # for each tensor of a call, PyTorch's own or else a DLPack capsule
_pack_float, _unpack_word = struct.Struct("d").pack, struct.Struct("q").unpack
_tickets = itertools.count(1)
_held: dict[int, _Tensors] = {}  # by ticket, what a kernel may still use
PACKAGE = __name__.removesuffix("._runtime").replace(".", "_")


class _Caller(threading.local):
    dry = False  # an operator is being run only for the shapes of its results
    scratch: tuple[object, ...] = ()  # the memory that the function in progress has asked for
    failure: BaseException | None = None  # or why it did not get that


caller = _Caller()


def invoke(function: int, values: tuple[Any, ...]) -> None:
    """Do as launch does, for a function or an operator."""
    try:
        if not caller.dry:
            launch(function, values)
    except RuntimeError:
        if caller.failure:
            raise caller.failure from None
        raise
    finally:
        caller.scratch, caller.failure = (), None


def _allocate(ordinal: int, size: int, zero: bool) -> int:
    """Return an address from PyTorch's allocator; or 0 if the program does not use that, and -1 if it fails."""
    if not _torch_cuda():
        return 0
    torch = sys.modules["torch"]
    try:
        memory = (torch.zeros if zero else torch.empty)(size, dtype=torch.uint8, device=ordinal)
    except BaseException as error:  # noqa: BLE001 - it cannot pass through Go, so invoke raises it
        caller.failure = error
        return -1
    caller.scratch += (memory,)
    return int(memory.data_ptr())


def launch(kernel: int, values: tuple[Any, ...]) -> None:
    """Queue a kernel on PyTorch's current stream, or run it on the host."""
    call = [kernel, _NO_TENSOR, 0, 0]
    tensors: _Tensors = []
    for value in values:  # the usual kinds are encoded here, since a function call for each would be slower
        kind = type(value)
        if kind is _torch_tensor and value.is_cuda and not value.is_neg():
            try:
                strides = value.stride()
                ordinal = value.get_device()
                call += (_TENSOR, _torch_types[value.dtype], ordinal, value.data_ptr(), 0, len(strides))
            except (KeyError, RuntimeError):  # a dtype not met before, or no strided memory
                _encode_torch(call, tensors, value)
                continue
            call += value.shape
            call += strides
            call[1] = ordinal
            tensors.append(value)
        elif kind is int and 0 <= value < 2**63:
            call += (_INT, value)
        elif kind is float:
            call += (_FLOAT, _unpack_word(_pack_float(value))[0])
        else:
            _encoders.get(kind, _encode_unusual)(call, tensors, value)
    if _held:
        _let_go()
    if call[1] == _NO_TENSOR:
        call[1] = cuda.current_device() if (cuda := _torch_cuda()) else _HOST
    count = len(call)
    if call[1] == _HOST:
        call[3] = next(_tickets)
        _run_job(call[3], tensors, lambda: _launch(_packer(count)(*call), count))
    else:
        call[2] = _streams.get(call[1], _stream)(call[1])
        if call[3]:  # PyTorch keeps its own tensors' memory for the work on the stream, and other libraries may not
            _held[call[3]] = tensors
        if (answer := _launch(_packer(count)(*call), count)) < 0:
            _conclude(answer, tensors)
        elif call[3]:
            _note_writes(tensors[i] for i in _ones(answer))
        else:
            for i in _ones(answer):
                _increment_version(tensors[i])
    if _BLOCKING and not ((cuda := _torch_cuda()) and cuda.is_current_stream_capturing()):
        synchronize()


@functools.lru_cache
def _packer(count: int) -> Callable[..., bytes]:
    return struct.Struct(f"{count}q").pack


@functools.lru_cache
def _ones(bits: int) -> tuple[int, ...]:
    return tuple(i for i in range(bits.bit_length()) if bits >> i & 1)


def synchronize() -> None:
    """Wait for the GPUs, write what kernels printed, and raise the Fault of one that had any."""
    ticket = next(_tickets)
    try:
        _run_job(ticket, [], lambda: _library.gotile_synchronize(ticket))
    finally:
        _let_go()


def _run_job(ticket: int, tensors: _Tensors, start: Callable[[], int]) -> None:
    """Wait in short stretches, between which Python runs its signal handlers. If one raises, end the kernels."""
    _refuse_fork()
    try:
        answer = start()
        while answer == _PENDING:
            answer = _library.gotile_wait(ticket)
    except BaseException:
        if not _library.gotile_cancel(ticket):
            _held[ticket] = tensors  # for good
        _note_writes(tensors)
        raise
    _conclude(answer, tensors)


def _conclude(answer: int, tensors: _Tensors) -> None:
    """Act on the library's answer to a call."""
    if answer >= 0:
        return _note_writes(tensors[i] for i in _ones(answer))
    report = json.loads(ctypes.string_at(-answer))
    _library.gotile_free(-answer)
    if report["Unfinished"]:
        _held[next(_tickets)] = tensors  # for good
    _note_writes(tensors[i] for i in (*_ones(report["WrittenBits"]), *(report["WrittenList"] or ())))
    if (fields := report["Exception"])["Class"]:
        classes = (CompileError, Fault, TypeError, ValueError, RuntimeError, KeyboardInterrupt)
        error = {c.__name__: c for c in classes}[fields["Class"]](fields["Message"])
        if isinstance(error, KernelError):
            error.filename, error.lineno = fields["File"], fields["Line"]
        raise error


def _note_writes(tensors: Iterable[object]) -> None:
    """Tell autograd, which then refuses a backward pass that needs what the tensors held."""
    for tensor in tensors:
        if _torch_tensor and isinstance(tensor, _torch_tensor):
            _increment_version(tensor)


def _let_go() -> None:
    """Release the tensors of kernels that have ended."""
    _refuse_fork()
    while ticket := _library.gotile_finished_ticket():
        del _held[ticket]


def _torch_cuda() -> Any:
    """Return torch.cuda if the program uses it."""
    torch = sys.modules.get("torch")
    return torch.cuda if torch and torch.cuda.is_initialized() else None


# What gives PyTorch's current stream, for each GPU that it has been asked of.
_streams: dict[int, Callable[[int], int]] = {}


def _stream(ordinal: int) -> int:
    if not _watching and threading.current_thread() is threading.main_thread():
        _watch_for_interrupts()
    if not _torch_cuda():
        return 0
    # The public torch.cuda.current_stream takes microseconds.
    _streams[ordinal] = sys.modules["torch"]._C._cuda_getCurrentRawStream
    return _streams[ordinal](ordinal)


_watching = False
_SECOND_INTERRUPT = 5.0  # seconds


def _watch_for_interrupts() -> None:
    """Have a thread hear of Ctrl-C, since Python handles it only once a wait of PyTorch's own has returned."""
    global _watching
    _watching = True
    heard, told = os.pipe()
    os.set_blocking(told, False)
    others = signal.set_wakeup_fd(told, warn_on_full_buffer=False)

    def watch() -> None:
        last = -inf
        while number := os.read(heard, 1):
            with suppress(OSError):
                os.write(others, number)
            if number[0] == signal.SIGINT:
                # A program with a handler of its own may mean to finish its work first.
                insisted, last = time.monotonic() - last < _SECOND_INTERRUPT, time.monotonic()
                raises = signal.getsignal(signal.SIGINT) is signal.default_int_handler
                if raises or insisted:
                    _library.gotile_interrupt(raises)

    threading.Thread(target=watch, name="gotile", daemon=True).start()


def _encode(call: _Call, tensors: _Tensors, value: object) -> None:
    _encoders.get(type(value), _encode_unusual)(call, tensors, value)


def _encode_int(call: _Call, _: _Tensors, value: int) -> None:
    if -(2**63) <= value < 2**63:
        call += (_INT, value)
    elif 0 < value < 2**64:
        call += (_UINT, value - 2**64)
    else:
        _encode_refusal(call, "an int of more than 64 bits")


def _encode_integral(call: _Call, _: _Tensors, value: numbers.Integral) -> None:
    _encode_int(call, _, int(value))


def _encode_float(call: _Call, _: _Tensors, value: float) -> None:
    call += (_FLOAT, *_unpack_word(_pack_float(value)))


def _encode_text(call: _Call, value: str, *tag: int) -> None:
    data = value.encode(errors="replace")
    call += (*tag, len(data), *data)


def _encode_refusal(call: _Call, description: str) -> None:
    """Stand in for a value that no field takes. The library's error then names the field."""
    _encode_text(call, description, _OTHER)


def _encode_list(call: _Call, tensors: _Tensors, values: Sequence[object]) -> None:
    call += (_LIST, len(values))
    for value in values:
        _encode(call, tensors, value)


def _encode_dict(call: _Call, tensors: _Tensors, values: Mapping[object, object]) -> None:
    call += (_DICT, len(values))
    for key, value in values.items():
        _encode_text(call, str(key))
        _encode(call, tensors, value)


_torch_tensor: type | None = None  # once PyTorch is met
_increment_version: Callable[[object], None]
# DLPack's code and bits, as in internal/dtype. A dtype is looked up by name once, and is then a key itself.
_torch_types: dict[object, int] = {
    **{f"torch.int{bits}": bits for bits in (8, 16, 32, 64)},
    **{f"torch.uint{bits}": 1 << 8 | bits for bits in (8, 16, 32, 64)},
    **{f"torch.float{bits}": 2 << 8 | bits for bits in (16, 32, 64)},
    "torch.bfloat16": 4 << 8 | 16,
    "torch.bool": 6 << 8 | 8,
    "torch.float8_e4m3fn": 10 << 8 | 8,
    "torch.float8_e5m2": 12 << 8 | 8,
    "torch.float8_e8m0fnu": 14 << 8 | 8,
    "torch.float4_e2m1fn_x2": 17 << 8 | 8,
}


def _encode_torch(call: _Call, tensors: _Tensors, t: Any) -> None:
    """Read the tensor directly, which is several times quicker than DLPack."""
    dtype = _torch_types.get(t.dtype)
    if dtype is None:
        if str(t.dtype) not in _torch_types:
            return _encode_refusal(call, f"a tensor of {t.dtype}")
        dtype = _torch_types[t.dtype] = _torch_types[str(t.dtype)]
    if not (t.is_cuda or t.is_cpu):
        return _encode_refusal(call, f"a tensor on {t.device}")
    if t.is_nested:
        return _encode_refusal(call, "a nested tensor")
    if t.is_neg():
        return _encode_refusal(call, "a negated view: call resolve_neg() on it")
    try:
        shape, ordinal = t.shape, t.get_device()
        call += (_TENSOR, dtype, ordinal, t.data_ptr(), 0, len(shape), *shape, *t.stride())
    except RuntimeError as error:
        return _encode_refusal(call, f"a tensor without strided memory ({error})")
    call[1] = ordinal
    tensors.append(t)


class _DLTensor(ctypes.Structure):
    _fields_ = (
        ("data", ctypes.c_int64),
        ("device_type", ctypes.c_int32),
        ("device_id", ctypes.c_int32),
        ("ndim", ctypes.c_int32),
        ("code", ctypes.c_uint8),
        ("bits", ctypes.c_uint8),
        ("lanes", ctypes.c_uint16),
        ("shape", ctypes.POINTER(ctypes.c_int64)),
        ("strides", ctypes.POINTER(ctypes.c_int64)),
        ("byte_offset", ctypes.c_int64),
    )


class _DLManagedTensorVersioned(ctypes.Structure):
    _fields_ = (
        ("major", ctypes.c_uint32),  # any other than 1 may change all below
        ("minor", ctypes.c_uint32),
        ("manager_ctx", ctypes.c_void_p),
        ("deleter", ctypes.c_void_p),
        ("flags", ctypes.c_int64),
        ("dl_tensor", _DLTensor),
    )


_capsule_name = ctypes.PYFUNCTYPE(ctypes.c_char_p, ctypes.py_object)(("PyCapsule_GetName", ctypes.pythonapi))
_capsule_pointer = ctypes.PYFUNCTYPE(ctypes.c_size_t, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)
_DL_CPU, _DL_CUDA, _DL_CUDA_HOST, _DL_CUDA_MANAGED = 1, 2, 3, 13
_DL_LEGACY_STREAM = 1
_DL_COPIED = 2


def _encode_dlpack(call: _Call, tensors: _Tensors, value: Any) -> None:
    kind, ordinal = device = tuple(value.__dlpack_device__())
    if kind in (_DL_CPU, _DL_CUDA_HOST):
        ordinal, stream = _HOST, None
    elif kind in (_DL_CUDA, _DL_CUDA_MANAGED):
        stream = _stream(ordinal) or _DL_LEGACY_STREAM
    else:
        return _encode_refusal(call, f"a tensor on DLPack's device {int(kind)}")
    try:
        capsule, t, flags = _export(value, stream)
        if flags is None:  # before version 1, only a second export shows a copy: it lies elsewhere
            _second, again, _ = _export(value, stream)
            flags = _DL_COPIED if again.data + again.byte_offset != t.data + t.byte_offset else 0
    except BufferError as error:
        return _encode_refusal(call, f"a tensor that cannot be shared ({error})")
    if (t.device_id if t.device_type in (_DL_CUDA, _DL_CUDA_MANAGED) else _HOST) != ordinal:
        return _encode_refusal(call, f"a tensor that is not on the DLPack device that it names, {device}")
    if t.lanes != 1 and (t.code, t.bits, t.lanes) != (17, 4, 2):  # a pair of 4-bit floats is one element
        return _encode_refusal(call, f"a tensor of vectors of {t.lanes}")
    shape = t.shape[: t.ndim]
    strides = t.strides[: t.ndim] if t.strides else [prod(shape[i + 1 :]) for i in range(t.ndim)]
    call += (_TENSOR, t.code << 8 | t.bits * t.lanes, ordinal, t.data + t.byte_offset, flags, t.ndim, *shape, *strides)
    call[1], call[3] = ordinal, next(_tickets)
    tensors.append(capsule)


def _export(value: Any, stream: int | None) -> tuple[object, _DLTensor, int | None]:
    """Return a capsule, which owns the memory, with its tensor and its flags if it has any."""
    try:
        capsule = value.__dlpack__(stream=stream, max_version=(1, 0), copy=False)
    except TypeError:  # an older producer
        try:
            capsule = value.__dlpack__(stream=stream, max_version=(1, 0))
        except TypeError:
            capsule = value.__dlpack__(stream=stream)
    name = _capsule_name(capsule)
    if name == b"dltensor":
        return capsule, _DLTensor.from_address(_capsule_pointer(capsule, name)), None
    if name != b"dltensor_versioned":
        raise BufferError(f"its capsule is named {name!r}")
    managed = _DLManagedTensorVersioned.from_address(_capsule_pointer(capsule, name))
    if managed.major != 1:
        raise BufferError(f"it is in DLPack {managed.major}.{managed.minor}, and gotile reads version 1")
    return capsule, managed.dl_tensor, managed.flags


def _encode_unusual(call: _Call, tensors: _Tensors, value: Any) -> None:
    """Choose the encoder for a type that is new, and keep the choice."""
    global _torch_tensor, _increment_version
    torch, numpy = sys.modules.get("torch"), sys.modules.get("numpy")
    encode: Callable[[_Call, _Tensors, Any], None]
    if torch and isinstance(value, torch.Tensor):
        _increment_version = torch.autograd.graph.increment_version
        encode, _torch_tensor = _encode_torch, torch.Tensor
    elif numpy and isinstance(value, numpy.bool_):
        encode = _encoders[bool]
    elif isinstance(value, numbers.Integral):
        encode = _encode_integral
    elif isinstance(value, numbers.Real):
        encode = _encode_float
    elif isinstance(value, str):
        encode = _encoders[str]
    elif hasattr(value, "__dlpack__"):
        encode = _encode_dlpack
    elif isinstance(value, Mapping):
        encode = _encode_dict
    elif isinstance(value, Sequence):
        encode = _encode_list
    else:
        return _encode_refusal(call, f"a {type(value).__name__}")
    if len(_encoders) < _MOST_ENCODERS:  # a program may make classes without end
        _encoders[type(value)] = encode
    encode(call, tensors, value)


_MOST_ENCODERS = 256
_encoders: dict[type, Callable[[_Call, _Tensors, Any], None]] = {
    type(None): lambda call, *_: call.append(_NONE),
    bool: lambda call, _, value: call.extend((_BOOL, int(value))),
    int: _encode_int,
    str: lambda call, _, value: _encode_text(call, value, _TEXT),
}

_library = ctypes.CDLL(str(Path(__file__).with_name("kernels.so")))
for _function in (_library.gotile_launch, _library.gotile_finished_ticket):
    _function.restype = ctypes.c_int64
for _function in (_library.gotile_synchronize, _library.gotile_wait):
    _function.argtypes, _function.restype = (ctypes.c_int64,), ctypes.c_int64
_library.gotile_cancel.argtypes, _library.gotile_cancel.restype = (ctypes.c_int64,), ctypes.c_bool
_library.gotile_free.argtypes = (ctypes.c_void_p,)
_allocator = ctypes.CFUNCTYPE(ctypes.c_int64, ctypes.c_int64, ctypes.c_int64, ctypes.c_bool)(_allocate)
_library.gotile_set_allocator(_allocator)
_launch: Callable[[bytes, int], int] = _library.gotile_launch
_pid = os.getpid()


def _refuse_fork(*_: object) -> int:
    if os.getpid() != _pid:
        raise RuntimeError(
            "kernels cannot run in a forked process, which lacks Go's threads: use the start "
            f"method 'spawn', or import {PACKAGE} after the fork"
        )
    return 0


def _after_fork() -> None:
    global _launch
    _launch = _refuse_fork
    atexit.unregister(_at_exit)
    if _watching:
        signal.set_wakeup_fd(-1)  # or the parent would hear of this process's signals


def _at_exit() -> None:
    """Let no fault go unreported. Python prints what this raises, but would still exit with 0."""
    try:
        synchronize()
    except BaseException:
        _library.gotile_fail_at_exit()
        raise


os.register_at_fork(after_in_child=_after_fork)
atexit.register(_at_exit)
