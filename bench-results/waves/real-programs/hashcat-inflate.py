"""hashcat's inflate (inc_zip_inflate.cl, from miniz; MIT), a coroutine in a switch, called in a loop as its PKZIP kernels call it.

Each of 64 threads unpacks a piece of hashcat's change log, of 100 to 1,500 bytes, which zlib has packed.
"""
import gzip
import zlib
from pathlib import Path

import numpy as np
from _opencl import I, hashcat
from device import Device

PACKAGES, KERNELS, LANGUAGE = ["deb:hashcat-data"], "unpack", "cl"
ROOM = 2048
WRAPPER = f"""
kernel void unpack(global const u8 *packed, global const int *starts, global u8 *out) {{
  int id = get_global_id(0), status;
  u8 input[{ROOM}], window[2 * TINFL_LZ_DICT_SIZE];
  inflate_state state;
  mz_stream stream = {{.next_in = input, .avail_in = starts[id + 1] - starts[id]}};
  for (int n = 0; n < stream.avail_in; n++) input[n] = packed[starts[id] + n];
  stream.next_out = window, stream.avail_out = sizeof window;
  mz_inflateInit2(&stream, -MAX_WBITS, &state);
  do status = hc_inflate(&stream); while (status == MZ_OK);
  for (int n = 0; n < stream.total_out; n++) out[id * {ROOM} + n] = window[n];
}}
"""


def source(roots: list[Path]) -> str:
    return hashcat(roots[0], "inc_vendor.h inc_types.h inc_platform.cl inc_common.cl inc_zip_inflate.cl") + WRAPPER


def drive(dev: Device, roots: list[Path], count: int = 64) -> list[np.ndarray]:
    text = gzip.decompress((roots[0] / "usr/share/doc/hashcat-data/changelog.gz").read_bytes())
    pieces = [text[1500 * n :][:length] for n, length in enumerate(np.random.default_rng(1).integers(100, 1500, count))]
    packed, out = [zlib.compress(piece)[2:-4] for piece in pieces], np.zeros((count, ROOM), np.uint8)
    starts = I(np.cumsum([0, *map(len, packed)]))
    dev.launch(KERNELS, [np.frombuffer(b"".join(packed) + bytes(8), np.uint8).copy(), starts, out], count // 64, 64)
    assert [bytes(row).rstrip(b"\0") for row in out] == pieces
    return [out]
