"""The hysteresis of OpenCV's Canny (canny.cl, Apache-2.0): a group follows weak edges from strong ones, by a stack in local memory.

The input is its sample building.jpg at half its size. The strong and the weak pixels are its edges at thresholds of 200 and of 50.
"""
from pathlib import Path

import numpy as np
from _opencl import OPENCV, I, covering, including, opencv
from device import Device

PACKAGES, KERNELS, LANGUAGE = OPENCV, "stage2_hysteresis", "cl"


def source(roots: list[Path]) -> str:
    return including(roots[0] / "modules/imgproc/src/opencl/canny.cl", STAGE2=1, PIX_PER_WI=8, LOCAL_X=32, LOCAL_Y=8)


def drive(dev: Device, roots: list[Path]) -> list[np.ndarray]:
    cv2, samples = opencv(roots)
    image = cv2.imread(str(samples / "building.jpg"), cv2.IMREAD_REDUCED_GRAYSCALE_2)
    (rows, cols), kinds = image.shape, np.where(cv2.Canny(image, 200, 200), 2, cv2.Canny(image, 50, 50) == 0).astype(I)
    dev.launch(KERNELS, [kinds, 4 * cols, 0, rows, cols], (covering(cols, 32), covering(rows, 64)), (32, 8))
    assert ((kinds == 2) == (cv2.Canny(image, 50, 200) > 0)).all()
    return [kinds]
