# shellcheck shell=bash
# Finds the CUDA toolkit, and replaces its nvcc with a shim. build.sh sources this file.

# add_linker_symlinks CUDA_HOME
# Wheels cannot hold symlinks, so a toolkit from NVIDIA's wheels lacks the names that the linker looks for:
# lib64, and libNAME.so beside each libNAME.so.VERSION.
add_linker_symlinks() {
  local cuda_home=$1 library linker_name
  if [[ ! -e $cuda_home/lib64 ]]; then
    ln -s lib "$cuda_home/lib64"
  fi
  for library in "$cuda_home"/../*/lib/*.so.*; do
    linker_name=${library%%.so.*}.so
    if [[ ! -e $linker_name ]]; then
      ln -s "${library##*/}" "$linker_name"
    fi
  done
}

# check_nvcc_supports_gpus CUDA_HOME
check_nvcc_supports_gpus() {
  local cuda_home=$1 target
  for target in $GPUS; do
    target=${target%+PTX}
    # nvcc lists sm_90, but not variants such as sm_90a.
    if [[ " $("$cuda_home/bin/nvcc" --list-gpu-code | tr '\n' ' ')" != *" ${target%[af]} "* ]]; then
      die "the nvcc in $cuda_home cannot compile for $target" "use another toolkit, or leave that GPU out"
    fi
  done
}

# Uses the first toolkit that has an nvcc.
set_up_cuda() {
  local cuda_home nvcc_on_path candidates
  nvcc_on_path=$(command -v nvcc || true)
  candidates=(
    /opt/python/lib/python3*/site-packages/nvidia/cu[0-9]* # NVIDIA's wheels
    "${CUDA_HOME:-}"
    /opt/tools # conda-forge
    /usr/local/cuda
    "${nvcc_on_path%/bin/nvcc}"
  )
  for cuda_home in "${candidates[@]}"; do
    [[ -n $cuda_home && -x $cuda_home/bin/nvcc ]] || continue
    export CUDA_HOME=$cuda_home CUDA_PATH=$cuda_home CUDAToolkit_ROOT=$cuda_home
    export CUDACXX=$cuda_home/bin/nvcc PATH=$PATH:$cuda_home/bin
    if [[ $cuda_home == */site-packages/* ]]; then
      add_linker_symlinks "$cuda_home"
    fi
    check_nvcc_supports_gpus "$cuda_home"
    replace_with_shim nvcc "$cuda_home/bin/nvcc"
    return 0
  done
  echo 'There is no nvcc here. If this component needs one, add toolkit = { cuda = "VERSION" } to the stack.'
}
