# shellcheck shell=bash
# build.sh COMPONENT SUBDIRECTORY [OPTION...] < BUILD_SCRIPT
# Compiles the project in /opt/src/COMPONENT/SUBDIRECTORY, and leaves the results in /out.
#
# The build script comes from the component's recipe. It is sourced in a subshell, so it sees the variables
# and functions of these files, and has the options as "$@". docs/recipes.md lists the names that a recipe may
# rely on, and docs/kit.md lists the SLIPWAY_* variables that configure this script.

# shellcheck source=kit/system/common.sh
. /mnt/kit/system/common.sh
# shellcheck source=kit/compile/compilers.sh
. /mnt/kit/compile/compilers.sh
# shellcheck source=kit/compile/cuda.sh
. /mnt/kit/compile/cuda.sh
# shellcheck source=kit/compile/rocm.sh
. /mnt/kit/compile/rocm.sh
# shellcheck source=kit/compile/caches.sh
. /mnt/kit/compile/caches.sh
# shellcheck source=kit/compile/systems.sh
. /mnt/kit/compile/systems.sh
# shellcheck source=kit/compile/results.sh
. /mnt/kit/compile/results.sh
set -o pipefail

COMPONENT=$1
SOURCE=/opt/src/$COMPONENT
FOLDER=$SOURCE/$2 # the project's directory, named after the component's key `folder`
OUT=/out
VENDOR=${SLIPWAY_VENDOR:-}
GPUS=${SLIPWAY_GPUS:-}
shift 2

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
  # 1 January 1980 is the earliest date that a zip file, and so a wheel, can hold.
  export SOURCE_DATE_EPOCH=${SOURCE_DATE_EPOCH:-315532800}
  export PATH=$PATH:/mnt/installers/bin:/usr/sbin:/sbin
  export PYTHONUNBUFFERED=1
  export CMAKE_PREFIX_PATH=${CMAKE_PREFIX_PATH:+$CMAKE_PREFIX_PATH:}/opt/python
  export UV_PYTHON=$PYTHON UV_PYTHON_DOWNLOADS=never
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

# This check looks for the /tmp/recipe.sh of an earlier attempt, so it comes before that file is written.
refuse_stale_objects
cat >/tmp/recipe.sh
exec </dev/null

# Set up the compilers.
JOBS=${SLIPWAY_JOBS:-$(default_job_count)}
export_build_environment
choose_cache_kind
case $VENDOR in
  cuda) set_up_cuda ;;
  rocm) set_up_rocm ;;
esac
set_up_host_compilers
set_up_compiler_caches

# Run the recipe's build script.
mkdir -p "$OUT"/{wheels,packages,files,facts}
[[ -d $FOLDER ]] ||
  die "the source of $COMPONENT has no directory ${FOLDER#"$SOURCE"/}" "check the component's key folder"
cd "$FOLDER"
echo "Building $COMPONENT${GPUS:+ for $GPUS} with $JOBS jobs"
print_enter_script >/tmp/enter.sh
trap 'echo "In slipway shell, \". /tmp/enter.sh\" goes to $FOLDER and sets its compilers."' EXIT
# shellcheck disable=SC1091 # the file exists only in the step
(. /tmp/recipe.sh)
trap - EXIT
show_cache_statistics

# Check the results, and record what they depend on.
check_expected_files
cd /
if [[ -n ${SLIPWAY_EDITABLE:-} ]]; then
  move_source_to_results
fi
check_results_exist
list_linked_packages >"$OUT/facts/packages"
list_frameworks_built_against >"$OUT/facts/against"

# Remove the build tree, which the store would otherwise keep as part of this step's snapshot.
rm -rf "$SOURCE" /root/.cache /root/.triton
find /tmp -mindepth 1 -delete
