#!/bin/bash
# Images equal the host's, with the store on Btrfs.
# shellcheck source=tests/kernels/guest/helpers.sh
. /job/helpers.sh

mkfs.btrfs -q /dev/vdc
mount -t btrfs /dev/vdc /mnt
expect_host_digests /mnt
