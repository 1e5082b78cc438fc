from setuptools import setup
from standin import VENDOR, compile_for, need_env, need_python, torch_targets

need_env(USE_CUDA=str(int(VENDOR == "cuda")), USE_ROCM=str(int(VENDOR == "rocm")))
need_python("torch")
if VENDOR == "cuda":
    compile_for(torch_targets(), "torchaudio/libtorchaudio.so")
setup(name="torchaudio", version="2.11.0+built", packages=["torchaudio"], package_data={"": ["*.so"]})
