# shellcheck shell=bash
# toolkit.sh wheels|conda-forge|installed|rocm|none [GPUS]
# Lays the GPU toolkit of a devel image out as a compile step does, but leaves the compilers without shims.
# A CUDA toolkit then lies at $CUDA_HOME, and ROCm lies at $ROCM_PATH. Also makes sure that Python has pip.
#
# "wheels" and "conda-forge" say where Slipway took CUDA from. "installed" is the CUDA of the base or of packages.

# shellcheck source=kit/system/common.sh
. /mnt/kit/system/common.sh
# shellcheck source=kit/compile/compilers.sh
. /mnt/kit/compile/compilers.sh
# shellcheck source=kit/compile/cuda.sh
. /mnt/kit/compile/cuda.sh
# shellcheck source=kit/compile/rocm.sh
. /mnt/kit/compile/rocm.sh

origin=$1

print_cuda_home() {
  case $origin in
    wheels) first_with_nvcc /opt/python/lib/python3*/site-packages/nvidia/cu[0-9]* ;;
    conda-forge) first_with_nvcc /opt/tools/targets/*-linux ;;
    *) first_with_nvcc "$CUDA_HOME" || find_cuda_home ;;
  esac
}

lay_out_cuda() {
  local cuda_home
  cuda_home=$(print_cuda_home) ||
    die "the image has toolkit = true, but there is no nvcc" \
      'use a base that has nvcc, or write toolkit = { cuda = "VERSION", from = "conda-forge" } above the tables'
  # conda-forge's Python has a second name for its directory, which the pattern may have matched first.
  if [[ $origin == wheels ]]; then
    cuda_home=$(readlink -f "$cuda_home")
  fi
  check_nvcc_supports_gpus "$cuda_home"

  if is_supplied_toolkit "$cuda_home"; then
    complete_toolkit "$cuda_home"
    # The name sorts last, so a library that the image's own programs already load stays their first choice.
    echo "$cuda_home/lib" >/etc/ld.so.conf.d/zz-slipway-toolkit.conf
    ldconfig
  fi

  if [[ ! -e $CUDA_HOME ]]; then
    mkdir -p "${CUDA_HOME%/*}/"
    ln -sfn "$cuda_home" "$CUDA_HOME"
  elif [[ ! $CUDA_HOME/bin/nvcc -ef $cuda_home/bin/nvcc ]]; then
    die "$CUDA_HOME is taken, so it cannot lead to the toolkit in $cuda_home" \
      "set CUDA_HOME to an unused path, under the image's key env"
  fi
}

lay_out_rocm() {
  # A distribution's ROCm is laid out where the components have installed their parts of ROCm.
  if [[ $ROCM_PATH == /opt/rocm ]]; then
    unset ROCM_PATH
  fi
  find_rocm_root
  [[ -x $rocm_root/bin/hipcc ]] ||
    die "the image has toolkit = true, but there is no hipcc" \
      'use a base that has ROCm, or name its packages: toolkit = { packages = ["hipcc", "libamdhip64-dev"] }'
  # A component may have made /opt/rocm a directory of its own.
  if [[ ! ${ROCM_PATH:-/opt/rocm} -ef $rocm_root ]]; then
    lay_out_distribution_rocm /opt/rocm
  fi
}

GPUS=${2:-}
case $origin in
  none) ;;
  rocm) lay_out_rocm ;;
  *) lay_out_cuda ;;
esac

# The base's own environment may have been made without pip.
if [[ -x $PYTHON ]] && ! "$PYTHON" -c 'import pip' 2>/dev/null; then
  "$PYTHON" -I -m ensurepip --default-pip ||
    die "the image's Python has no pip" 'add "pip" to the list under the key pip'
fi
remove_volatile_files
