# PyTorch for CUDA 13 with a third-party CUDA extension, compiled from source for one GPU.
#
#   slipway build --build-context debian-base=bootstrap://bookworm -t slipway-demo examples/demo
#
# Add `--target wheel -o type=local,dest=DIR` for the extension's wheel alone.

# The installers stay in this stage. Later steps mount uv, so that it is in no image.
FROM debian-base AS installers
RUN --mount=type=cache,id=demo-apt-lists,target=/var/lib/apt/lists,sharing=locked \
    apt-get update && apt-get install -y --no-install-recommends python3-pip
RUN --mount=type=cache,id=demo-pip,target=/root/.cache/pip \
    pip install --root-user-action=ignore --target /opt/installers py-rattler==0.30.0 uv==0.13.15

# Debian 12 has neither Python 3.12 nor a conda client. Rattler is the conda project's library for one.
FROM installers AS python
RUN --mount=type=cache,id=demo-conda,target=/root/.cache/rattler \
    --mount=type=bind,source=conda_install.py,target=/mnt/conda_install.py \
    PYTHONPATH=/opt/installers python3 /mnt/conda_install.py /opt/python python=3.12.15

FROM debian-base AS torch
COPY --from=python /opt/python /opt/python
ENV PATH=/opt/python/bin:$PATH
RUN --mount=type=cache,id=demo-uv,target=/root/.cache/uv \
    --mount=type=bind,from=installers,source=/opt/installers/bin,target=/mnt/bin \
    --mount=type=bind,source=requirements-run.txt,target=/mnt/requirements.txt \
    /mnt/bin/uv pip install --system --link-mode copy --no-deps --compile-bytecode -r /mnt/requirements.txt

FROM torch AS builder
RUN --mount=type=cache,id=demo-apt-lists,target=/var/lib/apt/lists,sharing=locked \
    apt-get update && apt-get install -y --no-install-recommends g++
# NVIDIA's wheels put nvcc beside the headers and libraries that came with torch, which makes a toolkit
# of that folder, but for the name under which the linker looks for the runtime library.
ENV CUDA_HOME=/opt/python/lib/python3.12/site-packages/nvidia/cu13
ENV PATH=$CUDA_HOME/bin:$PATH
RUN --mount=type=cache,id=demo-uv,target=/root/.cache/uv \
    --mount=type=bind,from=installers,source=/opt/installers/bin,target=/mnt/bin \
    --mount=type=bind,source=requirements-build.txt,target=/mnt/requirements.txt \
    /mnt/bin/uv pip install --system --link-mode copy --no-deps -r /mnt/requirements.txt \
    && ln -s libcudart.so.13 "$CUDA_HOME/lib/libcudart.so"

# Without this, setup.py would download a wheel that someone else has compiled.
ENV CAUSAL_CONV1D_FORCE_BUILD=TRUE
WORKDIR /src
# setup.py passes nvcc a list of nine GPUs, and torch reads TORCH_CUDA_ARCH_LIST only if there is no such list.
RUN --mount=type=bind,source=requirements-source.txt,target=/mnt/requirements.txt <<SH
set -eu
pip download --no-cache-dir --no-deps --no-build-isolation --no-binary :all: -d /tmp -r /mnt/requirements.txt
tar -xf /tmp/causal_conv1d-*.tar.gz --strip-components=1 --no-same-owner
sed -i -e '/^ *+ cc_flag$/d' -e '/--ptxas-options=-v/d' setup.py
SH
RUN --network=none TORCH_CUDA_ARCH_LIST=9.0 MAX_JOBS="$(nproc)" \
    pip wheel --verbose --no-cache-dir --no-index --no-deps --no-build-isolation --wheel-dir /wheels .
RUN --network=none <<SH
set -eu
python -m zipfile --extract /wheels/*.whl /tmp/wheel
cuobjdump --list-elf --list-ptx /tmp/wheel/*.so > /tmp/code
cat /tmp/code
test "$(grep -oE 'sm_[0-9a-z]+\.[a-z]+' /tmp/code | sort -u)" = sm_90.cubin
SH

FROM scratch AS wheel
COPY --from=builder /wheels/ /

FROM torch AS runtime
RUN --network=none \
    --mount=type=bind,from=installers,source=/opt/installers/bin,target=/mnt/bin \
    --mount=type=bind,from=wheel,target=/mnt/wheels <<SH
set -eu
/mnt/bin/uv pip install --system --no-cache --no-index --no-deps /mnt/wheels/*.whl
/mnt/bin/uv pip check --system --no-cache
for compiler in cc gcc g++ nvcc; do
  if command -v $compiler; then exit 1; fi
done
python -c 'import torch, causal_conv1d, causal_conv1d_cuda'
SH
COPY check_on_gpu.py /opt/demo/
CMD ["python"]
