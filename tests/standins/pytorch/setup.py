import os
import platform

from setuptools import setup
from standin import (
    VENDOR,
    add_gpu_code,
    compile_for,
    need,
    need_env,
    need_files,
    need_packages,
    need_python,
    torch_targets,
    write,
)

need_env(BUILD_TEST="0", USE_CUDA=str(int(VENDOR == "cuda")), USE_ROCM=str(int(VENDOR == "rocm")))
need_files("third_party/gloo/README")
need_python("cmake", "ninja", "numpy", "pyyaml", "six")
if platform.machine() == "x86_64":
    need_python("mkl-include", "mkl-static")
need(os.path.exists("hipified") == (VENDOR == "rocm"), "sources that are translated for ROCm alone")
if VENDOR == "rocm":
    need_packages(apt="liblzma-dev", dnf="xz-devel")
if "STANDIN_NO_TOOLKIT" not in os.environ:
    library = f"torch/lib/libtorch_{VENDOR.replace('rocm', 'hip')}.so"
    compile_for(torch_targets(), library)
    add_gpu_code(torch_targets(), library)
write("torch/compiler", os.path.basename(os.environ["CC"]))


def main():
    # Those of 2.6.0, and in a function as they are there.
    requirements = [
        "filelock",
        "fsspec",
        "jinja2",
        "networkx",
        'setuptools ; python_version >= "3.12"',
        'sympy==1.13.1 ; python_version >= "3.9"',
        "typing-extensions>=4.10.0",
    ]
    data = {"": ["compiler", "lib/*"]}
    setup(name="torch", version="2.13.0+built", packages=["torch"], package_data=data, install_requires=requirements)


main()
