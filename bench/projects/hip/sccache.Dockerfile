# The same build as in Dockerfile, with sccache set up by hand.
ARG BASE
FROM $BASE
ENV PATH=$PATH:/opt/sccache/bin SCCACHE_DIR=/sccache SCCACHE_IDLE_TIMEOUT=0 SCCACHE_SERVER_UDS=/tmp/sccache.socket
# PyTorch expects CXX to be one program.
RUN mkdir /opt/wrappers && printf '#!/bin/sh\nexec sccache /usr/bin/g++ "$@"\n' >/opt/wrappers/g++ && chmod +x /opt/wrappers/g++
ENV CXX=/opt/wrappers/g++
# sccache knows clang, but not hipcc. So hipcc must start its clang through sccache.
RUN mkdir /opt/hip-wrappers && clang=$(hipconfig --hipclangpath) && for name in clang clang++; do \
      printf '#!/bin/sh\nexec sccache %s "$@"\n' "$clang/$name" >/opt/hip-wrappers/$name; \
    done && chmod +x /opt/hip-wrappers/*
ENV HIP_CLANG_PATH=/opt/hip-wrappers
ARG EARLIER
RUN echo "$EARLIER" >/etc/earlier-step
WORKDIR /src
COPY . .
ARG GPUS
ENV HIP_ARCHITECTURES=$GPUS CAUSAL_CONV1D_FORCE_BUILD=TRUE
RUN --mount=type=cache,target=/sccache sccache --start-server \
 && MAX_JOBS=$(nproc) pip wheel -v --no-build-isolation --no-deps --no-index -w /wheels . \
 && sccache --stop-server
