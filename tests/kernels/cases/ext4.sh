#!/bin/bash
# Images equal the host's, with the store on ext4.
# shellcheck source=tests/kernels/guest/helpers.sh
. /job/helpers.sh

expect_host_digests /work
