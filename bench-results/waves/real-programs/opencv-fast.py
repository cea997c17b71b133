"""OpenCV's FAST corners (fast.cl, Apache-2.0), tests that return early and then non-maximum suppression, on its sample home.jpg."""
from pathlib import Path

import numpy as np
from _opencl import OPENCV, I, appended, covering, including, opencv
from device import Device

PACKAGES, KERNELS, LANGUAGE = OPENCV, "FAST_findKeypoints,FAST_nonmaxSupression", "cl"


def source(roots: list[Path]) -> str:
    return including(roots[0] / "modules/features2d/src/opencl/fast.cl")


def drive(dev: Device, roots: list[Path], threshold: int = 20, most: int = 10000) -> list[np.ndarray]:
    cv2, samples = opencv(roots)
    image = cv2.imread(str(samples / "home.jpg"), cv2.IMREAD_GRAYSCALE)
    (rows, cols), found, kept = image.shape, np.zeros(1 + 2 * most, I), np.zeros(1 + 3 * most, I)
    matrix = [image, cols, 0, rows, cols]
    dev.launch("FAST_findKeypoints", [*matrix, found, most, threshold], (covering(cols - 6, 32), covering(rows - 6, 8)), (32, 8))
    count = int(found[0])
    found[1 : 1 + 2 * count] = appended(found, 2).ravel()
    dev.launch("FAST_nonmaxSupression", [found, kept, *matrix, count, count], covering(count, 256), 256)
    expected = sorted([*point.pt, point.response] for point in cv2.FastFeatureDetector_create(threshold).detect(image))
    assert appended(kept, 3).tolist() == expected
    return [found, appended(kept, 3)]
