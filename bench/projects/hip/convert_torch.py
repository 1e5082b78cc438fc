"""Makes the installed PyTorch, which is for CUDA, compile extensions as a PyTorch for ROCm does.

No package registry that the benchmark uses has a PyTorch for ROCm. PyTorch's own build makes its HIP headers from
its CUDA headers with the tool hipify, and so does this script. The HIP libraries are empty, so an extension
compiles and links, but cannot be imported.
"""

import re
import shutil
import subprocess
from importlib import import_module
from pathlib import Path

import torch

TORCH = Path(torch.__file__).parent
HEADERS = TORCH / "include"


def convert_headers() -> None:
    import_module("torch.utils.hipify.hipify_python").hipify(
        project_directory=str(HEADERS),
        output_directory=str(HEADERS),
        includes=[f"{HEADERS}/c10/cuda/*"],
        out_of_place_only=True,
        show_progress=False,
    )
    # In PyTorch's build, CMake writes this header.
    shutil.copy(HEADERS / "c10/cuda/impl/cuda_cmake_macros.h", HEADERS / "c10/hip/impl/hip_cmake_macros.h")


def add_empty_libraries() -> None:
    for name in ("libc10_hip.so", "libtorch_hip.so"):
        subprocess.run(["gcc", "-shared", "-x", "c", "/dev/null", "-o", TORCH / "lib" / name], check=True)


def declare_hip_version() -> None:
    version = re.findall(r"[\d.]+", subprocess.check_output(["hipconfig", "--version"], text=True))[0]
    with (TORCH / "version.py").open("a") as file:
        file.write(f"cuda = None\nhip = rocm = {version!r}\n")


convert_headers()
add_empty_libraries()
declare_hip_version()
