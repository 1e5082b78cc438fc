# The same build as in Dockerfile, with sccache set up by hand.
ARG BASE
FROM $BASE
ENV PATH=$PATH:/opt/sccache/bin SCCACHE_DIR=/sccache SCCACHE_IDLE_TIMEOUT=0 SCCACHE_SERVER_UDS=/tmp/sccache.socket
ENV CMAKE_C_COMPILER_LAUNCHER=sccache CMAKE_CXX_COMPILER_LAUNCHER=sccache
ARG EARLIER
RUN echo "$EARLIER" >/etc/earlier-step
WORKDIR /src
COPY . .
RUN --mount=type=cache,target=/sccache sccache --start-server \
 && cmake -S . -B out -G Ninja -DCMAKE_BUILD_TYPE=Release -DPOCO_UNBUNDLED=ON \
      -DCMAKE_CXX_FLAGS=-Wno-deprecated-declarations \
 && cmake --build out --parallel "$(nproc)" \
 && cmake --install out \
 && sccache --stop-server
