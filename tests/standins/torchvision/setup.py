from setuptools import setup
from standin import compile_for, need_env, need_packages, need_python, torch_targets

need_env(FORCE_CUDA="1")
need_packages(apt="libjpeg-dev libpng-dev", dnf="libjpeg-turbo-devel libpng-devel")
need_python("torch", "ninja")
compile_for(torch_targets(), "torchvision/_C.so")
setup(
    name="torchvision",
    version="0.28.0+built",
    packages=["torchvision"],
    package_data={"": ["*.so"]},
    install_requires=["numpy", "torch", "pillow"],
)
