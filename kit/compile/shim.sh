# shellcheck shell=bash
# shim.sh gcc|nvcc|clang REAL_COMPILER ARGUMENT...
# Stands in for a compiler, and does two things before it runs the real compiler:
#   1. It replaces the GPU targets that the project asked for with the stack's targets, from SLIPWAY_GPUS.
#   2. It picks ccache or sccache for the kind of code that is compiled, if caches.sh chose those programs.
#
# This script's own time is a large part of a cache hit. So it uses only bash's builtins, and never forks.

kind=$1
real_compiler=$2
shift 2

# A compiler may start another compiler, as nvcc starts gcc. The inner call must stay unchanged.
if [[ -n ${SLIPWAY_IN_SHIM:-} ]]; then
  exec "$real_compiler" "$@"
fi
export SLIPWAY_IN_SHIM=1

new_arguments=()
project_targets=' ' # the words of the target flags that were removed, with spaces around each word

# find_variants TARGET: sets `variants` to the forms of the target that the project asked for, each form once.
find_variants() {
  local pattern="^$1([af]|(:[a-z]+[+-])+)?\$" word
  variants=()
  for word in $project_targets; do
    if [[ $word =~ $pattern && " ${variants[*]} " != *" $word "* ]]; then
      variants+=("$word")
    fi
  done
}

# Sets `targets` to the stack's targets.
# If the project asked for a variant of a target, such as sm_90a or gfx90a:xnack-, the variant is used.
# A target that ends in +PTX gives two entries: the target for machine code, and then the target with +PTX.
choose_targets() {
  local target plain_target variants
  targets=()
  for target in $SLIPWAY_GPUS; do
    plain_target=${target%+PTX}
    find_variants "$plain_target"
    targets+=("${variants[@]:-$plain_target}")
    if [[ $target == *+PTX ]]; then
      targets+=("$target")
    fi
  done
}

# Fills `new_arguments` for nvcc. Fails if the call must keep its arguments.
rewrite_nvcc_arguments() {
  local target_flag target
  while (($#)); do
    target_flag=
    case $1 in
      # These calls write the output for one target, or do link-time optimisation.
      -ptx | --ptx | -optix-ir | --optix-ir | -cubin | --cubin | -E | --preprocess) return 1 ;;
      -dlto | *code=lto_*) return 1 ;;
      # These calls only print information.
      -V | --version | -h | --help | --list-gpu-* | -*-ls) return 1 ;;
      -gencode | --generate-code | -arch | --gpu-architecture | -code | --gpu-code)
        target_flag=$2
        shift
        ;;
      -gencode=* | --generate-code=* | -arch=* | --gpu-architecture=* | -code=* | --gpu-code=*)
        target_flag=$1
        ;;
      # The next argument is for another tool, even if it looks like a flag of nvcc.
      -Xcompiler | -Xptxas | -Xlinker | -Xnvlink | -Xfatbin)
        new_arguments+=("$1" "$2")
        shift
        ;;
      *) new_arguments+=("$1") ;;
    esac
    project_targets+="${target_flag//[^a-z0-9_]/ } "
    shift
  done

  choose_targets
  for target in "${targets[@]#sm_}"; do
    case $target in
      *+PTX) new_arguments+=("-gencode=arch=compute_${target%+PTX},code=compute_${target%+PTX}") ;;
      *) new_arguments+=("-gencode=arch=compute_$target,code=sm_$target") ;;
    esac
  done
}

# Fills `new_arguments` for a clang that compiles HIP. Fails if the call must keep its arguments.
rewrite_clang_arguments() {
  local argument previous='' is_hip=''
  for argument in "$@"; do
    # The patterns see the previous argument too, so that they can match "-x hip".
    case $previous\ $argument in
      *\ --offload-arch=* | *\ --amdgpu-target=* | *\ --cuda-gpu-arch=*)
        is_hip=yes
        project_targets+="${argument#*=} "
        ;;
      # These calls write the output for one target.
      *\ -S | *\ -E | *\ --no-gpu-bundle-output) return 1 ;;
      '-x hip' | *\ -xhip | *\ *.hip)
        is_hip=yes
        new_arguments+=("$argument")
        ;;
      *) new_arguments+=("$argument") ;;
    esac
    previous=$argument
  done
  # With -cc1, clang's driver is calling clang's own front end.
  [[ -n $is_hip && $1 != -cc1* ]] || return 1

  project_targets=${project_targets//[,;]/ }
  choose_targets
  new_arguments+=("${targets[@]/#/--offload-arch=}")
}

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
if [[ -z ${SLIPWAY_HOST_CACHE:-} ]]; then
  exec "$real_compiler" "$@"
fi

classify_call "$@"
case $code_kind in
  host)
    unset CCACHE_DISABLE
    exec "$SLIPWAY_HOST_CACHE" "$real_compiler" "$@"
    ;;
  device) exec "$SLIPWAY_DEVICE_CACHE" "$real_compiler" "$@" ;;
  *) exec "$real_compiler" "$@" ;;
esac
