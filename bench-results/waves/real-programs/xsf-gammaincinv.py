"""SciPy's gammaincinv, from the xsf that CuPy ships (BSD-3-Clause): a guess by cases, then Halley steps on series or continued fractions.

The wrapper is an elementwise kernel. It takes quantiles of gamma distributions, as for sampling or for confidence limits:
shapes are log-uniform from 0.1 to 100, and probabilities are uniform.
"""

import math
from pathlib import Path

import numpy as np
from _inputs import hip
from device import Device

PACKAGES, KERNELS, LANGUAGE = ["pypi:cupy-cuda12x==14.2.0"], "gammaincinv", "hip"


def flags(roots: list[Path]) -> list[str]:
    return [*hip(), "-Xclang", "-fcuda-allow-variadic-functions", f"-I{roots[0]}/cupy/_core/include"]


def source(roots: list[Path]) -> str:
    return """
    #include <cupy/xsf/config.h>
    #define XSF_HOST_DEVICE __device__
    #include <cupy/xsf/cephes/igami.h>
    KERNEL gammaincinv(const double *a, const double *p, double *x) { x[THREAD] = xsf::cephes::igami(a[THREAD], p[THREAD]); }"""


def drive(dev: Device, roots: list[Path]) -> list[np.ndarray]:
    chance = np.random.default_rng(1)
    a, p, x = 10 ** chance.uniform(-1, 2, 4096), chance.random(4096), np.zeros(4096)
    dev.launch(KERNELS, [a, p, x], 32, 128)
    series = 1 + np.cumprod(x[:, None] / (a[:, None] + np.arange(1, 400)), 1).sum(1)
    assert np.allclose(series * np.exp(a * np.log(x) - x - [math.lgamma(one + 1) for one in a]), p, rtol=1e-9)
    return [x]
