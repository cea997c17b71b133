"""What the OpenCL programs share."""
import sys
from pathlib import Path
from typing import Any

import numpy as np

I, U, F = np.int32, np.uint32, np.float32
OPENCV = ["debsrc:opencv", "pypi:opencv-python-headless==4.10.0.84"]  # The wheel decodes the samples, and is the reference on the CPU.


def including(*paths: object, **defines: object) -> str:
    return "".join(f"#define {name} {value}\n" for name, value in defines.items()) + "".join(f'#include "{path}"\n' for path in paths)


def covering(count: int, size: int) -> int:
    """The number of groups that a launch needs."""
    return -(-int(count) // size)


def appended(buffer: np.ndarray, width: int) -> np.ndarray:
    """The records behind a counter, sorted."""
    return np.unique(buffer[1 : 1 + width * buffer[0]].reshape(-1, width), axis=0)


def opencv(roots: list[Path]) -> tuple[Any, Path]:
    """The module cv2, and the folder of OpenCV's sample data."""
    if str(roots[1]) not in sys.path:
        sys.path.append(str(roots[1]))
    import cv2

    cv2.setNumThreads(0), cv2.ocl.setUseOpenCL(False)
    return cv2, roots[0] / "samples/data"


def hashcat(root: Path, names: str) -> str:
    """Files of hashcat's, with what its host defines for a GPU of no particular vendor."""
    host: dict[str, Any] = {"INCLUDE_PATH": root / "usr/share/hashcat/OpenCL", "KERNEL_STATIC": 1, "LOCAL_MEM_TYPE": 1, "VENDOR_ID": 1 << 31, "CUDA_ARCH": 0}
    host |= {"VECT_SIZE": 1, "DEVICE_TYPE": 4, "DGST_R0": 0, "DGST_R1": 1, "DGST_R2": 2, "DGST_R3": 3, "DGST_ELEM": 4, "KERN_TYPE": 0, "FIXED_LOCAL_SIZE": 8}
    return "#define XM2S(x) #x\n#define M2S(x) XM2S(x)\n" + including(*(host["INCLUDE_PATH"] / one for one in names.split()), **host)


def setter(kind: str, fields: dict[str, Any]) -> str:
    """A kernel `settings` for one thread, which stands in for the host that fills a large struct."""
    return f"kernel void settings(global {kind} *to) {{\n" + "".join(f"to->{name} = {value};\n" for name, value in fields.items()) + "}\n"
