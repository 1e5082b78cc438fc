#!/bin/bash
# Images equal the host's, with the store on NFS.
# shellcheck source=tests/kernels/guest/helpers.sh
. /job/helpers.sh

mount_nfs /mnt
expect_host_digests /mnt
[[ -d /mnt/env/blobs && ! -e /mnt/env/local ]] || fail "the store is not split"
