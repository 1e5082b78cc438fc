# The same build as in Dockerfile, with sccache set up by hand.
ARG BASE
FROM $BASE
ENV PATH=$PATH:/opt/sccache/bin SCCACHE_DIR=/sccache SCCACHE_IDLE_TIMEOUT=0 SCCACHE_SERVER_UDS=/tmp/sccache.socket
# PyTorch expects CXX to be one program.
RUN mkdir /opt/wrappers && printf '#!/bin/sh\nexec sccache /usr/bin/g++ "$@"\n' >/opt/wrappers/g++ && chmod +x /opt/wrappers/g++
ENV CXX=/opt/wrappers/g++
# sccache does not know the flags with which PyTorch makes nvcc write dependency files.
ENV PYTORCH_NVCC="sccache /usr/local/cuda/bin/nvcc" TORCH_EXTENSION_SKIP_NVCC_GEN_DEPENDENCIES=1
ARG EARLIER
RUN echo "$EARLIER" >/etc/earlier-step
WORKDIR /src
COPY . .
# setup.py has a fixed list of nine GPUs. Without that list, PyTorch reads TORCH_CUDA_ARCH_LIST.
RUN sed -i -E 's/cc_flag.append\("(-gencode|arch=).*/pass/' setup.py
ARG GPUS
ENV TORCH_CUDA_ARCH_LIST=$GPUS CAUSAL_CONV1D_FORCE_BUILD=TRUE
RUN --mount=type=cache,target=/sccache sccache --start-server \
 && MAX_JOBS=$(nproc) pip wheel -v --no-build-isolation --no-deps --no-index -w /wheels . \
 && sccache --stop-server
