# shellcheck shell=bash
# Fits the GPU targets of one compiler call to the stack's targets. shim.sh sources this file.
#
# Most projects have one fixed list of targets, which is too long, and may be too old for the stack's GPUs.
# Some projects have a list for each file, as for kernels that only one GPU can run. So the rules are:
#
#   - A target that the stack lacks is dropped.
#   - A target of the stack that the call lacks is added, unless the project has left that target out on purpose.
#
# A target counts as left out on purpose in each of these cases:
#
#   - The project's build files name that target elsewhere (SLIPWAY_NAMED_TARGETS).
#   - The call has only targets for specific architectures, such as sm_90a.
#   - The call has only later targets, and one of those is a GPU of the stack.
#
# With SLIPWAY_ONE_TARGET_LIST, only the second case counts.
#
# NVIDIA's targets are handled without their prefix here: 80, or 90a.

new_arguments=()
asked=()     # the call's own targets
asked_ptx=' ' # those of NVIDIA's targets for which the call asks for PTX, with spaces around each target
target_flags=()

add_target_flag() {
  if [[ " ${target_flags[*]} " != *" $1 "* ]]; then
    target_flags+=("$1")
  fi
}

# add_machine_code SOURCE_TARGET [MACHINE_TARGET]: the source sees the first target in __CUDA_ARCH__.
add_machine_code() {
  add_target_flag "-gencode=arch=compute_$1,code=sm_${2:-$1}"
}

add_ptx() {
  add_target_flag "-gencode=arch=compute_$1,code=compute_$1"
}

# note_nvcc_targets arch|code TEXT: adds the targets that a flag's text names to `asked`.
note_nvcc_targets() {
  local word target
  for word in ${2//[^a-z0-9_]/ }; do
    [[ $word =~ ^(sm|compute)_(([0-9]+)[af]?)$ ]] || continue
    target=${BASH_REMATCH[2]}
    # A target that this nvcc has dropped is a sign of an old list, and of no purpose.
    ((BASH_REMATCH[3] >= ${SLIPWAY_OLDEST_TARGET:-0})) || continue
    asked+=("$target")
    if [[ $1 == arch || $word == compute_* ]]; then
      asked_ptx+="$target "
    fi
  done
}

# add_asked_variants TARGET: adds the call's own targets for this GPU. Fails if the call has none.
add_asked_variants() {
  local number=${1%[af]} target status=1
  for target in "${asked[@]}"; do
    if [[ ${target%[af]} == "$number" && $1 != "$number" ]]; then
      add_machine_code "$1" && status=0
    elif [[ ${target%[af]} == "$number" ]]; then
      add_machine_code "$target" && status=0
    fi
  done
  ((status != 0)) || return 0

  # A family target, such as 100f, also serves the later GPUs of its generation.
  for target in "${asked[@]}"; do
    if [[ $target == "${number%?}"[0-9]f ]] && ((${target%f} < number)); then
      add_machine_code "$target" && status=0
    fi
  done
  return "$status"
}

# is_left_out_on_purpose NUMBER
is_left_out_on_purpose() {
  local target serves_another_gpu=''
  ((${#asked[@]} > 0)) || return 1
  [[ ${SLIPWAY_NAMED_TARGETS:-} != *" sm_$1 "* && " ${asked[*]} " =~ [0-9]\  ]] || return 0
  [[ -z ${SLIPWAY_ONE_TARGET_LIST:-} ]] || return 1

  for target in "${asked[@]%[af]}"; do
    ((target > $1)) || return 1
    if [[ " $SLIPWAY_GPUS " =~ \ sm_${target}[^0-9] ]]; then
      serves_another_gpu=yes
    fi
  done
  [[ -n $serves_another_gpu ]]
}

# keep_code_that_runs_on NUMBER
# The GPU may still run the code of an older target of the call: machine code of its own generation, or PTX.
# The source is then compiled for that older target, as the project intends.
keep_code_that_runs_on() {
  local number=$1 target newest=0
  for target in "${asked[@]}"; do
    [[ $target == *[0-9] ]] || continue
    if ((target < number && target > newest)) && [[ ${target%?} == "${number%?}" || $asked_ptx == *" $target "* ]]; then
      newest=$target
    fi
  done

  if ((newest == 0)); then
    return 0
  elif [[ ${newest%?} == "${number%?}" || ${#target_flags[@]} == 0 ]]; then
    add_machine_code "$newest" "$number"
  else
    add_ptx "$newest"
  fi
}

choose_nvcc_targets() {
  local gpu target left_out=()
  for gpu in $SLIPWAY_GPUS; do
    target=${gpu%+PTX}
    target=${target#sm_}
    if ! add_asked_variants "$target"; then
      if is_left_out_on_purpose "${target%[af]}"; then
        left_out+=("${target%[af]}")
        continue
      fi
      add_machine_code "$target"
    fi
    if [[ $gpu == *+PTX ]]; then
      add_ptx "$target"
    fi
  done

  for target in "${left_out[@]}"; do
    keep_code_that_runs_on "$target"
  done
  # The file is for none of the stack's GPUs, but the link needs its object. PTX alone is the least that nvcc makes.
  if ((${#target_flags[@]} == 0)); then
    add_ptx "${asked[-1]}"
  fi
}

# Fills `new_arguments` for nvcc. Fails if the call must keep its arguments.
rewrite_nvcc_arguments() {
  local flag value
  while (($#)); do
    flag=${1%%=*}
    case $1 in
      # These calls write the output for one target, or do link-time optimisation.
      -ptx | --ptx | -optix-ir | --optix-ir | -cubin | --cubin | -E | --preprocess) return 1 ;;
      -dlto | *code=lto_*) return 1 ;;
      # These calls only print information.
      -V | --version | -h | --help | --list-gpu-* | -*-ls) return 1 ;;
      -gencode | --generate-code | -arch | --gpu-architecture | -code | --gpu-code)
        value=$2
        shift
        ;;
      -gencode=* | --generate-code=* | -arch=* | --gpu-architecture=* | -code=* | --gpu-code=*) value=${1#*=} ;;
      # The next argument is for another tool, even if it looks like a flag of nvcc.
      -Xcompiler | -Xptxas | -Xlinker | -Xnvlink | -Xfatbin)
        new_arguments+=("$1" "$2")
        shift
        ;;
      *)
        new_arguments+=("$1")
        flag=
        ;;
    esac
    case $flag in
      -arch | --gpu-architecture) note_nvcc_targets arch "$value" ;;
      -*code) note_nvcc_targets code "${value##*code=}" ;;
    esac
    shift
  done

  choose_nvcc_targets
  new_arguments+=("${target_flags[@]}")
}

choose_clang_targets() {
  local gpu target is_asked
  for gpu in $SLIPWAY_GPUS; do
    is_asked=
    for target in "${asked[@]}"; do
      [[ ${target%%:*} == "${gpu%%:*}" ]] || continue
      is_asked=yes
      # The stack's features, as in gfx90a:xnack-, win over the call's features.
      if [[ $gpu == *:* ]]; then
        target=$gpu
      fi
      add_target_flag "--offload-arch=$target"
    done
    if [[ -z $is_asked ]] && [[ ${#asked[@]} == 0 || ${SLIPWAY_NAMED_TARGETS:-} != *" ${gpu%%:*} "* ]]; then
      add_target_flag "--offload-arch=$gpu"
    fi
  done
  # The file is for none of the stack's GPUs, but the link needs its object.
  if ((${#target_flags[@]} == 0)); then
    add_target_flag "--offload-arch=${asked[-1]}"
  fi
}

# Fills `new_arguments` for a clang that compiles HIP. Fails if the call must keep its arguments.
rewrite_clang_arguments() {
  local argument previous='' is_hip='' targets target
  for argument in "$@"; do
    # The patterns see the previous argument too, so that they can match "-x hip".
    case $previous\ $argument in
      *\ --offload-arch=* | *\ --amdgpu-target=* | *\ --cuda-gpu-arch=*)
        is_hip=yes
        targets=${argument#*=}
        for target in ${targets//[,;]/ }; do
          if [[ $target == gfx* ]]; then
            asked+=("$target")
          fi
        done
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

  choose_clang_targets
  new_arguments+=("${target_flags[@]}")
}
