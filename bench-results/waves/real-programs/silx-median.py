"""silx's median filter (medfilt.cl and bitonic.cl; MIT): a group sorts the window of each pixel with a bitonic network.

The window is 15 by 15, and the image is made up: rings of counts with shot noise.
"""
from pathlib import Path

import numpy as np
from _opencl import F, including
from device import Device

PACKAGES, KERNELS, LANGUAGE = ["deb:python3-silx"], "median", "cl"


def source(roots: list[Path]) -> str:
    folder = roots[0] / "usr/lib/python3/dist-packages/silx/resources/opencl"
    return including(folder / "bitonic.cl", folder / "medfilt.cl") + """
    kernel void median(global float *image, global float *result, int reach, int height, int width) {
      local float4 room[64];
      medfilt2d(image, result, room, reach, reach, height, width);
    }"""


def drive(dev: Device, roots: list[Path], side: int = 32, reach: int = 7) -> list[np.ndarray]:
    image = np.random.default_rng(1).poisson(60 + 50 * np.cos(np.hypot(*np.mgrid[:side, :side]) / 3)).astype(F)
    dev.launch(KERNELS, [image, result := np.zeros_like(image), reach, side, side], (1, side), (32, 1))
    windows = np.lib.stride_tricks.sliding_window_view(np.pad(image, reach, "edge"), (2 * reach + 1,) * 2)
    assert (result == np.median(windows, (2, 3))).all()
    return [result]
