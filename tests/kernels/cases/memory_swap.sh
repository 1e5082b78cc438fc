#!/bin/bash
# Memory that has been swapped out still counts toward --memory.
set -euo pipefail

mkdir -p context/root/bin
cp "$(command -v busybox)" context/root/bin/
for applet in sh dd sleep touch; do ln -s busybox "context/root/bin/$applet"; done
export SLIPWAY_STORE=$PWD/store
cgroup=/sys/fs/cgroup/slipway-case-$$
mkdir "$cgroup"
trap 'swapoff /dev/vdb; rmdir "$cgroup"' EXIT

# build COMMAND [FLAG...]: builds one RUN in the cgroup, and leaves the output in ./log and the status in $status.
build() {
  printf 'FROM scratch\nCOPY root/ /\nRUN %s\n' "$1" >context/Dockerfile
  status=0
  (echo 0 >"$cgroup/cgroup.procs" && exec slipway build --progress=plain "${@:2}" context) >log 2>&1 || status=$?
  cat log
}

mkswap /dev/vdb >/dev/null
swapon /dev/vdb
# The kernel keeps less in memory than the budget allows, so only the swapped pages can exceed the budget.
echo 100M >"$cgroup/memory.max"

build 'dd if=/dev/zero of=/dev/null bs=200M count=1; true' --memory=130m
((status == 1))
grep -Eq 'out of memory: the step reached a peak of 1[3-9][0-9] MiB.*dd alone' log

build 'dd if=/dev/zero of=/dev/shm/file bs=1M count=150; sleep 100' --memory=130m
((status == 1))
grep -q 'tmpfs and shared memory alone' log
grep -qx 'oom_kill 0' "$cgroup/memory.events"
