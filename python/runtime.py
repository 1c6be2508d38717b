"""Calls the Go library that lies beside this file. It is the same in every exported package.

A call is encoded as 64-bit words. The library checks them, so that errors name the field.
"""

from __future__ import annotations

import atexit
import ctypes
import functools
import json
import numbers
import os
import struct
import sys
from collections.abc import Callable, Mapping, Sequence
from math import prod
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


_Call = list[int]
_pack_float, _unpack_word = struct.Struct("d").pack, struct.Struct("q").unpack


def launch(kernel: int, values: tuple[Any, ...]) -> None:
    """Queue a kernel on PyTorch's current stream, or run it on the host."""
    call = [kernel, _NO_TENSOR, 0]
    for value in values:  # the usual kinds are encoded here, since a function call for each would be slower
        kind = type(value)
        if kind is _torch_tensor and value.is_cuda and not value.is_neg():
            try:
                strides = value.stride()
                ordinal = value.get_device()
                call += (_TENSOR, _torch_types[value.dtype], ordinal, value.data_ptr(), len(strides))
            except (KeyError, RuntimeError):  # a dtype not met before, or no strided memory
                _encode_torch(call, value)
                continue
            call += value.shape
            call += strides
            call[1] = ordinal
        elif kind is int and 0 <= value < 2**63:
            call += (_INT, value)
        elif kind is float:
            call += (_FLOAT, _unpack_word(_pack_float(value))[0])
        else:
            _encoders.get(kind, _encode_unusual)(call, value)
    if call[1] == _NO_TENSOR:
        call[1] = cuda.current_device() if (cuda := _torch_cuda()) else _HOST
    if call[1] != _HOST:
        call[2] = _streams.get(call[1], _stream)(call[1])
    count = len(call)
    if report := _launch(_packer(count)(*call), count):
        raise _exception(report)
    if _BLOCKING and not ((cuda := _torch_cuda()) and cuda.is_current_stream_capturing()):
        synchronize()


@functools.lru_cache
def _packer(count: int) -> Callable[..., bytes]:
    return struct.Struct(f"{count}q").pack


def synchronize() -> None:
    """Wait for the GPUs, write what kernels printed, and raise the Fault of one that had any."""
    _refuse_fork()
    if cuda := _torch_cuda():
        for ordinal in list(_streams):  # a graph may be replaying on a stream that the library never saw
            cuda.synchronize(ordinal)
    if report := _library.gotile_synchronize():
        raise _exception(report)


def _torch_cuda() -> Any:
    """Return torch.cuda if the program uses it."""
    torch = sys.modules.get("torch")
    return torch.cuda if torch and torch.cuda.is_initialized() else None


# What gives PyTorch's current stream, for each GPU that it has been asked of.
_streams: dict[int, Callable[[int], int]] = {}


def _stream(ordinal: int) -> int:
    if not _torch_cuda():
        return 0
    # The public torch.cuda.current_stream takes microseconds.
    _streams[ordinal] = sys.modules["torch"]._C._cuda_getCurrentRawStream
    return _streams[ordinal](ordinal)


def _exception(report: int) -> Exception:
    fields = json.loads(ctypes.string_at(report))
    _library.gotile_free(report)
    classes = (CompileError, Fault, TypeError, ValueError, RuntimeError)
    error = {c.__name__: c for c in classes}[fields["Class"]](fields["Message"])
    if isinstance(error, KernelError):
        error.filename, error.lineno = fields["File"], fields["Line"]
    return error


def _encode(call: _Call, value: object) -> None:
    _encoders.get(type(value), _encode_unusual)(call, value)


def _encode_int(call: _Call, value: int) -> None:
    if -(2**63) <= value < 2**63:
        call += (_INT, value)
    elif 0 < value < 2**64:
        call += (_UINT, value - 2**64)
    else:
        _encode_refusal(call, "an int of more than 64 bits")


def _encode_integral(call: _Call, value: numbers.Integral) -> None:
    _encode_int(call, int(value))


def _encode_float(call: _Call, value: float) -> None:
    call += (_FLOAT, *_unpack_word(_pack_float(value)))


def _encode_text(call: _Call, value: str, *tag: int) -> None:
    data = value.encode(errors="replace")
    call += (*tag, len(data), *data)


def _encode_refusal(call: _Call, description: str) -> None:
    """Stand in for a value that no field takes. The library's error then names the field."""
    _encode_text(call, description, _OTHER)


def _encode_list(call: _Call, values: Sequence[object]) -> None:
    call += (_LIST, len(values))
    for value in values:
        _encode(call, value)


def _encode_dict(call: _Call, values: Mapping[object, object]) -> None:
    call += (_DICT, len(values))
    for key, value in values.items():
        _encode_text(call, str(key))
        _encode(call, value)


_torch_tensor: type | None = None  # once PyTorch is met
# DLPack's code and bits, as in internal/dtype. A dtype is looked up by name once, and is then a key itself.
_torch_types: dict[object, int] = {
    **{f"torch.int{bits}": bits for bits in (8, 16, 32, 64)},
    **{f"torch.uint{bits}": 1 << 8 | bits for bits in (8, 16, 32, 64)},
    **{f"torch.float{bits}": 2 << 8 | bits for bits in (16, 32, 64)},
    "torch.bfloat16": 4 << 8 | 16,
    "torch.bool": 6 << 8 | 8,
    "torch.float8_e4m3fn": 10 << 8 | 8,
    "torch.float8_e5m2": 12 << 8 | 8,
}


def _encode_torch(call: _Call, t: Any) -> None:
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
        call += (_TENSOR, dtype, ordinal, t.data_ptr(), len(shape), *shape, *t.stride())
    except RuntimeError as error:
        return _encode_refusal(call, f"a tensor without strided memory ({error})")
    call[1] = ordinal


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


_capsule_name = ctypes.PYFUNCTYPE(ctypes.c_char_p, ctypes.py_object)(("PyCapsule_GetName", ctypes.pythonapi))
_capsule_pointer = ctypes.PYFUNCTYPE(ctypes.c_size_t, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)
_DL_CPU, _DL_CUDA, _DL_CUDA_HOST, _DL_CUDA_MANAGED = 1, 2, 3, 13
_DL_LEGACY_STREAM = 1
_DL_VERSIONED_PREFIX = 32  # bytes before the DLTensor in a DLManagedTensorVersioned


class _Address(int):
    """A word that keeps its memory alive for as long as the call."""

    capsule: object


def _encode_dlpack(call: _Call, value: Any) -> None:
    kind, ordinal = value.__dlpack_device__()
    if kind in (_DL_CPU, _DL_CUDA_HOST):
        ordinal, stream = _HOST, None
    elif kind in (_DL_CUDA, _DL_CUDA_MANAGED):
        stream = _stream(ordinal) or _DL_LEGACY_STREAM
    else:
        return _encode_refusal(call, f"a tensor on DLPack's device {int(kind)}")
    try:
        try:
            capsule = value.__dlpack__(stream=stream, max_version=(1, 0), copy=False)
        except TypeError:  # a producer from before DLPack 1.0
            capsule = value.__dlpack__(stream=stream)
    except BufferError as error:
        return _encode_refusal(call, f"a tensor that cannot be shared ({error})")
    name = _capsule_name(capsule)
    prefix = _DL_VERSIONED_PREFIX if name == b"dltensor_versioned" else 0
    t = _DLTensor.from_address(_capsule_pointer(capsule, name) + prefix)
    if t.lanes != 1:
        return _encode_refusal(call, f"a tensor of vectors of {t.lanes}")
    shape = t.shape[: t.ndim]
    strides = t.strides[: t.ndim] if t.strides else [prod(shape[i + 1 :]) for i in range(t.ndim)]
    address = _Address(t.data + t.byte_offset)
    address.capsule = capsule
    call += (_TENSOR, t.code << 8 | t.bits, ordinal, address, t.ndim, *shape, *strides)
    call[1] = ordinal


def _encode_unusual(call: _Call, value: Any) -> None:
    """Choose the encoder for a type that is new, and keep the choice."""
    global _torch_tensor
    torch, numpy = sys.modules.get("torch"), sys.modules.get("numpy")
    encode: Callable[[_Call, Any], None]
    if torch and isinstance(value, torch.Tensor):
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
    _encoders[type(value)] = encode
    encode(call, value)


_encoders: dict[type, Callable[[_Call, Any], None]] = {
    type(None): lambda call, _: call.append(_NONE),
    bool: lambda call, value: call.extend((_BOOL, int(value))),
    int: _encode_int,
    str: lambda call, value: _encode_text(call, value, _TEXT),
}

_library = ctypes.CDLL(str(Path(__file__).with_name("kernels.so")))
_library.gotile_launch.restype = ctypes.c_void_p
_library.gotile_synchronize.restype = ctypes.c_void_p
_library.gotile_free.argtypes = (ctypes.c_void_p,)
_launch: Callable[[bytes, int], int | None] = _library.gotile_launch
_pid = os.getpid()


def _refuse_fork(*_: object) -> None:
    if os.getpid() != _pid:
        raise RuntimeError(
            "kernels cannot run in a forked process, which lacks Go's threads: use the start "
            f"method 'spawn', or import {__package__} after the fork"
        )


def _after_fork() -> None:
    global _launch
    _launch = _refuse_fork
    atexit.unregister(synchronize)


os.register_at_fork(after_in_child=_after_fork)
atexit.register(synchronize)  # so that no fault goes unreported
