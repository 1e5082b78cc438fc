#!/bin/bash
# A step with the hint track-reads runs again only after a change to a file that it read, as root and as a user.
# shellcheck source=tests/kernels/guest/helpers.sh
. /job/helpers.sh

mkdir context
cat >context/Dockerfile <<'END'
FROM base
COPY . /app
# slipway: track-reads
RUN --network=none sed 's/^/the step read /' /app/read
END

# step_runs WHO: builds, and succeeds if the tracked step ran.
step_runs() {
  SLIPWAY_STORE=$PWD/$1 "$1" slipway build --progress=plain --output=type=cacheonly \
    --build-context=base=oci-layout:///job/base:latest context 2>log || fail "with $1: $(<log)"
  grep -q "the step read $(<context/read)" log
}

for who in env as_user; do
  if [[ $who == as_user ]] && ! has_rootless_builds; then continue; fi
  echo one | tee context/read >context/unread
  step_runs "$who" || fail "with $who, the first build did not run the step: $(<log)"
  echo two >context/unread
  ! step_runs "$who" || fail "with $who, an unread file ran the step again: $(<log)"
  echo two >context/read
  step_runs "$who" || fail "with $who, a changed file did not run the step again: $(<log)"
done
