"""PyOpenCL's bessel_jv (pyopencl-bessel-j.cl, from Cephes; MIT): a power series, recurrences or asymptotic forms, by order and argument.

The wrapper is an elementwise kernel. The orders are 0 to 31, and the arguments are uniform from 0.1 to 60, as in a multipole expansion.
"""
from pathlib import Path

import numpy as np
from _opencl import including
from device import Device

PACKAGES, KERNELS, LANGUAGE = ["deb:python3-pyopencl"], "bessel", "cl"


def flags(roots: list[Path]) -> list[str]:
    return [f"-I{roots[0]}/usr/lib/python3/dist-packages/pyopencl/cl"]


def source(roots: list[Path]) -> str:
    return including("pyopencl-bessel-j.cl") + """
    kernel void bessel(global const double *n, global const double *x, global double *j) {
      int id = get_global_id(0);
      j[id] = bessel_jv(n[id], x[id]);
    }"""


def drive(dev: Device, roots: list[Path], count: int = 4096) -> list[np.ndarray]:
    n, x, j = np.arange(count) % 32.0, np.random.default_rng(1).uniform(0.1, 60, count), np.zeros(count)
    dev.launch(KERNELS, [n, x, j], count // 128, 128)
    angles = np.linspace(0, 2 * np.pi, 256, endpoint=False)
    assert np.allclose(j, np.cos(n[:, None] * angles - x[:, None] * np.sin(angles)).mean(1), atol=1e-9)
    return [j]
