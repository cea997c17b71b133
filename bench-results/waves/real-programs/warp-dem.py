"""apply_forces of NVIDIA Warp's example_dem (Apache-2.0): each grain sums the contact forces of its neighbours in a hash grid.

The constants are the example's. The grains are a made-up heap of 4,000 on the ground: a shaken lattice, numbered at random.
"""

from pathlib import Path

import _warp
import numpy as np
from _inputs import F, I
from device import Device

PACKAGES, KERNELS, LANGUAGE = ["pypi:warp-lang==1.8.1"], "describe,apply_forces", "hip"


def flags(roots: list[Path]) -> list[str]:
    return _warp.flags(roots)


def source(roots: list[Path]) -> str:
    return _warp.generated(roots[0], "example_dem", "apply_forces") + """
    #define GRID HashGrid *grid, int *cells, int *ids, int *starts, int *ends, int n
    KERNEL describe(GRID) { *grid = {0.5f, 2.0f, cells, ids, starts, ends, 128, 128, 128, n, n}; }
    KERNEL apply_forces(GRID, vec3 *x, vec3 *v, vec3 *f, float radius, float contact, float damping, float friction, float mu) {
      generated(BOUNDS(n), uint64(grid), {x, n}, {v, n}, {f, n}, radius, contact, damping, friction, mu);
    }"""


def drive(dev: Device, roots: list[Path]) -> list[np.ndarray]:
    chance = np.random.default_rng(1)
    x = np.mgrid[:48, :16, :48].reshape(3, -1).T * 0.197
    x = x + chance.normal(0, 0.02, x.shape)
    x = x[np.argsort(np.hypot(x[:, 0] - 4.7, x[:, 2] - 4.7) + 1.6 * x[:, 1])[chance.permutation(4000)]].astype(F)
    v, f = chance.normal(0, 0.3, x.shape).astype(F), np.zeros_like(x)
    cells = ((2 * x).astype(I) % 128 @ [1, 128, 128**2]).astype(I)
    ids = np.argsort(cells, kind="stable").astype(I)
    starts, ends = (np.searchsorted(cells[ids], np.arange(128**3), side).astype(I) for side in ("left", "right"))
    grid = [np.zeros(16, np.uint64), cells[ids], ids, starts, ends, len(x)]
    dev.launch("describe", grid, 1, 1)
    dev.launch("apply_forces", [*grid, x, v, f, *F([0.1, 8000, 2, 1, 1e5])], -(-len(x) // 256), 256)
    touching = np.array([(np.linalg.norm(x - one, axis=1) <= 0.2075).sum() > 1 or one[1] < 0.02 for one in x])
    assert (f.any(1) == touching).all() and np.abs(f.sum(0)[[0, 2]]).max() < 0.01 * np.abs(f).sum()
    return [f]
