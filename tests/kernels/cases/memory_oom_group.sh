#!/bin/bash
# Under memory.oom.group, as in a Kubernetes container, the kernel would kill Slipway together with a step.
# Slipway must act first: with a message, with a second try, or by pausing.
# shellcheck source=tests/kernels/guest/helpers.sh
. /job/helpers.sh

make_cgroup

echo 200M >"$cgroup/memory.max"
echo 0 >"$cgroup/memory.swap.max"
echo 1 >"$cgroup/memory.oom.group"

build_in_cgroup 'dd if=/dev/zero of=/dev/null bs=300M count=1; true'
((status == 1))
grep -q 'out of memory: .* the limit is 200 MiB; dd alone' log

# Only the first try is too large, by a file and a process together.
too_large='dd if=/dev/zero of=/dev/shm/file bs=1M count=70; dd if=/dev/zero of=/dev/null bs=200M count=1'
build_in_cgroup "--mount=type=cache,target=/cache [ -e /cache/tried ] || { touch /cache/tried; $too_large; }"
((status == 0))
grep -q 'running the step again' log

build_in_cgroup 'for i in 1 2 3 4 5; do dd if=/dev/zero of=/dev/null bs=50M count=3 & done; wait'
((status == 0))
grep -qx 'oom_kill 0' "$cgroup/memory.events"
