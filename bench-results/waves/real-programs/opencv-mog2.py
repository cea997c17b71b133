"""OpenCV's background subtractor MOG2 (bgfg_mog2.cl, Apache-2.0): each pixel searches its list of modes, and keeps it sorted by insertion.

The input is every fourth frame of its sample vtest.avi in grey, at an eighth of its size, and the settings are the defaults.
"""
from pathlib import Path

import numpy as np
from _opencl import OPENCV, F, covering, including, opencv
from device import Device

PACKAGES, KERNELS, LANGUAGE = OPENCV, "mog2_kernel", "cl"


def source(roots: list[Path]) -> str:
    return including(roots[0] / "modules/video/src/opencl/bgfg_mog2.cl", CN=1, FL=0, NMIXTURES=5, SHADOW_DETECT=1)


def drive(dev: Device, roots: list[Path], frames: int = 40, rows: int = 72, cols: int = 96) -> list[np.ndarray]:
    cv2, samples = opencv(roots)
    video, reference, masks = cv2.VideoCapture(str(samples / "vtest.avi")), cv2.createBackgroundSubtractorMOG2(), []
    model = [np.zeros((rows, cols), np.uint8), *np.zeros((3, 5, rows, cols), F)]
    for count in range(1, frames + 1):
        frame = cv2.resize(cv2.cvtColor([video.read()[1] for _ in range(4)].pop(), cv2.COLOR_BGR2GRAY), (cols, rows))
        masks.append(mask := np.zeros_like(frame))
        rate = 0.5 / count
        settings = [*F([rate, 1 - rate, -0.05 * rate, 16, 0.9, 9, 4, 75, 15, 0.5]), np.uint8(127)]
        dev.launch(KERNELS, [frame, cols, 0, rows, cols, *model, mask, cols, 0, *settings], (covering(cols, 32), covering(rows, 8)), (32, 8))
        assert np.mean(mask == reference.apply(frame)) > 0.98
    return [*masks, *model]
