# causal-conv1d for CUDA, with pip.
ARG BASE
FROM $BASE
ARG EARLIER
RUN echo "$EARLIER" >/etc/earlier-step
WORKDIR /src
COPY . .
# setup.py has a fixed list of nine GPUs. Without that list, PyTorch reads TORCH_CUDA_ARCH_LIST.
RUN sed -i -E 's/cc_flag.append\("(-gencode|arch=).*/pass/' setup.py
ARG GPUS
ENV TORCH_CUDA_ARCH_LIST=$GPUS CAUSAL_CONV1D_FORCE_BUILD=TRUE
RUN MAX_JOBS=$(nproc) pip wheel -v --no-build-isolation --no-deps --no-index -w /wheels .
