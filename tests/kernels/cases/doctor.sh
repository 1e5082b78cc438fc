#!/bin/bash
# On a kernel without rootless overlay mounts, a user is told which kernel to ask for.
# shellcheck source=tests/kernels/guest/helpers.sh
. /job/helpers.sh

if has_rootless_builds; then
  as_user slipway doctor
else
  expect_refusal "Linux 5.11" as_user slipway doctor
  expect_refusal "Linux 5.11" as_user image_digest files
fi

echo 0 >/proc/sys/kernel/unprivileged_userns_clone
trap 'echo 1 >/proc/sys/kernel/unprivileged_userns_clone' EXIT
expect_refusal kernel.unprivileged_userns_clone as_user slipway doctor
