from pathlib import Path

from setuptools import setup
from standin import compile_for, need_python, torch_targets

name = Path.cwd().name
need_python("torch", "ninja")
compile_for(torch_targets(), f"{name}/kernels.so")
setup(name=name, packages=[name], package_data={"": ["*.so"]})
