#!/bin/bash
# Under an AppArmor profile that forbids mounts, as a container engine's does, Slipway names that setting.
# shellcheck source=tests/kernels/guest/helpers.sh
. /job/helpers.sh

apparmor_parser --config-file=/dev/null --replace --skip-cache <<END
profile no-mounts flags=(attach_disconnected,mediate_deleted) {
  file, capability, network, signal, ptrace, umount,
  deny mount,
}
END

confined() { sh -c 'echo "exec no-mounts" >/proc/self/attr/exec && exec "$0" "$@"' "$@"; }
for who in env as_user; do
  expect_refusal apparmor=unconfined confined "$who" slipway doctor
  expect_refusal apparmor=unconfined confined "$who" image_digest files
done
