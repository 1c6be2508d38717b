"""Compiles kernels to PTX, with no GPU. Each line of the input asks for one, and each line of the output has it."""

import json
import sys
import traceback
from typing import Any

import gluon_kernels
import triton
import triton_kernels
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource
from triton.experimental.gluon import GluonASTSource


def skip_assembly(*arguments: Any) -> tuple[str, str]:
    """Triton calls this with its stages, and with nothing for a key to its cache."""
    if arguments:
        arguments[1]["cubin"] = lambda ptx, metadata: b""
    return "", ""


def compile_kernel(name: str, arch: int, types: list[str], settings: dict[str, Any]) -> dict[str, Any]:
    """The settings hold the kernel's constants and the compiler's options. Each takes those that it knows."""
    kernel = (vars(triton_kernels) | vars(gluon_kernels))[name]
    constants = {p.name: settings.get(p.name, p.default) for p in kernel.params if p.is_constexpr}
    signature = dict(zip(kernel.arg_names, types + ["constexpr"] * len(constants), strict=True))
    aligned = {(i,): [["tt.divisibility", 16]] for i, t in enumerate(types) if t.startswith("*")}
    source = (GluonASTSource if kernel.is_gluon() else ASTSource)(kernel, signature, constants, aligned)
    compiled = triton.compile(source, GPUTarget("cuda", arch, 32), settings)
    about = compiled.metadata
    return {
        "ptx": compiled.asm["ptx"],
        "warps": about.num_warps,
        "ctas": about.num_ctas,
        "shared": about.shared,
        "maps": about.tensordesc_meta,
    }


if __name__ == "__main__":
    triton.knobs.compilation.disable_line_info = True
    triton.knobs.runtime.add_stages_inspection_hook = skip_assembly
    for line in sys.stdin:
        try:
            reply = compile_kernel(**json.loads(line))
        except Exception:  # noqa: BLE001 - the test reports it, and goes on
            reply = {"error": traceback.format_exc()}
        print(json.dumps(reply), flush=True)
