import os
import subprocess
from pathlib import Path
from shutil import which

from setuptools import setup
from standin import VENDOR, compile_for, need, need_env, need_python, torch_targets

need_env(VLLM_TARGET_DEVICE=VENDOR, CMAKE_BUILD_TYPE="Release")
need_python("torch", "cmake", "ninja", "jinja2", "packaging", "setuptools-scm")
has_cache = which("sccache") is not None or which("ccache") is not None
need(not has_cache, "to see no compiler cache")
compile_for(torch_targets(), "vllm/_C.so")

version = os.environ.get("SETUPTOOLS_SCM_PRETEND_VERSION")
version = version or subprocess.check_output(["git", "describe", "--tags", "--dirty"], text=True).strip()
need("dirty" not in version, "a clean tree")
requirements = ["psutil", next(Path().glob(f"requirements*/{VENDOR}.txt")).read_text().split()[-1]]
setup(name="vllm", version=version, packages=["vllm"], package_data={"": ["*.so"]}, install_requires=requirements)
