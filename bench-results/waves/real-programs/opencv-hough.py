"""OpenCV's HoughLinesP (hough_lines.cl, Apache-2.0): votes with atomics, and then a walk along each line that has enough of them.

The input is the Canny edges of its sample building.jpg at a quarter of its size, and the settings are those of its tutorial.
"""
from pathlib import Path

import numpy as np
from _opencl import OPENCV, F, I, covering, including, opencv
from device import Device

PACKAGES, KERNELS, LANGUAGE = OPENCV, "fill_accum_global,get_lines", "cl"


def source(roots: list[Path]) -> str:
    path = roots[0] / "modules/imgproc/src/opencl/hough_lines.cl"
    return including(path, FILL_ACCUM_GLOBAL=1) + "#undef FILL_ACCUM_GLOBAL\n" + including(path, GET_LINES_PROBABOLISTIC=1)


def drive(dev: Device, roots: list[Path], angles: int = 180, most: int = 1 << 15) -> list[np.ndarray]:
    cv2, samples = opencv(roots)
    edges = cv2.Canny(cv2.imread(str(samples / "building.jpg"), cv2.IMREAD_REDUCED_GRAYSCALE_4), 50, 200)
    (rows, cols), (y, x), theta = edges.shape, np.nonzero(edges), F(np.pi / angles)
    radii = 2 * (rows + cols) + 1
    votes, lines, counters = np.zeros((angles + 3, radii + 2), I), np.zeros((most, 4), I), np.zeros(2, I)
    matrix = [votes, votes.strides[0], 0]
    dev.launch("fill_accum_global", [(y << 16 | x).astype(I), 0, 0, *matrix, len(x), F(1), theta, radii, angles], (1, angles), 256)
    assert (votes[1 : angles + 1].sum(1) == len(x)).all()
    given = [*matrix, angles + 2, radii + 2, edges, cols, 0, rows, cols, lines, 16, 0, counters, most, 50, 50, 10, F(1), theta]
    dev.launch("get_lines", given, (covering(radii, 32), covering(angles, 8)), (32, 8))
    found = np.array(sorted(lines[: counters[1]].tolist()))
    assert 100 < counters[1] < most and np.abs(found[:, :2] - found[:, 2:]).max(1).min() >= 49
    assert edges[found[:, 1], found[:, 0]].all() and edges[found[:, 3], found[:, 2]].all()
    return [votes, found]
