# shellcheck shell=bash
# Checks that a compile has yielded GPU code, and adds the CUDA libraries that this code links to the results.
# build.sh sources this file.

# has_gpu_code DIRECTORY...
# The patterns are the magic number of NVIDIA's fat binaries, a line of PTX, and the names of AMD's code objects.
has_gpu_code() {
  local code='\x50\xed\x55\xba\x01\x00|\.target sm_\d|\.nv\.info\x00|\.hip_fatbin\x00|amdgcn-amd-amdhsa'
  LC_ALL=C grep -rqaP --exclude=*.{py,pyc,md,txt,cmake,cu,cuh,hip,h,hpp,cpp} "$code" "$@"
}

# has_kernel_sources DIRECTORY...
has_kernel_sources() {
  [[ -n $(find "$@" -name '*.cu' -print -quit -o -name '*.hip' -print -quit) ]]
}

# Prints what the user can set to turn on the project's GPU code.
describe_gpu_settings() {
  local variables options
  variables=$(list_variables_read | cut -d ' ' -f 1 | paste -sd ' ')
  options=$(list_gpu_options | paste -sd ' ')
  if [[ -n $variables ]]; then
    printf 'its build files read these variables, which the key env sets: %s; ' "${variables// /, }"
  fi
  if [[ -n $options ]]; then
    printf 'its CMake files have these options: %s; ' "${options// /, }"
  fi
}

# Slipway names the component of a dependency without a wheel pip.NAME.VERSION.
describe_place_of_keys() {
  if [[ $COMPONENT == pip.* ]]; then
    printf '; to set those keys, list the package under [components], with the key sdist'
  fi
}

# A project that finds no GPU often builds for the processor alone, and says little about that.
check_gpu_code() {
  local results=("$OUT/files" "$UNPACKED_WHEELS")
  [[ -n ${SLIPWAY_CHECK_GPU_CODE:-} && -n $KERNEL_FILE ]] || return 0
  # Such a project compiles its kernels at run time.
  ! has_kernel_sources "${results[@]}" || return 0

  if [[ -n ${SLIPWAY_EDITABLE:-} ]] && grep -rqE --include='*.py' 'cpp_extension(\.| import .*\b)load' .; then
    return 0
  fi

  # An editable build leaves its libraries in the source, and system packages are compressed.
  if [[ -n ${SLIPWAY_EDITABLE:-} || -n $(ls -A "$OUT/packages") ]]; then
    results+=("$SOURCE")
  fi
  ! has_gpu_code "${results[@]}" || return 0
  die "$COMPONENT has GPU kernels, such as $KERNEL_FILE, but its build has yielded no GPU code" \
    "$(describe_gpu_settings)write jit = true if the kernels are compiled at run time, or targets = [] if no GPU code is wanted$(describe_place_of_keys)"
}

# copy_toolkit_library SONAME: copies a library of the toolkit, with the toolkit's libraries that it needs.
copy_toolkit_library() {
  local soname=$1 library=$CUDA_HOME/lib64/$1 needed
  if is_driver_library "$soname"; then
    # The smoke test runs with no driver, and loads the stub in the driver's place.
    library=$CUDA_HOME/lib64/stubs/${soname%.so*}.so
    [[ ! -e $library ]] || install -D "$library" "$OUT/stubs/$soname"
    return 0
  fi
  [[ -e $library && ! -e $OUT/libraries/$soname ]] || return 0
  # A library of the system's toolkit reaches the image with the base, or as a system package.
  [[ -z $(find_system_library "$soname") || ! $(readlink -e "$library") == /usr/* ]] || return 0

  install -D "$library" "$OUT/libraries/$soname"
  # NVRTC and cuDNN open their other parts at run time.
  for needed in $(list_needed_libraries "$OUT/libraries/$soname") "${library%.so*}"{-builtins,_*}.so.*; do
    copy_toolkit_library "${needed##*/}"
  done
}

# Reads the names of the libraries that the results link.
copy_toolkit_libraries() {
  local soname
  [[ $VENDOR == cuda && -n ${CUDA_HOME:-} ]] || return 0
  while read -r soname; do
    copy_toolkit_library "$soname"
  done
}
