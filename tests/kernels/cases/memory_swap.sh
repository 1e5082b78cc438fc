#!/bin/bash
# Memory that has been swapped out still counts toward --memory.
# shellcheck source=tests/kernels/guest/helpers.sh
. /job/helpers.sh

make_cgroup

mkswap /dev/vdb >/dev/null
swapon /dev/vdb
trap 'swapoff /dev/vdb; rmdir "$cgroup"' EXIT
# The kernel keeps less in memory than the budget allows, so only the swapped pages can exceed the budget.
echo 100M >"$cgroup/memory.max"

# The data is random, because Linux 6.12 frees pages of zeros when memory is short, and does not swap them.
build_in_cgroup 'dd if=/dev/urandom of=/dev/null bs=200M count=1; true' --memory=130m
((status == 1))
grep -Eq 'out of memory: the step reached a peak of 1[3-9][0-9] MiB.*dd alone' log

build_in_cgroup 'dd if=/dev/zero of=/dev/shm/file bs=1M count=150; sleep 100' --memory=130m
((status == 1))
grep -q 'tmpfs and shared memory alone' log
grep -qx 'oom_kill 0' "$cgroup/memory.events"
