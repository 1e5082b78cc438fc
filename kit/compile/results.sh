# shellcheck shell=bash
# Checks what a compile left in $OUT, and finds what those results depend on. build.sh sources this file.
UNPACKED_WHEELS=/tmp/unpacked

# SLIPWAY_EXPECT has glob patterns, with "|" between. Each pattern must match a file under $OUT.
check_expected_files() {
  local pattern
  shopt -s globstar
  while IFS= read -r -d '|' pattern; do
    compgen -G "$OUT/$pattern" >/dev/null ||
      die "$COMPONENT did not yield $pattern" "see the output above; the recipe may not fit this version"
  done <<<"${SLIPWAY_EXPECT:-}|"
}

check_results_exist() {
  [[ -n $(find "$OUT" ! -type d -print -quit) ]] ||
    die "$COMPONENT yielded nothing" "the build must leave files under \$OUT"
}

# An editable wheel points into the source tree, so the tree ships too, without setuptools' object files.
move_source_to_results() {
  mkdir -p "$OUT/files/opt/src"
  rm -rf "$FOLDER"/build/temp.*
  if [[ -n ${SLIPWAY_LOCAL_SOURCE:-} ]]; then
    find "$SOURCE" -name .git -prune -exec rm -rf {} +
  fi
  mv "$SOURCE" "$OUT/files/opt/src/"
}

# list_needed_libraries DIRECTORY...: prints the DT_NEEDED names of the ELF files in the directories.
list_needed_libraries() {
  {
    # readelf fails on the files that are not ELF, such as scripts.
    find "$@" -type f \( -name '*.so*' -o -path '*bin/*' -o -perm -u+x \) \
      -exec readelf -d {} + 2>/dev/null || true
  } | sed -n 's/.*(NEEDED).*\[\(.*\)\]/\1/p' | sort -u
}

# query_file_owner PATH: prints a line that starts with the name of the system package that owns the file.
# Fails if no package owns the file.
query_file_owner() {
  if [[ $FAMILY == apt ]]; then
    # dpkg may know a file of /usr/lib under /lib, which is a symlink to /usr/lib.
    dpkg-query -S "$1" 2>/dev/null || dpkg-query -S "${1#/usr}" 2>/dev/null
  else
    rpm -qf --qf '%{NAME}' "$1"
  fi
}

unpack_wheels() {
  local wheel
  mkdir -p "$UNPACKED_WHEELS"
  for wheel in "$OUT"/wheels/*.whl; do
    if [[ -e $wheel ]]; then
      "$PYTHON" -m zipfile --extract "$wheel" "$UNPACKED_WHEELS"
    fi
  done
}

# Prints the names of the libraries that the results link, but do not hold themselves.
list_external_libraries() {
  local soname
  list_needed_libraries "$OUT/files" "$UNPACKED_WHEELS" | while read -r soname; do
    if [[ -z $(find "$OUT/files" "$UNPACKED_WHEELS" -name "$soname" -print -quit) ]]; then
      echo "$soname"
    fi
  done
}

# NVIDIA's driver comes from the host that runs the image.
is_driver_library() {
  [[ $1 == libcuda.so* || $1 == libnvidia-* ]]
}

# find_system_library SONAME: prints the path that the loader's cache has for the library, or nothing.
find_system_library() {
  ldconfig -p | sed -n "s|^\s*$1 .*=> ||p" | sed -n 1p
}

# Reads names of libraries, and prints "PACKAGE VERSION" for each system package that owns such a library.
list_linked_packages() {
  local soname path owner
  while read -r soname; do
    ! is_driver_library "$soname" || continue
    path=$(find_system_library "$soname")
    [[ -n $path ]] || continue
    path=$(readlink -f "$path")
    owner=$(query_file_owner "$path") || continue
    owner=${owner%%[:,]*}
    echo "$owner $(installed_version "$owner")"
  done | sort -u
}

# Prints "NAME==VERSION " for torch and jaxlib, if they are installed. An extension works only with the
# version that it was compiled against, so verify.py later compares these versions with the image's.
# SLIPWAY_NOT_AGAINST names the frameworks that the base may hold, but that this component does not use.
list_frameworks_built_against() {
  local pin
  [[ -x $PYTHON ]] || return 0
  "$PYTHON" /mnt/kit/system/installed.py | sed -nE 's/^  "(torch|jaxlib)": "(.*)"/\1==\2/p' |
    while read -r pin; do
      if [[ " ${SLIPWAY_NOT_AGAINST:-} " != *" ${pin%%=*} "* ]]; then
        printf '%s ' "$pin"
      fi
    done
}
