#!/bin/bash
# A user with a home on NFS and TMPDIR on a tmpfs gets the host's image, with the owners from each tmpfs.
# Part of the short form.
# shellcheck source=tests/kernels/guest/helpers.sh
. /job/helpers.sh

skip_without_rootless_builds
mount_nfs /home/tester
chown tester: /home/tester
TMPDIR=/dev/shm expect_host_digest as_user tmpfs
