#!/bin/bash
# Above memory.high the kernel slows a process to a crawl, and kills nothing. Slipway must end the step.
# Part of the short form.
# shellcheck source=tests/kernels/guest/helpers.sh
. /job/helpers.sh

make_cgroup

echo 200M >"$cgroup/memory.high"
echo 0 >"$cgroup/memory.swap.max"

build_in_cgroup 'dd if=/dev/zero of=/dev/null bs=300M count=1; true'
((status == 1))
grep -q 'out of memory: .* the limit is 200 MiB; dd alone' log

build_in_cgroup 'dd if=/dev/zero of=/dev/null bs=120M count=1'
((status == 0))
