# shellcheck shell=bash
# shim.sh gcc|nvcc|clang REAL_COMPILER ARGUMENT...
# Stands in for a compiler, and runs the real compiler with three changes:
#   1. It fits the GPU targets that the project asked for to the stack's targets, as targets.sh describes.
#   2. It picks ccache or sccache for the kind of code that is compiled, if caches.sh chose those programs.
#   3. It keeps nvcc's random names out of the output, as repeatable_nvcc.sh describes.
#
# This script's own time is a large part of a cache hit. So it uses only bash's builtins, and forks only for nvcc.

kind=$1
real_compiler=$2
shift 2

# A compiler may start another compiler, as nvcc starts gcc. The inner call must stay unchanged.
if [[ -n ${SLIPWAY_IN_SHIM:-} ]]; then
  exec "$real_compiler" "$@"
fi
export SLIPWAY_IN_SHIM=1

# shellcheck source=kit/compile/targets.sh
. /mnt/kit/compile/targets.sh

# Sets `code_kind` to "host" or "device", for a call that compiles such code to an object file.
# Sets it to "uncached" for any other call, since no cache is known to be correct there.
classify_call() {
  local argument previous='' writes_object=''
  code_kind=host
  if [[ $kind == nvcc ]]; then
    code_kind=device
  fi
  for argument in "$@"; do
    case $previous\ $argument in
      *\ -c | *\ --compile | *\ -dc | *\ --device-c) writes_object=yes ;;
      *\ -fopenmp-targets=* | *\ -fsycl* | *\ --config*)
        code_kind=uncached
        return
        ;;
      '-x hip' | '-x cuda' | *\ -xhip | *\ -xcuda | *.hip | *.cu) code_kind=device ;;
      *\ --offload-arch=* | *\ --cuda-gpu-arch=*) code_kind=device ;;
      # A response file for clang may hold any of the flags above.
      *\ @*)
        if [[ $real_compiler == *clang* ]]; then
          code_kind=device
        fi
        ;;
    esac
    previous=$argument
  done
  if [[ -z $writes_object ]]; then
    code_kind=uncached
  fi
}

# With SLIPWAY_OWN_TARGETS, the project picks the targets of each file from the stack's list.
if [[ -z ${SLIPWAY_OWN_TARGETS:-} ]]; then
  case $kind:${SLIPWAY_VENDOR:-} in
    nvcc:cuda) rewrite_nvcc_arguments "$@" && set -- "${new_arguments[@]}" ;;
    clang:rocm) rewrite_clang_arguments "$@" && set -- "${new_arguments[@]}" ;;
  esac
fi

# Slipway's compile cache needs no program before the compiler.
launcher=()
if [[ -n ${SLIPWAY_HOST_CACHE:-} ]]; then
  classify_call "$@"
  case $code_kind in
    host)
      unset CCACHE_DISABLE
      launcher=("$SLIPWAY_HOST_CACHE")
      ;;
    device) launcher=("$SLIPWAY_DEVICE_CACHE") ;;
  esac
fi

if [[ $kind != nvcc ]]; then
  exec "${launcher[@]}" "$real_compiler" "$@"
fi
# shellcheck source=kit/compile/repeatable_nvcc.sh
. /mnt/kit/compile/repeatable_nvcc.sh
read_nvcc_call "$@"
run_nvcc_repeatably "${launcher[@]}" "$real_compiler" "$@"
