"""Monte Carlo eXtreme (mcx_core.cl, which the wheel's library holds as a string; GPL-3.0-or-later): photons in a grid of voxels.

The input is its benchmark cube60b, a pencil beam into a cube that reflects, with four detectors. Each thread follows 16 photons.
As at the host's default --optlevel, 3, the scalar settings are compiled in.
"""
import re
from pathlib import Path

import numpy as np
from _opencl import F, I, U, including, setter
from device import Device

PACKAGES, KERNELS, LANGUAGE = ["pypi:pmcxcl==0.7.5"], "settings,mcx_main_loop", "cl"
THREADS, EACH, SLOWNESS = 64, 16, 3.33564095e-12


def flags(roots: list[Path]) -> list[str]:
    defined = "MCX_USE_NATIVE MCX_SRC_PENCIL MED_TYPE=1 USE_ATOMIC MCX_SAVE_DETECTORS MCX_DO_REFLECTION INTERNAL_SOURCE"
    defined += " USE_MACRO_CONST MCX_SIMPLIFY_BRANCH MCX_VECTOR_INDEX"
    return ["-cl-mad-enable", *(f"-D{name}" for name in defined.split())]


def source(roots: list[Path]) -> str:
    strings = next(roots[0].glob("_pmcxcl*.so")).read_bytes().split(b"\0")
    fields = {"src.pos": "(float4)(29, 29, 0, 1)", "src.dir.z": 1, "src.param2.zw": "as_float2((int2)(29 * 60 + 29, 1))"}
    fields |= {"maxidx": "(float4)(60, 60, 60, 0)", "dimlen": "(uint4)(60, 3600, 216000, 216000)", "minstep": 1, "twin1": 5e-9, "tmax": 5e-9}
    fields |= {"oneoverc0": SLOWNESS, "minaccumtime": SLOWNESS, "Rtstep": 2e8, "save2pt": 1, "doreflect": 1, "savedet": 1, "skipradius2": 4, "voidtime": 1}
    fields |= {"maxdetphoton": 10000, "maxmedia": 1, "detnum": 4, "maxvoidstep": 1000, "maxgate": 1, "seed": 1648335518, "threadphoton": EACH}
    fields |= {"savedetflag": 5, "reclen": 2, "partialdata": 1, "w0offset": 4, "mediaformat": 1, "gscatter": 10**9, "srcnum": 1}
    text = next(one for one in strings if b"void mcx_main_loop" in one).decode()
    scalars = {name: fields.get(name, 0) for name in re.findall(r"GPU_PARAM\(gcfg, (\w+)\)", text)}
    constants = {f"gcfg{name}": f"{value}f" if isinstance(value, float) else value for name, value in scalars.items()}
    return including(**constants) + text + "\n" + setter("MCXParam", fields)


def drive(dev: Device, roots: list[Path]) -> list[np.ndarray]:
    settings, media = np.zeros(256, I), np.ones((60, 60, 60), U)
    detectors = F([[29, 19, 0, 1], [29, 39, 0, 1], [19, 29, 0, 1], [39, 29, 0, 1]])
    dev.launch("settings", [settings], 1, 1)
    for x, y, *_ in detectors.astype(int):
        media[0, y - 1 : y + 1, x - 1 : x + 1] |= 1 << 31
    field, energy, records, found = np.zeros(2 * media.size, F), np.zeros((THREADS, 2), F), np.zeros((10000, 2), F), np.zeros(1, I)
    seeds, optics, unused = np.random.default_rng(1).integers(0, 1 << 31, 4 * THREADS, U), F([0, 0, 1, 1, 0.005, 1, 0.01, 1.37]), I([0])
    given = [media, field, energy, seeds, records, optics, unused, detectors, unused, found, *[unused] * 8, 1024, unused, settings]
    dev.launch("mcx_main_loop", given, THREADS // 64, 64)
    escaped, launched = energy.sum(0)
    assert launched == THREADS * EACH and abs(1 - escaped / launched - 0.272) < 0.04, (escaped, launched)  # MCX's own test expects 27%.
    assert abs(field.sum() * 0.005 / (launched - escaped) - 1) < 0.01, field.sum()
    return [energy, found, np.unique(records, axis=0), field != 0]  # The field's sums depend on the order of atomic additions.
