"""Mandelbulber's fast engine (GPL-3.0-or-later): it marches rays towards a fractal, and each step runs an escape-time loop.

The picture is a Mandelbox of scale 2 with the default settings, 96 by 64 pixels.
"""
from pathlib import Path

import numpy as np
from _opencl import F, I, including, setter
from device import Device

PACKAGES, KERNELS, LANGUAGE = ["deb:mandelbulber2-data"], "settings,fractal3D", "cl"
WIDTH, HEIGHT = 96, 64
FILES = """defines_cl.h opencl_typedefs.h opencl_algebra.h common_params_cl.hpp image_adjustments_cl.h fractal_cl.h fractparams_cl.hpp
fractal_sequence_cl.h fractal_coloring_cl.hpp texture_enums_cl.h material_cl.h object_type_cl.h object_data_cl.h primitives_cl.h
input_data_structures.h render_data_cl.h ../formula/opencl/mandelbox.cl engines/compute_fractal.cl engines/calculate_distance.cl
engines/projection_3d.cl engines/normal_vector.cl engines/fast_engine.cl"""


def source(roots: list[Path]) -> str:
    host = {"OPENCL_KERNEL_CODE": 1, "ANALYTIC_DE": 1, "ANALYTIC_LINEAR_DE": 1, "PERSP_THREE_POINT": 1, "FORMULA_ITER_0": "MandelboxIteration"}
    view = {"imageWidth": WIDTH, "imageHeight": HEIGHT, "resolution": 1 / HEIGHT, "camera": "(float3)(9, -15, 7)", "fov": 1, "mainLightAlpha": -45}
    view |= {"viewAngle": "(float3)(0.54f, -0.38f, 0)", "mainLightBeta": 45, "N": 250, "minN": 1, "detailLevel": 1, "DEFactor": 1, "smoothness": 1}
    view |= {"viewDistanceMax": 50, **{f"common.mRotFractalRotation.m{n}.{axis}": 1 for n, axis in enumerate("xyz", 1)}}
    box = {"scale": 2, "foldingLimit": 1, "foldingValue": 2, "fR2": 1, "mR2": 0.25, "mboxFactor1": 4}
    steps = {"addCConstant": 1, "checkForBailout": 1, "bailout": 100, "constantMultiplier": 1, "DEAnalyticFunction": "clAnalyticFunctionLinear"}
    places: dict[str, dict] = {"params.{}": view, "fractal[0].mandelbox.{}": box, "sequence.{}[0]": steps, "fractal[0].{}": {"formula": 8}}
    fields = {place.format(name): value for place, values in places.items() for name, value in values.items()}
    folder = roots[0] / "usr/share/mandelbulber2/opencl"
    return including(*(folder / name for name in FILES.split()), **host) + setter("sClInConstants", fields)


def drive(dev: Device, roots: list[Path]) -> list[np.ndarray]:
    settings, pixels = np.zeros(1 << 16, I), np.zeros((HEIGHT, WIDTH, 6), F)
    dev.launch("settings", [settings], 1, 1)
    dev.launch("fractal3D", [pixels, np.zeros(256, I), settings, 0], (WIDTH // 8, HEIGHT // 8), (8, 8))
    depth = pixels[..., 3]
    assert 0.2 < np.mean(depth < 50) < 0.8 and 8 < depth.min() < 11, (np.mean(depth < 50), depth.min())  # The box's corner is 9.5 away.
    return [pixels[..., :5].copy()]
