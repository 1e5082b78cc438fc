# causal-conv1d for HIP, with pip.
ARG BASE
FROM $BASE
ARG EARLIER
RUN echo "$EARLIER" >/etc/earlier-step
WORKDIR /src
COPY . .
ARG GPUS
ENV HIP_ARCHITECTURES=$GPUS CAUSAL_CONV1D_FORCE_BUILD=TRUE
RUN MAX_JOBS=$(nproc) pip wheel -v --no-build-isolation --no-deps --no-index -w /wheels .
