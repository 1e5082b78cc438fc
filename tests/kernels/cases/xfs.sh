#!/bin/bash
# Images equal the host's, with the store on XFS.
# shellcheck source=tests/kernels/guest/helpers.sh
. /job/helpers.sh

mkfs.xfs -q /dev/vdb
mount -t xfs /dev/vdb /mnt
expect_host_digests /mnt
