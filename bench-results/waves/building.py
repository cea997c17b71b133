"""Builds a workload for a GPU, and runs it on the CPU. `prepare(data)` fills its input, and `run(data, out, n)` is one of n lanes."""

from __future__ import annotations

import ctypes as c
import subprocess
from pathlib import Path

from machine import CACHE, run

CLANG = ["clang-22", "-w", "-ffp-contract=off", "-include", Path(__file__).with_name("workload.h"), *(f"-I{CACHE}/sources/{part}" for part in ("usr/include", "vendor", "libc"))]
GFX1030 = ["--target=amdgcn-amd-amdhsa", "-mcpu=gfx1030"]
LANGUAGES = {".cl": ["-cl-std=CL1.2", "-cl-fp32-correctly-rounded-divide-sqrt"], ".c": ["-fvisibility=hidden", "-fno-math-errno", "-nostdlibinc"]}
WORDS, LANES = 1 << 18, 256


def fetch_sources() -> None:
    """What the workloads in C include: jsmn and stb from Debian, LZ4 and zlib from their crates."""
    folder = CACHE / "sources"
    if (folder / "libc").exists():
        return
    folder.mkdir(parents=True, exist_ok=True)
    steps = "apt-get download libjsmn-dev libstb-dev && for deb in *.deb; do dpkg -x $deb .; done && cargo init --vcs none --name sources"
    guards = "sed -i '1i #pragma once' vendor/libz-sys/src/zlib/inf*.h"
    subprocess.run(f"{steps} && cargo add lz4-sys@=1.11.1 libz-sys@=1.1.33 && cargo vendor && {guards}", shell=True, cwd=folder, check=True, capture_output=True)
    (folder / "libc").mkdir()
    for header in ("stdlib.h", "string.h", "math.h"):
        (folder / "libc" / header).write_text("".join(f"#define {name} __builtin_{name}\n" for name in ("memcpy", "memmove", "memset", "abs", "fabs")))


def for_gpu(source: Path, folder: Path, *target: str) -> Path:
    """Its optimised IR."""
    module = folder / f"{source.stem}.ll"
    run(*CLANG, *target, "-nogpulib", "-O3", "-S", "-emit-llvm", *LANGUAGES[source.suffix], source, "-o", module)
    run("opt-22", "-S", "-passes=internalize,default<O3>" if source.suffix == ".c" else "-passes=verify", "-internalize-public-api-list=run", module, "-o", module)
    return module


def on_cpu(source: Path, folder: Path) -> tuple[bytes, bytes]:
    """Its input, and the right output."""
    native = folder / f"{source.stem}.so"
    run(*CLANG, "-x", "c", "-O0", "-shared", "-fPIC", "-Wl,-Bsymbolic", source, "-o", native, "-lm")
    host, data, out = c.CDLL(str(native)), (c.c_uint32 * WORDS)(), (c.c_uint32 * WORDS)()
    host.prepare(data)
    given = bytes(data)
    for lane in range(LANES):
        c.c_uint32.in_dll(host, "lane").value = lane
        host.run(data, out, LANES)
    return given, bytes(out)
