#!/bin/bash
# Under memory.oom.group, as in a Kubernetes container, the kernel would kill Slipway together with a step.
# Slipway must act first: with a message, with a second try, or by pausing.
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

echo 200M >"$cgroup/memory.max"
echo 0 >"$cgroup/memory.swap.max"
echo 1 >"$cgroup/memory.oom.group"

build 'dd if=/dev/zero of=/dev/null bs=300M count=1; true'
((status == 1))
grep -q 'out of memory: .* the limit is 200 MiB; dd alone' log

# Only the first try is too large, by a file and a process together.
too_large='dd if=/dev/zero of=/dev/shm/file bs=1M count=70; dd if=/dev/zero of=/dev/null bs=200M count=1'
build "--mount=type=cache,target=/cache [ -e /cache/tried ] || { touch /cache/tried; $too_large; }"
((status == 0))
grep -q 'running the step again' log

build 'for i in 1 2 3 4 5; do dd if=/dev/zero of=/dev/null bs=50M count=3 & done; wait'
((status == 0))
grep -qx 'oom_kill 0' "$cgroup/memory.events"
