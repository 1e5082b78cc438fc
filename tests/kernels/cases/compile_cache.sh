#!/bin/bash
# A compile is a hit in a later step, and an edited header is a miss, as root and as a user.
# Part of the short form.
# shellcheck source=tests/kernels/guest/helpers.sh
. /job/helpers.sh

cat >Dockerfile <<'END'
FROM base
COPY . /
ENV PATH=/usr/bin:/bin C_INCLUDE_PATH=/usr
USER app
WORKDIR /home/app
RUN echo '#include "a.h"' >a.c && echo 'int a = 1;' >a.h && gcc -c a.c && mv a.o fresh.o
RUN gcc -c a.c && cmp a.o fresh.o && [ "$(stat -c %u a.o)" = 1000 ] && \
    echo 'int a = 2;' >a.h && gcc -c a.c && ! cmp -s a.o fresh.o
END

for who in env as_user; do
  if [[ $who == as_user ]] && ! has_rootless_builds; then continue; fi
  SLIPWAY_STORE=$PWD/$who "$who" slipway build --progress=json --output=type=cacheonly -f Dockerfile \
    --build-context=base=oci-layout:///job/base:latest /job/compiler 2>log || fail "with $who: $(<log)"
  counts=$(grep -oE '"(hits|misses|uncached)":[0-9]+' log | head -n 6 | tr -d '"' | paste -s -d ' ')
  [[ $counts == "hits:0 misses:1 uncached:0 hits:1 misses:1 uncached:0" ]] || fail "with $who: $(<log)"
done
