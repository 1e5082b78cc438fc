#!/bin/bash
# Root gets the host's image on a disk with noexec, where the kernel would not run a cache mount's programs.
# Part of the short form.
# shellcheck source=tests/kernels/guest/helpers.sh
. /job/helpers.sh

mkdir store
mount --bind -o noexec store store
SLIPWAY_STORE=/work/store expect_host_digest env files
