"""draw of NVIDIA Warp's example_raymarch (Apache-2.0): it marches each ray through a distance field, and on a hit marches a shadow ray.

The camera is the example's, and the picture is 128 by 64 pixels.
"""

from pathlib import Path

import _warp
import numpy as np
from _inputs import F
from device import Device

PACKAGES, KERNELS, LANGUAGE = ["pypi:warp-lang==1.8.1"], "draw", "hip"


def flags(roots: list[Path]) -> list[str]:
    return _warp.flags(roots)


def source(roots: list[Path]) -> str:
    return _warp.generated(roots[0], "example_raymarch", "draw") + """
    KERNEL draw(vec3 *pixels, int width, int height) {
      generated(BOUNDS(width * height), vec3(-1.25f, 1, 2), quat_rpy(-0.5f, -0.5f, 0.f), width, height, {pixels, width * height});
    }"""


def drive(dev: Device, roots: list[Path], width: int = 128, height: int = 64) -> list[np.ndarray]:
    pixels = np.zeros((height, width, 3), F)
    dev.launch(KERNELS, [pixels, width, height], width * height // 256, 256)
    is_sky = np.isclose(pixels, [0.6, 0.675, 0.75]).all(2)
    assert not is_sky[0].any() and is_sky[-1].any() and (pixels[~is_sky] == 0).any() and pixels[~is_sky].max() > 0.5
    return [pixels]
