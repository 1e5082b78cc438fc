# shellcheck shell=bash
# probe.sh COMPONENT SUBDIRECTORY TOOLKIT_VERSION complete|partial none|requirements|metadata [OPTION...] < BUILD_SCRIPT
# Tries all that a component's compile needs and that takes only seconds. Reports every fault, and not only the first.
#
# TOOLKIT_VERSION is the version that the stack states, or is empty.
# With "partial", components that this component is built against are not compiled yet, and so are not installed.
# The fifth argument says what to ask a Python project's back end for. The answers go to /out.

# shellcheck source=kit/compile/environment.sh
. /mnt/kit/compile/environment.sh
# shellcheck source=kit/compile/cargo.sh
. /mnt/kit/compile/cargo.sh

stated_version=$3
completeness=$4
question=$5
shift 5
# A setup.py may compile when it is only asked a question. Such a project is left to its compile step.
SECONDS_FOR_BACK_END=120

# Prints the path of nvcc or hipcc, or nothing.
find_gpu_compiler() {
  case $VENDOR in
    cuda) echo "${CUDACXX:-}" ;;
    rocm) command -v hipcc || true ;;
  esac
}

installed_toolkit_version() {
  if [[ $VENDOR == cuda ]]; then
    "$gpu_compiler" --version | search 'release \K[0-9.]+'
  elif [[ -e ${ROCM_PATH:-}/.info/version && $ROCM_PATH != /usr/local ]]; then
    # A distribution's packages, which rocm.sh lays out in /usr/local, have no common version.
    search '^[0-9]+[.][0-9]+' <"$ROCM_PATH/.info/version"
  fi
}

check_toolkit() {
  local installed stated
  if [[ -z $gpu_compiler ]]; then
    [[ $completeness == complete && -n $KERNEL_FILE ]] || return 0
    # A component with a built-in recipe has no check of its GPU code, but needs the toolkit that the stack states.
    [[ -n ${SLIPWAY_CHECK_GPU_CODE:-} || (-n $stated_version && -z ${SLIPWAY_NO_RECIPE:-}) ]] || return 0
    die "$COMPONENT has GPU kernels, such as $KERNEL_FILE, but its build has no ${VENDOR/rocm/HIP} compiler" \
      "use a base that has the compiler, see the key toolkit, or run slipway lock --update base; if no GPU code is wanted, write targets = []"
  fi

  installed=$(installed_toolkit_version)
  stated=$(cut -d . -f 1,2 <<<"$stated_version")
  [[ -z $stated || -z $installed || $installed. == "$stated".* ]] ||
    die "the stack's toolkit is $VENDOR $stated_version, but $gpu_compiler belongs to version $installed" \
      "correct the version, or install that toolkit, and set ${VENDOR^^}_PATH in [build] env to its directory"
}

check_host_compiler() {
  echo 'int main() {}' >/tmp/probe.cpp
  "$SHIMS/c++" /tmp/probe.cpp -o /tmp/probe-host ||
    die "the C++ compiler of $COMPONENT cannot build an empty program" "check the key compiler, and [build] env"
}

check_gpu_compiler() {
  local flags=()
  [[ -n $gpu_compiler ]] || return 0
  [[ -n $KERNEL_FILE ]] || grep -rqF --include=*.{cpp,cuh,h,hpp} __global__ . || return 0
  if [[ $VENDOR == cuda ]]; then
    # The project chooses a host compiler in a way that this script does not follow.
    [[ -z $(print_build_files "$UNBUILT_DIRECTORIES" | search 'ccbin|CUDA_HOST_COMPILER') ]] || return 0
    [[ "$* ${CMAKE_ARGS:-} ${NVCC_PREPEND_FLAGS:-} ${NVCC_APPEND_FLAGS:-}" != *@(ccbin|CUDA_HOST_COMPILER)* ]] || return 0
    flags=(-x cu)
    if print_build_files "$UNBUILT_DIRECTORIES" | grep -a allow-unsupported-compiler >/dev/null; then
      flags+=(--allow-unsupported-compiler)
    fi
  else
    flags=(-x hip -include hip/hip_runtime.h)
  fi

  echo '__global__ void probe(float* x) { x[threadIdx.x] += 1; } int main() { probe<<<1, 1>>>(nullptr); }' >/tmp/kernel
  # The shim adds the stack's targets.
  local command=(env SLIPWAY_OWN_TARGETS= "$gpu_compiler" "${flags[@]}" /tmp/kernel -o /tmp/probe-gpu)
  # PyTorch's build passes the component's compiler to nvcc, and CMake leaves nvcc with its default.
  if [[ $VENDOR == cuda ]] && "${command[@]}" -ccbin "${CUDAHOSTCXX:-${NVCC_CCBIN:-$CXX}}"; then
    return 0
  fi
  "${command[@]}" ||
    die "the compilers of $COMPONENT cannot build a tiny kernel for $GPUS" \
      "the toolkit may lack a package, or may not support the host compiler, which the key compiler chooses"
}

# An extension of PyTorch includes the headers of several of the toolkit's libraries through PyTorch's own headers.
check_torch_headers() {
  local header=ATen/cuda/CUDAContext.h flags=(-I "${CUDA_HOME:-}/include") torch
  if [[ $VENDOR == rocm ]]; then
    header=ATen/hip/HIPContext.h
    flags=(-I "${ROCM_PATH:-/usr}/include" -D__HIP_PLATFORM_AMD__ -DUSE_ROCM -include thrust/version.h)
  fi
  [[ -n $gpu_compiler && -x $PYTHON && -n $KERNEL_FILE ]] || return 0
  torch=$("$PYTHON" -I -c 'import importlib.util as u; s = u.find_spec("torch"); print(s.origin if s else "")')
  [[ -e ${torch%/*}/include/$header && " ${SLIPWAY_NOT_AGAINST:-} " != *" torch "* ]] || return 0
  grep -rqE --include=*.{cpp,cu,cuh,h,hip,hpp} 'ATen/(cuda/CUDA|hip/HIP)Context[.]h' . || return 0

  "$SHIMS/c++" -std=c++2a -M -x c++ -I "${torch%/*}/include" "${flags[@]}" - <<<"#include <$header>" >/dev/null ||
    die "the build of $COMPONENT lacks a header that PyTorch's own headers include" \
      "add the development package of the header above to toolkit.packages"
}

check_cargo_lock() {
  [[ -e Cargo.toml && -e Cargo.lock && $(</tmp/recipe.sh) =~ build_(project|cargo)|refresh_cargo_lock && ! -e setup.py && $question == none ]] || return 0
  has_program cargo || return 0
  refresh_cargo_lock
  cargo update --workspace --locked --quiet ||
    die "the Cargo.lock of $COMPONENT does not fit its Cargo.toml" "choose another commit, or patch Cargo.lock"
}

ask_back_end() {
  local status=0
  [[ $question != none && -x $PYTHON ]] || return 0
  timeout "$SECONDS_FOR_BACK_END" "$PYTHON" /mnt/kit/compile/ask_back_end.py "$question" "${SLIPWAY_EDITABLE:-wheel}" \
    "$OUT" "$@" >/tmp/back-end.log 2>&1 || status=$?
  ((status != 0)) || return 0

  rm -rf "$OUT"/*.dist-info
  # Only for "metadata" does the back end run exactly as in the compile. The status 124 stands for the time limit.
  if [[ $question == requirements ]] || ((status == 124)); then
    echo "The back end of $COMPONENT gives no answer before the compile"
    return 0
  fi
  cat /tmp/back-end.log >&2
  die "the build back end of $COMPONENT fails before it compiles anything" \
    "see the output above; a package that the build needs goes under tools.pip, and a variable under env"
}

cat >/tmp/recipe.sh
exec </dev/null
CACHE_KIND=engine
set_up_build
mkdir -p "$OUT"
gpu_compiler=$(find_gpu_compiler)

# Each check is a process of its own, so a failed check ends no other check.
checks=()
for check in check_toolkit check_host_compiler check_gpu_compiler check_torch_headers check_cargo_lock ask_back_end; do
  "$check" "$@" >"/tmp/$check.log" 2>&1 &
  checks+=("$!:$check")
done
status=0
for check in "${checks[@]}"; do
  wait "${check%:*}" || status=1
  cat "/tmp/${check#*:}.log"
done
if ((status != 0)); then
  prepare_for_shell
  exit 1
fi

rm -rf "$SOURCE" /root/.cache
find /tmp -mindepth 1 -delete
