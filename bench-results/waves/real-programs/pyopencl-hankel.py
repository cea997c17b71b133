"""PyOpenCL's hankel_01_complex (pyopencl-hankel-complex.cl; MIT): a series, fitted polynomials or an expansion, by the region of the plane.

The wrapper is an elementwise kernel. The arguments are distances in a unit square times a damped wave number, as in a Helmholtz solver.
"""
from pathlib import Path

import numpy as np
from _opencl import including
from device import Device

PACKAGES, KERNELS, LANGUAGE = ["deb:python3-pyopencl"], "hankel", "cl"


def flags(roots: list[Path]) -> list[str]:
    return [f"-I{roots[0]}/usr/lib/python3/dist-packages/pyopencl/cl"]


def source(roots: list[Path]) -> str:
    return including("pyopencl-complex.h", "pyopencl-hankel-complex.cl", PYOPENCL_DEFINE_CDOUBLE=1) + """
    kernel void hankel(global const cdouble_t *z, global cdouble_t *h) {
      int id = get_global_id(0);
      cdouble_t h0, h1;
      hankel_01_complex(z[id], &h0, &h1, 1);
      h[2 * id] = h0, h[2 * id + 1] = h1;
    }"""


def drive(dev: Device, roots: list[Path], count: int = 8192) -> list[np.ndarray]:
    points = np.random.default_rng(1).random((4, count))
    z, h = (24 + 2j) * (0.002 + np.hypot(*points[:2] - points[2:])), np.zeros((count, 2), complex)
    dev.launch(KERNELS, [z, h], count // 128, 128)
    # The integral of exp(iz cosh t), on a path along which it dies away.
    s = np.linspace(-8, 8, 801)
    t, slope = s + 0.5j * np.pi * np.tanh(s), 1 + 0.5j * np.pi / np.cosh(s) ** 2
    assert np.allclose(h[:, 0], (np.exp(1j * z[:, None] * np.cosh(t)) * slope).sum(1) * 0.02 / (1j * np.pi), atol=1e-6)
    return [h]
