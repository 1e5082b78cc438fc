# Twelve small C++ files, with make. This project tries the benchmark itself, and its times mean nothing.
ARG BASE
FROM $BASE
ARG EARLIER
RUN echo "$EARLIER" >/etc/earlier-step
WORKDIR /src
COPY . .
ARG GPUS
RUN make -j"$(nproc)" CXXFLAGS="-O2 -DGPUS=$GPUS" $(ls *.cpp | sed 's/cpp$/o/')
