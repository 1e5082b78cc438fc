#!/bin/bash
# Root builds with the store on a tmpfs. So does a user, whose scratch may have to go to a disk.
# shellcheck source=tests/kernels/guest/helpers.sh
. /job/helpers.sh

mount -t tmpfs store /mnt
expect_host_digests /mnt
