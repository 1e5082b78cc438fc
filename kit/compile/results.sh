# shellcheck shell=bash
# Checks what a compile left in $OUT, and finds what those results depend on. build.sh sources this file.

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

# Prints "PACKAGE VERSION" for each system package that owns a library which the results link.
list_linked_packages() {
  local unpacked_wheels=/tmp/unpacked wheel soname path owner
  mkdir -p "$unpacked_wheels"
  for wheel in "$OUT"/wheels/*.whl; do
    if [[ -e $wheel ]]; then
      "$PYTHON" -m zipfile --extract "$wheel" "$unpacked_wheels"
    fi
  done

  list_needed_libraries "$OUT/files" "$unpacked_wheels" | while read -r soname; do
    # NVIDIA's driver comes from the host that runs the image.
    case $soname in
      libcuda.so* | libnvidia-*) continue ;;
    esac
    # The results may hold the library themselves.
    [[ -z $(find "$OUT/files" "$unpacked_wheels" -name "$soname" -print -quit) ]] || continue

    path=$(ldconfig -p | sed -n "s|^\s*$soname .*=> ||p" | sed -n 1p)
    [[ -n $path ]] || continue
    path=$(readlink -f "$path")
    owner=$(query_file_owner "$path") || continue
    owner=${owner%%[:,]*}
    echo "$owner $(installed_version "$owner")"
  done | sort -u
  rm -rf "$unpacked_wheels"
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
