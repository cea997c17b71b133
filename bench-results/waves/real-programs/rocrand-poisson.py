"""rocRAND's rocrand_poisson on its Philox generator (MIT): Knuth's products, Atkinson's rejection or a normal, by the size of the mean.

The wrapper adds photon shot noise to an image, in a grid-stride loop. The image is made up: a
powder-diffraction pattern whose mean counts run from about 2 in the background to 6,000 on the brightest ring.
"""

from pathlib import Path

import numpy as np
from _inputs import U, hip
from device import Device

PACKAGES, KERNELS, LANGUAGE = ["deb:librocrand-dev"], "shot_noise", "hip"


def flags(roots: list[Path]) -> list[str]:
    return [*hip("hip/hip_runtime.h", "hip/hip_fp16.h", "hip/hip_vector_types.h"), f"-I{roots[0]}/usr/include"]


def source(roots: list[Path]) -> str:
    return """
    #include <rocrand/rocrand_kernel.h>
    KERNEL shot_noise(const double *means, unsigned *counts, int pixels) {
      rocrand_state_philox4x32_10 state;
      rocrand_init(1234, THREAD, 0, &state);
      for (int n = THREAD; n < pixels; n += gridDim.x * blockDim.x) counts[n] = rocrand_poisson(&state, means[n]);
    }"""


def drive(dev: Device, roots: list[Path]) -> list[np.ndarray]:
    radius = np.hypot(*np.mgrid[-512:512:32, -512:512]).ravel()
    rings = sum(peak * np.exp(-(((radius - at) / 7) ** 2)) for at, peak in [(110, 6000), (190, 1500), (225, 700), (310, 250), (420, 90)])
    means, counts = 2 + 120 * np.exp(-radius / 120) + rings, np.zeros(len(radius), U)
    dev.launch(KERNELS, [means, counts, len(means)], 8, 256)
    scores = (counts - means) / np.sqrt(means)
    assert abs(scores.mean()) < 0.03 and abs(scores.std() - 1) < 0.03
    return [counts]
