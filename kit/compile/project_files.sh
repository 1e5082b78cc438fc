# shellcheck shell=bash
# Learns from a project's files how the project builds GPU code. environment.sh sources this file.
# The functions search the current directory, and must run before the build adds files to that directory.

# The files in these directories do not go into the project's results.
# src/stack/lock/survey.cpp has the same list.
UNBUILT_DIRECTORIES='tests?|testing|examples?|samples?|benchmarks?|demos?|docs?|tutorials?|site-packages|CMakeFiles|[.][^/]+'
# Other projects, of which the source holds a copy.
VENDORED_DIRECTORIES='third[-_]?party|3rd[-_]?party|extern|external|vendor|deps|cutlass'
BUILD_FILES='.*/(setup[^/]*[.]py|CMakeLists[.]txt|[^/]*[.](cmake|mk)|(GNU)?[Mm]akefile|meson[.]build|build[.]rs)'
# A setup.py often keeps its logic in modules such as build_utils.py or op_builder/builder.py.
BUILD_MODULES='.*/[^/]*build[^/]*(/[^/]*)?[.]py'

# find_project_files SKIPPED_DIRECTORIES PATHS [FIND_ACTION...]: both patterns are regular expressions.
find_project_files() {
  find . -regextype posix-extended -mindepth 1 -type d -iregex ".*/($1)" -prune -o -type f -regex "$2" "${@:3}"
}

# print_build_files SKIPPED_DIRECTORIES: prints the build files and the component's script, less their comments.
print_build_files() {
  {
    find_project_files "$1" "$BUILD_FILES|$BUILD_MODULES" -exec cat {} +
    cat /tmp/recipe.sh
  } | LC_ALL=C sed -E 's/(^|[[:space:]])#.*//'
}

print_own_build_files() {
  print_build_files "$UNBUILT_DIRECTORIES|$VENDORED_DIRECTORIES"
}

# search PATTERN: prints each match of the Perl pattern in the input. The input need not be valid UTF-8.
search() {
  LC_ALL=C grep -aoP "$1" || true
}

# Prints the path of one source file with GPU kernels, or nothing. A build for ROCm may translate CUDA files.
find_kernel_file() {
  local pattern='.*[.]cu' path
  if [[ $VENDOR == rocm ]]; then
    pattern='.*[.](cu|hip)'
  fi
  path=$(find_project_files "$UNBUILT_DIRECTORIES|$VENDORED_DIRECTORIES" "$pattern" -printf '%P' -quit)

  # Kernels of another project, and kernels outside the project's directory, count only if the project speaks of GPUs.
  if [[ -z $path && -n $(print_own_build_files | search 'CUDA|nvcc|hipcc|HIP\b|[.]cu\b') ]]; then
    path=$(cd "$SOURCE" && find_project_files "$UNBUILT_DIRECTORIES" "$pattern" -printf '%P' -quit)
  fi
  echo "$path"
}

# Prints the GPU targets that the project's own build files name, such as " sm_80 sm_90 gfx942 ".
list_named_targets() {
  local text
  text=$(print_own_build_files | tr -d '\0')
  printf ' '
  {
    search '\bgfx[0-9][0-9a-f]{2,3}\b' <<<"$text"
    {
      search '\b(sm|compute)_\K[0-9]{2,3}' <<<"$text"
      search 'CUDA_ARCHITECTURES[ ="]+\K[-0-9a-z; ]+' <<<"$text" | search '\b[0-9]{2,3}'
      search '\b[0-9]{1,2}[.][0-9](?=[af]\b)' <<<"$text" | tr -d .
    } | sed 's/^/sm_/'
  } | sort -u | tr '\n' ' '
}

# Prints "NAME VALUE" for each environment variable that the build files read.
# VALUE is the text that the file compares the variable with, if that text means "yes". Otherwise VALUE is 1.
list_variables_read() {
  local python='(getenv|environ[.]get|environ|env::var)\s*[(\[]\s*.' name='[A-Z][A-Z0-9_]+' line
  local comparison='== *.(TRUE|True|true|ON|on|YES|yes)[^A-Za-z]'
  print_own_build_files | tr -d '\0' |
    search "($python|ENV\{)\K$name.*|$name(?=. in os[.]environ)" | while read -r line; do
    if [[ $line =~ $comparison ]]; then
      echo "${line%%[!A-Z0-9_]*} ${BASH_REMATCH[1]}"
    else
      echo "${line%%[!A-Z0-9_]*} 1"
    fi
  done | sort -s -u -k1,1
}

# Prints "NAME VALUE" for each variable that turns on the project's GPU code, or that makes the project compile
# its code in place of downloading a wheel.
list_gpu_switches() {
  local switches='FORCE_(CUDA|GPU|BUILD)'
  if [[ $VENDOR == cuda ]]; then
    switches+='|(FORCE|WITH|USE|ENABLE|BUILD)_CUDA(_EXT(ENSIONS?)?)?'
  fi
  list_variables_read | search "^(?!.*(NO|NOT|SKIP|DISABLE)_)(\w+_)?($switches) .*"
}

# Prints the CMake options whose names suggest that they turn on GPU code.
list_gpu_options() {
  local words='CUDA|GPU'
  if [[ $VENDOR == rocm ]]; then
    words='HIP|ROCM|GPU'
  fi
  print_build_files "$UNBUILT_DIRECTORIES" | search "(?i:option)\s*\(\s*\K\w*($words)\b" | sort -u
}
