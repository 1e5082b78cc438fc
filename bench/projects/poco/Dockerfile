# The POCO C++ libraries, with CMake and Ninja.
ARG BASE
FROM $BASE
ARG EARLIER
RUN echo "$EARLIER" >/etc/earlier-step
WORKDIR /src
COPY . .
RUN cmake -S . -B out -G Ninja -DCMAKE_BUILD_TYPE=Release -DPOCO_UNBUNDLED=ON \
      -DCMAKE_CXX_FLAGS=-Wno-deprecated-declarations \
 && cmake --build out --parallel "$(nproc)" \
 && cmake --install out
