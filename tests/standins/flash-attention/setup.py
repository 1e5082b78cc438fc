import os

from setuptools import setup
from standin import VENDOR, compile_for, need, need_env, need_files, need_python

need_env(FLASH_ATTENTION_FORCE_BUILD="TRUE", BUILD_TARGET=VENDOR)
need_python("torch", "ninja", "packaging", "psutil", "wheel")
need(not os.path.exists(".git"), "a tree in which it cannot fetch submodules")
if VENDOR == "cuda":
    need_env(NVCC_THREADS="1")
    need_files("csrc/cutlass/README")
    # It knows these alone, and drops the rest.
    targets = [one for one in os.environ["FLASH_ATTN_CUDA_ARCHS"].split(";") if one in ("80", "90", "100", "120")]
else:
    need_files("csrc/composable_kernel/README")
    targets = os.environ["GPU_ARCHS"].split(";")
    need(set(targets) <= {"gfx90a", "gfx942", "gfx950"}, f"other targets than {targets}")
compile_for(targets, "flash_attn/kernels.so")
setup(
    name="flash_attn",
    version="2.8.3",
    packages=["flash_attn"],
    py_modules=["flash_attn_2_cuda"],
    package_data={"": ["*.so"]},
    install_requires=["torch", "einops"],
)
