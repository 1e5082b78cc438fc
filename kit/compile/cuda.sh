# shellcheck shell=bash
# Finds the CUDA toolkit, and replaces its nvcc with a shim. environment.sh and toolkit.sh source this file.
#
# Projects expect NVIDIA's layout, in which the whole toolkit lies below CUDA_HOME. A toolkit from wheels or from
# conda-forge gets that layout from symlinks, which exist only in the compile step and in a devel image.

# shellcheck source=kit/system/cuda_wheels.sh
. /mnt/kit/system/cuda_wheels.sh

# link_wheel_libraries CUDA_HOME: adds the headers and libraries of NVIDIA's other wheels, such as NCCL's.
link_wheel_libraries() {
  local cuda_home=$1 wheel
  for wheel in /opt/python/lib/python3*/site-packages/nvidia/*; do
    [[ -d $wheel/lib && ! $wheel -ef $cuda_home ]] || continue
    link_missing "$cuda_home/include" "$wheel"/include/*
    link_missing "$cuda_home/lib" "$wheel"/lib/lib*
  done
}

# complete_toolkit CUDA_HOME
complete_toolkit() {
  local cuda_home=$1
  link_wheel_libraries "$cuda_home"
  if [[ $cuda_home == /opt/tools/* ]]; then
    link_missing "$cuda_home/bin" /opt/tools/bin/*
    # These libraries are no part of the toolkit proper, and conda-forge installs them elsewhere.
    link_missing "$cuda_home/include" /opt/tools/include/{nccl,cudnn,cusparseLt}*
    link_missing "$cuda_home/lib" /opt/tools/lib/lib{nccl,cudnn,cusparseLt}*
  fi
  add_linker_symlinks "$cuda_home"
  write_driver_stub "$cuda_home"
  # A build may run a program that it has just linked.
  export LD_LIBRARY_PATH=${LD_LIBRARY_PATH:+$LD_LIBRARY_PATH:}$cuda_home/lib
  export LIBRARY_PATH=${LIBRARY_PATH:+$LIBRARY_PATH:}$cuda_home/lib
}

# offer_driver_stub DIRECTORY
# To link a program with a library that needs the driver, the linker searches LD_LIBRARY_PATH for libcuda.so.1.
offer_driver_stub() {
  local stubs=$1
  [[ -e $stubs/libcuda.so ]] || return 0
  export LIBRARY_PATH=${LIBRARY_PATH:+$LIBRARY_PATH:}$stubs
  [[ -n $(print_build_files "$UNBUILT_DIRECTORIES" | search 'CUDA::cuda_driver|-lcuda\b') ]] || return 0
  mkdir -p /opt/slipway-stubs
  ln -sf "$stubs/libcuda.so" /opt/slipway-stubs/libcuda.so.1
  export LD_LIBRARY_PATH=${LD_LIBRARY_PATH:+$LD_LIBRARY_PATH:}/opt/slipway-stubs
}

# check_nvcc_supports_gpus CUDA_HOME
check_nvcc_supports_gpus() {
  local cuda_home=$1 target supported
  supported=$("$cuda_home/bin/nvcc" --list-gpu-code | sed 's/sm_//' | sort -n | tr '\n' ' ')
  export SLIPWAY_OLDEST_TARGET=${supported%% *}
  for target in $GPUS; do
    target=${target%+PTX}
    target=${target#sm_}
    # nvcc lists sm_90, but not variants such as sm_90a.
    if [[ " $supported" != *" ${target%[af]} "* ]]; then
      die "the nvcc in $cuda_home cannot compile for sm_$target" "use another toolkit, or leave that GPU out"
    fi
  done
}

# first_with_nvcc DIRECTORY...: prints the first directory that is a toolkit. Fails if there is none.
first_with_nvcc() {
  local cuda_home
  for cuda_home in "$@"; do
    if [[ -n $cuda_home && -x $cuda_home/bin/nvcc ]]; then
      echo "$cuda_home"
      return 0
    fi
  done
  return 1
}

find_cuda_home() {
  local nvcc_on_path candidates
  nvcc_on_path=$(command -v nvcc || true)
  candidates=(
    /opt/python/lib/python3*/site-packages/nvidia/cu[0-9]* # NVIDIA's wheels
    /opt/tools/targets/*-linux                             # conda-forge
    "${CUDA_HOME:-}"
    /opt/tools
    /usr/local/cuda
    "${nvcc_on_path%/bin/nvcc}"
  )
  first_with_nvcc "${candidates[@]}"
}

# is_supplied_toolkit CUDA_HOME: whether the toolkit comes from wheels or from conda-forge.
is_supplied_toolkit() {
  [[ $1 == */site-packages/* || $1 == /opt/tools/* ]]
}

set_up_cuda() {
  local cuda_home
  if ! cuda_home=$(find_cuda_home); then
    echo 'There is no nvcc here. If this component needs one, add toolkit = { cuda = "VERSION" } to the stack.'
    return 0
  fi

  export CUDA_HOME=$cuda_home CUDA_PATH=$cuda_home CUDAToolkit_ROOT=$cuda_home
  export CUDACXX=$cuda_home/bin/nvcc PATH=$PATH:$cuda_home/bin
  if is_supplied_toolkit "$cuda_home"; then
    complete_toolkit "$cuda_home"
  fi
  offer_driver_stub "$cuda_home/lib64/stubs"
  check_nvcc_supports_gpus "$cuda_home"
  if [[ $("$CUDACXX" --help 2>/dev/null) == *--frandom-seed* ]]; then
    export SLIPWAY_NVCC_HAS_SEED=1
  fi
  replace_with_shim nvcc "$CUDACXX"
}
