# The same build as in Dockerfile, with sccache set up by hand.
ARG BASE
FROM $BASE
ENV PATH=$PATH:/opt/sccache/bin SCCACHE_DIR=/sccache SCCACHE_IDLE_TIMEOUT=0 SCCACHE_SERVER_UDS=/tmp/sccache.socket
ENV CXX="sccache g++"
ARG EARLIER
RUN echo "$EARLIER" >/etc/earlier-step
WORKDIR /src
COPY . .
ARG GPUS
RUN --mount=type=cache,target=/sccache sccache --start-server \
 && make -j"$(nproc)" CXXFLAGS="-O2 -DGPUS=$GPUS" $(ls *.cpp | sed 's/cpp$/o/') \
 && sccache --stop-server
