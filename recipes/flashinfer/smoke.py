"""FlashInfer imports, and finds an nvcc whose kernels fit the image's PyTorch."""

import torch
from flashinfer.jit.cpp_ext import get_cuda_version

nvcc = get_cuda_version()
assert str(nvcc.major) == torch.version.cuda.split(".")[0], (
    f"FlashInfer finds the nvcc of CUDA {nvcc}, but PyTorch is for CUDA {torch.version.cuda}; "
    "use a PyTorch for CUDA 13, or a base image that has the right nvcc"
)
