# shellcheck shell=sh
# try_toolkit.sh [nvcc|hipcc [FLAG...]]
# The smoke test of a devel image: its compilers build a program, as the image's user and with no GPU.
set -eu

cd /tmp
echo '#include <vector>' >host.cpp
include=.
if [ -x /opt/python/bin/python3 ]; then
  echo '#include <Python.h>' >>host.cpp
  include=$(/opt/python/bin/python3 -c 'import sysconfig; print(sysconfig.get_path("include"))')
fi
g++ -fsyntax-only -I "$include" host.cpp
[ $# -gt 0 ] || exit 0

cat >kernel.cu <<'END'
#ifdef __HIP__
#include <hip/hip_runtime.h>
#endif
__global__ void fill(float* x) { x[threadIdx.x] = 1; }
int main() { fill<<<1, 1>>>(nullptr); }
END
if ! "$@" kernel.cu -o kernel; then
  echo "slipway: error: the image's $1 cannot build a program" >&2
  echo "  hint: see the output above; add missing packages to the toolkit, or set variables with the key env" >&2
  exit 1
fi
