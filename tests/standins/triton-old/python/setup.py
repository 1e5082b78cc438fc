from setuptools import setup
from standin import need_env, need_packages, need_python

need_env(TRITON_APPEND_CMAKE_ARGS="-DTRITON_BUILD_UT=OFF")
need_packages(apt="zlib1g-dev", dnf="zlib-devel")
need_python("cmake", "ninja", "pybind11")
setup(name="triton", version="3.1.0+built", packages=["triton"])
