import os

from setuptools import setup
from standin import VENDOR, compile_for, need_env, need_files, need_python

need_env(NVTE_FRAMEWORK="jax", NVTE_SKIP_SUBMODULE_CHECKS_DURING_BUILD="1")
need_files("3rdparty/cutlass/README")
need_python("jax", "jaxlib", "cmake", "ninja", "pybind11")
if VENDOR == "cuda":
    need_python("nvidia-cudnn-frontend")
else:
    need_env(NVTE_USE_ROCM="1")
targets = os.environ["NVTE_CUDA_ARCHS" if VENDOR == "cuda" else "NVTE_ROCM_ARCH"].split(";")
compile_for(targets, "transformer_engine/libtransformer_engine.so")
setup(
    name="transformer_engine",
    version="2.21.0+built",
    packages=["transformer_engine"],
    package_data={"": ["*.so"]},
    install_requires=["pydantic", "jax"],
)
