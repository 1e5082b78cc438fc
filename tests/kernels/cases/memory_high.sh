#!/bin/bash
# Above memory.high the kernel slows a process to a crawl, and kills nothing. Slipway must end the step.
set -euo pipefail

mkdir -p context/root/bin
cp "$(command -v busybox)" context/root/bin/
for applet in sh dd sleep touch; do ln -s busybox "context/root/bin/$applet"; done
export SLIPWAY_STORE=$PWD/store
cgroup=/sys/fs/cgroup/slipway-case-$$
mkdir "$cgroup"
trap 'rmdir "$cgroup"' EXIT

# build COMMAND [FLAG...]: builds one RUN in the cgroup, and leaves the output in ./log and the status in $status.
build() {
  printf 'FROM scratch\nCOPY root/ /\nRUN %s\n' "$1" >context/Dockerfile
  status=0
  (echo 0 >"$cgroup/cgroup.procs" && exec slipway build --progress=plain "${@:2}" context) >log 2>&1 || status=$?
  cat log
}

echo 200M >"$cgroup/memory.high"
echo 0 >"$cgroup/memory.swap.max"

build 'dd if=/dev/zero of=/dev/null bs=300M count=1; true'
((status == 1))
grep -q 'out of memory: .* the limit is 200 MiB; dd alone' log

build 'dd if=/dev/zero of=/dev/null bs=120M count=1'
((status == 0))
