# The base image and the source of the project "cuda". `bookworm` is a bootstrapped Debian.
FROM bookworm AS base
RUN apt-get update && apt-get install -y --no-install-recommends g++ ninja-build python3-dev python3-venv
RUN python3 -m venv /opt/venv
ENV PATH=/opt/venv/bin:/usr/local/cuda/bin:$PATH CUDA_HOME=/usr/local/cuda
RUN pip install --no-cache-dir numpy packaging 'setuptools>=70.1' wheel torch==2.11.0 \
      'cuda-toolkit[cccl,crt,cudart,nvcc,nvvm]==13.0.2' \
 && pip uninstall -y triton
# NVIDIA's wheels lack the symlinks that the linker looks for.
RUN ln -s /opt/venv/lib/python3*/site-packages/nvidia/cu13 /usr/local/cuda \
 && ln -s lib /usr/local/cuda/lib64 \
 && ln -s libcudart.so.13 /usr/local/cuda/lib/libcudart.so
# sccache is not on PATH, so that only sccache.Dockerfile uses it.
RUN pip install --no-cache-dir --target /opt/sccache sccache==0.16.0

FROM base AS download
RUN CAUSAL_CONV1D_SKIP_CUDA_BUILD=TRUE pip download --no-deps --no-build-isolation --no-binary :all: causal-conv1d==1.7.0 \
 && mkdir /source && tar -xf causal_conv1d-*.tar.gz -C /source --strip-components=1

FROM scratch AS source
COPY --from=download /source /
