# The base image and the source of the project "tiny". `bookworm` is a bootstrapped Debian.
FROM bookworm AS base
RUN apt-get update && apt-get install -y --no-install-recommends g++ make python3-pip
# sccache is not on PATH, so that only sccache.Dockerfile uses it.
RUN pip install --no-cache-dir --target /opt/sccache sccache==0.16.0

FROM base AS download
WORKDIR /source
RUN for n in $(seq 12); do \
      printf '#include <string>\nstd::string name%s() { return std::to_string(%s); }\n' $n $n >file$n.cpp; \
    done

FROM scratch AS source
COPY --from=download /source /
