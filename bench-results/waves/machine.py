"""Loads a gfx1030 object, and launches its kernels on the emulator of gfx10.cpp."""

from __future__ import annotations

import ctypes as c
import functools
import hashlib
import os
import re
import struct
import subprocess
from dataclasses import dataclass
from pathlib import Path

CACHE = Path.home() / ".cache/eqflow-waves"
KERNARG, PACKET, HEAP = 1 << 36, 2 << 36, 3 << 36


def run(*command: object) -> str:
    return subprocess.run([str(word) for word in command], capture_output=True, text=True, check=True, timeout=600).stdout


class Region(c.Structure):
    _fields_ = [("base", c.c_uint64), ("size", c.c_uint64), ("bytes", c.c_void_p)]


@functools.cache
def emulator(lanes: int) -> c.CDLL:
    source = Path(__file__).with_name("gfx10.cpp")
    library = CACHE / f"gfx10-{lanes}-{hashlib.sha1(source.read_bytes()).hexdigest()[:10]}.so"
    if not library.exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        partial = library.with_suffix(f".{os.getpid()}")
        run("clang++-22", "-std=c++20", f"-DWAVE={lanes}", "-O1", "-w", "-fwrapv", "-ffp-contract=off", "-shared", "-fPIC", source, "-o", partial)
        partial.rename(library)
    loaded = c.CDLL(str(library))
    loaded.load.restype, loaded.launch.restype = c.c_void_p, c.c_char_p
    return loaded


@dataclass
class Argument:
    kind: str
    type: str
    offset: int
    size: int


@dataclass
class Kernel:
    name: str
    arguments: list[Argument]
    group: tuple[int, int] | None
    registers: int


@dataclass
class Outcome:
    fault: str
    issued: int
    vector: int
    lanes: int
    jumps: int
    memory: int
    misses: int
    buffers: list[bytearray | memoryview]
    pixels: bytes

    @property
    def load(self) -> int:
        """A rough guide to time at full occupancy."""
        return self.issued + 3 * self.memory


class Program:
    def __init__(self, relocatable: Path) -> None:
        linked = relocatable.with_suffix(".co")
        run("ld.lld-22", "-shared", "-Bsymbolic", relocatable, "-o", linked)
        data, self.image = linked.read_bytes(), bytearray()
        (start,), (count,) = struct.unpack_from("<Q", data, 32), struct.unpack_from("<H", data, 56)
        for kind, _, offset, address, _, size, span, _ in struct.iter_unpack("<IIQQQQQQ", data[start : start + 56 * count]):
            if kind == 1:
                self.image.extend(bytes(max(0, address + span - len(self.image))))
                self.image[address : address + size] = data[offset : offset + size]
        report = run("llvm-readelf-22", "--notes", "--symbols", "--relocations", linked)
        for at, value in re.findall(r"(?m)^(\w+) +\w+ R_AMDGPU_RELATIVE64 +(\w+)", report):
            struct.pack_into("<Q", self.image, int(at, 16), int(value, 16))
        self.descriptors = {name: int(at, 16) for at, name in re.findall(r"(?m)^ *\d+: (\w+) .* (\S+)\.kd$", report)}
        self.kernels = {kernel.name: kernel for kernel in map(self.described, report.split("\n  - ")[1:]) if kernel}
        self.lanes = int(re.findall(r"\.wavefront_size: +(\d+)", report)[0])
        self.emulator, self.linked = emulator(self.lanes), linked
        self.listing = run("llvm-objdump-22", "-d", f"--mattr=+wavefrontsize{self.lanes}", linked)
        self.machine = c.c_void_p(self.emulator.load(self.listing.encode()))

    def profile(self) -> list[tuple[int, int, int, str]]:
        """Each instruction's address, how often it has been issued, the sum of its active lanes, and its text."""
        at = c.POINTER(c.c_uint64 * 3)()
        count = self.emulator.profile(self.machine, c.byref(at))
        texts = [line.split("//")[0].strip() for line in self.listing.splitlines() if line.startswith("\t") and "//" in line]
        return [(at[n][0], at[n][1], at[n][2], texts[n]) for n in range(count)]

    @staticmethod
    def described(text: str) -> Kernel | None:
        def field(text: str, key: str) -> str:
            found = re.search(rf"\.{key}: +(.*)", text)
            return found[1].strip("'") if found else ""

        if not field(text, "symbol"):
            return None
        items = [item for item in text.split("\n    .group_segment_fixed_size")[0].split("\n      - ")[1:]]
        arguments = [Argument(field(a, "value_kind"), field(a, "type_name"), int(field(a, "offset")), int(field(a, "size"))) for a in items]
        group = re.search(r"reqd_workgroup_size:\s+- (\d+)\s+- (\d+)", text)
        return Kernel(field(text, "symbol")[:-3], arguments, group and (int(group[1]), int(group[2])), int(field(text, "vgpr_count")))

    def launch(self, name: str, values: list[bytes | bytearray | memoryview], groups: tuple[int, int], size: tuple[int, int], noisy: bool = False, limit: int = 50_000_000) -> Outcome:
        """Bytes are passed as they are. A buffer is passed by its address: a bytearray is copied, and a memoryview changed in place."""
        at = self.descriptors[name]
        _lds, _, length, _, entry = struct.unpack_from("<IIIIq", self.image, at)
        resources, properties = struct.unpack_from("<IH", self.image, at + 52)
        hidden = {"block_count_x": groups[0], "block_count_y": groups[1], "block_count_z": 1, "group_size_x": size[0], "group_size_y": size[1], "group_size_z": 1, "grid_dims": 2}
        kernarg, given, buffers = bytearray(length + 64), iter(values), []
        for argument in self.kernels[name].arguments:
            value = hidden.get(argument.kind[7:], 0).to_bytes(argument.size, "little") if argument.kind.startswith("hidden") else next(given)
            if not isinstance(value, bytes):
                buffers.append(bytearray(value) if isinstance(value, bytearray) else value)
                value = struct.pack("<Q", HEAP + (len(buffers) << 36))
            assert len(value) <= argument.size, argument
            kernarg[argument.offset : argument.offset + len(value)] = value
        packet = bytearray(struct.pack("<6H3I40x", 0, 2, *size, 1, 0, groups[0] * size[0], groups[1] * size[1], 1))
        memory = [*((HEAP + (n + 1 << 36), buffer) for n, buffer in enumerate(buffers)), (KERNARG, kernarg), (0, bytearray(self.image)), (PACKET, packet)]
        regions = (Region * len(memory))(*(Region(base, len(data), c.addressof(c.c_char.from_buffer(data))) for base, data in memory))
        offered = [[0] * 4, [0, PACKET >> 32], [0, 0], [0, KERNARG >> 32], [0, 0], [0, 0], [0]]
        presets = [word for bit, words in enumerate(offered) if properties >> bit & 1 for word in words]
        ids = [resources >> bit & 1 for bit in (7, 8, 9)]
        asked = struct.pack("<QQ26I", at + entry, limit, *groups, *size, *ids, 65536, noisy, len(presets), *presets, *[0] * (16 - len(presets)))
        counts, pixels = (c.c_uint64 * 7)(), (c.c_uint32 * (5 << 15))()
        fault = self.emulator.launch(self.machine, asked, regions, len(memory), counts, pixels, c.c_uint64(1 << 15)).decode()
        return Outcome(fault, counts[0], counts[1], counts[2], counts[3], counts[4], counts[5], buffers, bytes(pixels)[: 20 * counts[6]])
