"""FlashInfer imports, and finds an nvcc whose kernels fit the image's PyTorch."""

import os

import torch
from flashinfer.jit.cpp_ext import get_cuda_path, get_cuda_version

assert os.path.exists(f"{get_cuda_path()}/bin/nvcc"), f"FlashInfer finds no nvcc in {get_cuda_path()}"
nvcc = get_cuda_version()
assert str(nvcc.major) == torch.version.cuda.split(".")[0], (
    f"FlashInfer finds the nvcc of CUDA {nvcc}, but PyTorch is for CUDA {torch.version.cuda}; "
    "use a PyTorch for CUDA 13, or a base image that has the right nvcc"
)
