"""ViennaCL's product of a sparse matrix and a vector (CSR-adaptive; MIT), on a graph whose rows' lengths follow a power law."""
import re
import subprocess
import tempfile
from pathlib import Path

import numpy as np
from _opencl import F, U
from device import Device

PACKAGES, KERNELS, LANGUAGE = ["deb:libviennacl-dev"], "vec_mul", "cl"


def source(roots: list[Path]) -> str:
    """The kernel is made by a function in C++, which is run here without the rest of its header."""
    header = (roots[0] / "usr/include/viennacl/linalg/opencl/kernels/compressed_matrix.hpp").read_text()
    maker = re.findall(r"(?s)template.{,30}void generate_compressed_matrix_vec_mul\(.*?\n}", header)[0]
    main = 'int main() { std::string text; generate_compressed_matrix_vec_mul(text, "float", false); puts(text.c_str()); }'
    with tempfile.TemporaryDirectory() as folder:
        text = f"#include <cstdio>\n#include <string>\n{maker}\n{main}"
        subprocess.run(["clang++-22", "-xc++", "-", "-o", f"{folder}/maker"], input=text, text=True, check=True)
        return subprocess.check_output([f"{folder}/maker"], text=True)


def drive(dev: Device, roots: list[Path], rows: int = 40000) -> list[np.ndarray]:
    chance = np.random.default_rng(1)
    starts = np.r_[0, np.minimum(3 * (1 + chance.pareto(1.3, rows)), 5000).astype(int).cumsum()].astype(U)
    columns, values, x = chance.integers(0, rows, starts[-1], U), chance.random(starts[-1], F), chance.random(rows, F)
    blocks, y, layout = [0], np.zeros(rows, F), U([0, 1, rows, rows]).tobytes()
    while blocks[-1] < rows:  # as many rows as fit into local memory, or one
        blocks.append(max(blocks[-1] + 1, np.searchsorted(starts, starts[blocks[-1]] + 1024, "right") - 1))
    dev.launch(KERNELS, [starts, columns, U(blocks), values, len(blocks) - 1, x, layout, y, layout], len(blocks) - 1, 256)
    assert np.allclose(y, np.add.reduceat(values * x[columns], starts[:-1].astype(int)), rtol=1e-4)
    return [y]
