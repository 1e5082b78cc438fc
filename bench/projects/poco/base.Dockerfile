# The base image and the source of the project "poco". `bookworm` is a bootstrapped Debian.
FROM bookworm AS base
RUN apt-get update && apt-get install -y --no-install-recommends \
      cmake g++ libexpat1-dev libpcre3-dev libsqlite3-dev libssl-dev ninja-build python3-pip zlib1g-dev
# sccache is not on PATH, so that only sccache.Dockerfile uses it.
RUN pip install --no-cache-dir --target /opt/sccache sccache==0.16.0

FROM base AS download
RUN sed -i 's/^Types: deb$/Types: deb deb-src/' /etc/apt/sources.list.d/debian.sources \
 && apt-get update && apt-get install -y --no-install-recommends dpkg-dev
RUN apt-get source --download-only poco && dpkg-source --extract poco_*.dsc /source

FROM scratch AS source
COPY --from=download /source /
