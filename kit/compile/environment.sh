# shellcheck shell=bash
# Sets up the variables and compilers of a component's build. build.sh and probe.sh source this file.
# The first two arguments of those scripts are the component's name and the subdirectory of its project.

# shellcheck source=kit/system/common.sh
. /mnt/kit/system/common.sh
# shellcheck source=kit/compile/compilers.sh
. /mnt/kit/compile/compilers.sh
# shellcheck source=kit/compile/cuda.sh
. /mnt/kit/compile/cuda.sh
# shellcheck source=kit/compile/rocm.sh
. /mnt/kit/compile/rocm.sh
# shellcheck source=kit/compile/processor.sh
. /mnt/kit/compile/processor.sh
# shellcheck source=kit/compile/project_files.sh
. /mnt/kit/compile/project_files.sh
set -o pipefail

COMPONENT=$1
SOURCE=/opt/src/$COMPONENT
FOLDER=$SOURCE/$2 # the project's directory, named after the component's key `folder`
# shellcheck disable=SC2034 # for the scripts that source this file
OUT=/out
VENDOR=${SLIPWAY_VENDOR:-}
GPUS=${SLIPWAY_GPUS:-}

# Prints the memory limit of the cgroup (version 2 or 1) and the machine's memory, in bytes or as "max".
memory_limits() {
  cat /sys/fs/cgroup/memory.max /sys/fs/cgroup/memory/memory.limit_in_bytes 2>/dev/null || true
  sed -n 's/^MemTotal: *\([0-9]*\).*/\1000/p' /proc/meminfo
}

# Slipway sets SLIPWAY_JOBS from the recipe's job_memory. Another builder does not.
# There, the compile gets a job for each core, as far as the memory gives each job 4 GB.
default_job_count() {
  local bytes_per_job=4000000000 limit jobs
  jobs=$(nproc)
  for limit in $(memory_limits); do
    if [[ $limit != max ]] && ((limit / bytes_per_job < jobs)); then
      jobs=$((limit / bytes_per_job))
    fi
  done
  echo $((jobs > 0 ? jobs : 1))
}

export_build_environment() {
  export MAX_JOBS=$JOBS CMAKE_BUILD_PARALLEL_LEVEL=$JOBS CARGO_BUILD_JOBS=$JOBS MAKEFLAGS=-j$JOBS
  export PATH=$PATH:/mnt/installers/bin:/usr/sbin:/sbin
  export PYTHONUNBUFFERED=1
  export CMAKE_PREFIX_PATH=${CMAKE_PREFIX_PATH:+$CMAKE_PREFIX_PATH:}/opt/python
  export UV_PYTHON=$PYTHON UV_PYTHON_DOWNLOADS=never

  [[ -n ${SLIPWAY_NO_RECIPE:-} ]] || return 0
  # CMake 4 refuses a project that was written for a version before 3.5.
  export CMAKE_POLICY_VERSION_MINIMUM=${CMAKE_POLICY_VERSION_MINIMUM:-3.5}
  local torch_modules
  for torch_modules in /opt/python/lib/python3*/site-packages/torch/share/cmake; do
    if [[ -d $torch_modules ]]; then
      CMAKE_PREFIX_PATH+=:$torch_modules
    fi
  done
}

# Sets the variables that make a project compile its kernels on a host with no GPU.
# A variable that the stack has set keeps its value.
turn_on_gpu_build() {
  local name value
  while read -r name value; do
    if [[ ! -v $name ]]; then
      export "$name=$value"
    fi
  done < <(
    echo FORCE_CUDA 1
    echo DS_ACCELERATOR cuda
    list_gpu_switches
  )
}

# Needs CACHE_KIND, the component's build script in /tmp/recipe.sh, and the source.
# Changes to the project's directory, and sets KERNEL_FILE to one of the project's kernel files, if there is any.
set_up_build() {
  [[ -d $FOLDER ]] ||
    die "the source of $COMPONENT has no directory ${FOLDER#"$SOURCE"/}" "check the component's key folder"
  cd "$FOLDER"

  JOBS=${SLIPWAY_JOBS:-$(default_job_count)}
  export_build_environment
  case $VENDOR in
    cuda) set_up_cuda ;;
    rocm) set_up_rocm ;;
  esac
  set_up_host_compilers
  replace_native_processor

  KERNEL_FILE=
  [[ -n $GPUS ]] || return 0
  KERNEL_FILE=$(find_kernel_file)
  if [[ -z ${SLIPWAY_ONE_TARGET_LIST:-} ]]; then
    SLIPWAY_NAMED_TARGETS=$(list_named_targets)
    export SLIPWAY_NAMED_TARGETS
  fi
  if [[ -n $KERNEL_FILE && -n ${SLIPWAY_NO_RECIPE:-} ]]; then
    turn_on_gpu_build
  fi
}

# Prints a script that restores the compile's directory and compilers, for use in `slipway shell`.
# The script sets only the variables below, because other variables may hold secrets.
print_enter_script() {
  local variable
  printf 'cd %q\n' "$FOLDER"
  for variable in PATH CC CXX CUDA_HOME CUDACXX ROCM_PATH CMAKE_PREFIX_PATH MAX_JOBS; do
    if [[ -v $variable ]]; then
      printf 'export %s=%q\n' "$variable" "${!variable}"
    fi
  done
}

# If the step fails from here on, its output ends with a hint. `trap - EXIT` takes the hint back.
prepare_for_shell() {
  print_enter_script >/tmp/enter.sh
  trap 'echo "In slipway shell, \". /tmp/enter.sh\" goes to $FOLDER and sets its compilers."' EXIT
}
