# The base image and the source of the project "hip". `sid` is a bootstrapped Debian.
# causal-conv1d needs HIP 6 or later, which no stable Debian has.
FROM sid AS base
RUN apt-get update && apt-get install -y --no-install-recommends \
      g++ hipcc libhipcub-dev ninja-build python3-dev python3-venv
RUN python3 -m venv /opt/venv
ENV PATH=/opt/venv/bin:$PATH
RUN pip install --no-cache-dir numpy packaging 'setuptools>=70.1' wheel torch==2.11.0 \
 && pip uninstall -y triton
RUN --mount=source=convert_torch.py,target=/tmp/convert_torch.py python /tmp/convert_torch.py
# sccache is not on PATH, so that only sccache.Dockerfile uses it.
RUN pip install --no-cache-dir --target /opt/sccache sccache==0.16.0

FROM base AS download
RUN CAUSAL_CONV1D_SKIP_CUDA_BUILD=TRUE pip download --no-deps --no-build-isolation --no-binary :all: causal-conv1d==1.7.0 \
 && mkdir /source && tar -xf causal_conv1d-*.tar.gz -C /source --strip-components=1

FROM scratch AS source
COPY --from=download /source /
