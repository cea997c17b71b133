"""Blender's Cycles, through its own HIP headers, and a scene in its BVH2 layout: nine instances of the Stanford bunny on a floor."""

import functools
from pathlib import Path

import numpy as np
from _inputs import F, I, bunny, bunny_hierarchy, copy_to_symbol, hierarchy, hip
from device import Device

PACKAGES = ["deb:blender-data", "deb:glmark2-data"]
HEADER = """
typedef __half half;
template <class T, class... A> __device__ T tex2D(A...);
template <class T, class... A> __device__ T tex3D(A...);
#include "kernel/device/hip/compat.h"
#include "kernel/device/hip/config.h"
#include "kernel/device/hip/globals.h"
#include "kernel/device/gpu/image.h"
#include "kernel/sample/lcg.h"
#include "kernel/tables.h"
#include "kernel/integrator/state_flow.h"
#include "kernel/integrator/state_util.h"
#include "kernel/integrator/init_from_camera.h"
#include "kernel/integrator/intersect_closest.h"
#include "kernel/integrator/intersect_subsurface.h"
#define CYCLES_KERNEL ccl_gpu_kernel(GPU_KERNEL_BLOCK_NUM_THREADS, GPU_KERNEL_MAX_REGISTERS)
// An array has the same address in each launch that passes it in the same place, so every kernel starts with these.
#define SCENE float4 *nodes, float4 *leaves, uint *types, uint *visible, uint *prims, uint *owners, uint *roots, uint4 *faces, \\
              packed_float3 *corners, Transform *matrices, KernelObject *objects, uint *zeros, char *states
KERNEL describe(SCENE, KernelParamsHIP *p, int root) {
  p->bvh_nodes = nodes, p->bvh_leaf_nodes = leaves, p->prim_type = types, p->prim_visibility = visible, p->prim_index = prims;
  p->prim_object = owners, p->object_node = roots, p->tri_vindex = faces, p->tri_verts = corners, p->objects = objects;
  p->object_flag = p->tri_shader = zeros, p->shaders = (KernelShader *)zeros, p->data.bvh.root = root;
  for (int n = 0; n < 10; n++) objects[n].tfm = matrices[2 * n], objects[n].itfm = matrices[2 * n + 1];
  for (int n = 0; n < sizeof p->integrator_state / 8; n++) ((char **)&p->integrator_state)[n] = states + n * 16 * 1024;
  p->integrator_state.sort_partition_divisor = 1 << 20;
}
"""


def flags(roots: list[Path]) -> list[str]:
    absent = "hip/hip_runtime.h", "hip/hip_fp16.h", "hip/hip_vector_types.h"
    return [*hip(*absent), "-ffast-math", f"-I{roots[0]}/usr/share/blender/scripts/addons/cycles/source"]


@functools.cache
def scene(root: Path) -> tuple:
    """The arrays of SCENE that stay as they are, the root, and the objects' matrices. The floor is the last object."""
    (vertices, faces), chance = bunny(root), np.random.default_rng(1)
    nodes: list[np.ndarray] = []
    leaves: list[np.ndarray] = []
    floor = F([[[-9, -1, -9], [-9, -1, 9], [9, -1, 9]], [[-9, -1, -9], [9, -1, 9], [9, -1, -9]]])
    corners, matrices = np.r_[vertices[faces], floor], np.tile(np.eye(4), (10, 1, 1))
    for n, turn in enumerate(chance.uniform(0, 7, 9)):
        matrices[n, [0, 2]] = [np.cos(turn), 0, np.sin(turn), 2.3 * (n % 3 - 1)], [-np.sin(turn), 0, np.cos(turn), 2.3 * (n // 3 - 1)]
    placed = [points @ m[:3, :3].T + m[:3, 3] for points, m in zip([vertices] * 9 + [floor.reshape(-1, 3)], matrices)]

    def packed(tree: tuple, first: int, instances: bool = False) -> int:
        boxes, links, is_leaf, _ = tree
        at = np.where(is_leaf, -sum(len(some) for some in leaves) - np.cumsum(is_leaf), 4 * (sum(map(len, nodes)) + np.cumsum(~is_leaf) - 1))
        children, ranges = links[~is_leaf], links[is_leaf] + first
        heads = np.c_[np.full((len(children), 2), 1023), at[children]].astype(I)
        nodes.append(np.c_[heads, boxes[children].transpose(0, 3, 2, 1).reshape(-1, 12).view(I)])
        leaves.append(np.c_[~ranges[:, 0] if instances else ranges[:, 0], ranges[:, 1], np.tile([1023, 1], (len(ranges), 1))].astype(I))
        return at[0]

    mesh, flat = bunny_hierarchy(root), hierarchy(floor.min(1), floor.max(1), 4)
    top = hierarchy(F([p.min(0) for p in placed]), F([p.max(0) for p in placed]), 1)
    roots, start = I([packed(mesh, 0)] * 9 + [packed(flat, len(faces))]), packed(top, len(corners), True)
    prims, owners = np.r_[mesh[3], len(faces) + flat[3], [-1] * 10].astype(I), np.r_[[0] * len(corners), top[3]].astype(I)
    both = np.stack([matrices, np.linalg.inv(matrices)], 1)[:, :, :3].astype(F)
    arrays = np.concatenate(nodes), np.concatenate(leaves), np.ones_like(prims), np.full_like(prims, 1023), prims, owners, roots
    return [*map(np.ascontiguousarray, arrays), np.repeat(3 * np.arange(len(corners), dtype=I), 4), corners, both], int(start), matrices


def uploaded(dev: Device, root: Path) -> list[np.ndarray]:
    """Sets Cycles' kernel_params, with room for 1,024 paths, and gives the arguments of SCENE."""
    arrays, start, _ = scene(root)
    arguments = [*arrays, np.zeros(1 << 12, I), np.zeros(1 << 17, I), np.zeros(1 << 22, I)]
    copy_to_symbol(dev, "kernel_params", lambda params: dev.launch("describe", [*arguments, params, start], 1, 1))
    return arguments
