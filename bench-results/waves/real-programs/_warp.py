"""Kernels of NVIDIA Warp's examples, as Warp's own code generator writes them for CUDA."""

import os
import subprocess
import sys
from pathlib import Path

from _inputs import hip

GENERATOR = """
import importlib, sys, unittest.mock
sys.modules["pxr"] = sys.modules["warp.render"] = unittest.mock.MagicMock()
import warp.context
kernel = getattr(importlib.import_module("warp.examples.core." + sys.argv[1]), sys.argv[2])
text = warp.context.ModuleBuilder(kernel.module, kernel.module.options | {"enable_backward": False}).codegen("cuda")
print(text.replace(f'extern "C" __global__ void {kernel.get_mangled_name()}_cuda_kernel_forward', "static void generated"))
"""


def flags(roots: list[Path]) -> list[str]:
    return [*hip(), "-DWP_ENABLE_CUDA=0", f"-I{roots[0]}/warp/native"]


def generated(root: Path, example: str, kernel: str) -> str:
    """The kernel is the device function `generated`, as the emulator cannot pass a pointer in a struct. Warp's tiles are left out."""
    command = [sys.executable, "-B", "-c", GENERATOR, example, kernel]
    text = subprocess.run(command, env=os.environ | {"PYTHONPATH": str(root)}, capture_output=True, text=True, check=True).stdout
    return f"""
    #pragma clang force_cuda_host_device begin
    namespace wp {{ inline void tile_alloc_shared(int, bool) {{}} }}
    {text.replace("#define WP_NO_CRT", "")}
    #pragma clang force_cuda_host_device end
    using namespace wp;
    #define BOUNDS(n) launch_bounds_t{{{{n}}, 1, size_t(n)}}
    """
