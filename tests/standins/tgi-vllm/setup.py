from pathlib import Path
from shutil import which

from setuptools import setup
from standin import VENDOR, compile_for, need, need_env, need_python, torch_targets

need_env(VLLM_TARGET_DEVICE=VENDOR, CMAKE_BUILD_TYPE="Release")
need_python("torch", "cmake", "ninja", "packaging")
has_cache = which("sccache") is not None or which("ccache") is not None
need(not has_cache, "to see no compiler cache")
compile_for(torch_targets(), "vllm/_C.so")
requirements = Path(f"requirements-{VENDOR}.txt").read_text().split()
setup(name="vllm", version="0.5.5", packages=["vllm"], package_data={"": ["*.so"]}, install_requires=requirements)
