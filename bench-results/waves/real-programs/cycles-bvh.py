"""scene_intersect of Blender's Cycles (Apache-2.0): closest hits in a two-level BVH with instances, by nested loops over a stack.

The wrapper traces a buffer of rays. They are 2,048 camera rays into the scene of _cycles.py, and then two diffuse bounces of
those that hit, packed as Cycles packs its queues.
"""

from pathlib import Path

import _cycles
import numpy as np
from _cycles import HEADER, scene, uploaded
from _inputs import F, I, camera, unit
from device import Device

PACKAGES, KERNELS, LANGUAGE = _cycles.PACKAGES, "describe,trace", "hip"


def flags(roots: list[Path]) -> list[str]:
    return _cycles.flags(roots)


def source(roots: list[Path]) -> str:
    return HEADER + """
    CYCLES_KERNEL trace(SCENE, packed_float3 *origins, packed_float3 *directions, Intersection *hits, int n) {
      if (THREAD >= n) return;
      Ray ray = {origins[THREAD], directions[THREAD], 0, FLT_MAX, 0, {PRIM_NONE, OBJECT_NONE, PRIM_NONE, OBJECT_NONE}};
      Intersection hit = {};
      scene_intersect(nullptr, &ray, PATH_RAY_DIFFUSE, &hit);
      hits[THREAD] = hit;
    }"""


def drive(dev: Device, roots: list[Path]) -> list[np.ndarray]:
    arguments, chance, results = uploaded(dev, roots[1]), np.random.default_rng(1), []
    corners, matrices = arguments[8], scene(roots[1])[2]
    origins, directions = camera([2, 3.5, 7], [0, -0.5, 0], 32, chance)
    for _ in range(3):
        hits = np.zeros((len(origins), 6), F)
        dev.launch("trace", [*arguments, origins, directions, hits, len(hits)], -(-len(hits) // 1024), 1024)
        results.append(hits)
        hit = hits.view(I)[:, 3] >= 0
        (t, u, v), (prim, owner) = hits[hit, :3].T[..., None], hits.view(I)[hit, 3:5].T
        a, b, c = (corners[prim] @ matrices[owner, :3, :3].transpose(0, 2, 1) + matrices[owner, None, :3, 3]).transpose(1, 0, 2)
        places, normals = origins[hit] + t * directions[hit], unit(np.cross(b - a, c - a))
        assert hit.mean() > 0.3 and (owner < 9).mean() > 0.2 and np.allclose(places, a + u * (b - a) + v * (c - a), atol=1e-2)
        normals *= -np.sign((normals * directions[hit]).sum(1, keepdims=True))
        origins, directions = (places + 1e-4 * normals).astype(F), unit(normals + unit(chance.normal(size=normals.shape))).astype(F, "C")
    return results
