# shellcheck shell=bash
# Routes the calls of compilers through shim.sh. environment.sh sources this file.
#
# A shim is a small script that has a compiler's name, and runs shim.sh with the real compiler's path.
# The shims of the host compilers lie in a directory at the front of PATH.
# Build systems call GPU compilers by their full paths, so those shims replace the compilers' own files.
#
# Slipway's compile cache does not cache a compiler that starts a script, and nvcc and rustc start the host compiler.
# So with that cache, $SHIMS holds symlinks to the host compilers, whose flags need no change anyway.
SHIMS=/opt/slipway-shims

# link_missing DIRECTORY FILE...
# Makes a symlink in the directory to each file that exists, unless the directory already has that name.
link_missing() {
  local directory=$1 file
  mkdir -p "$directory"
  for file in "${@:2}"; do
    if [[ -e $file && ! -e $directory/${file##*/} ]]; then
      ln -s "$file" "$directory/"
    fi
  done
}

# write_shim PATH gcc|nvcc|clang REAL_COMPILER
write_shim() {
  rm -f "$1"
  printf '#!/bin/bash\n. /mnt/kit/compile/shim.sh %s %q "$@"\n' "$2" "$3" >"$1"
  chmod +x "$1"
}

# replace_with_shim nvcc|clang COMPILER
# Replaces the compiler, under all the names that it has in its directory. Does nothing if it does not exist.
#
# The compiler moves from DIRECTORY to DIRECTORY.real, which also gets a symlink to every other entry.
# From there, the compiler still finds its libraries and tools by relative paths.
replace_with_shim() {
  local kind=$1 compiler directory entry name compiler_names=()
  compiler=$(readlink -e "$2") || return 0
  directory=${compiler%/*}
  [[ ! -e $directory.real ]] || return 0 # the shims are in place already

  mkdir "$directory.real"
  for entry in "$directory"/*; do
    if [[ $entry -ef $compiler ]]; then
      compiler_names+=("${entry##*/}")
    else
      ln -s "$entry" "$directory.real/"
    fi
  done
  mv "$compiler" "$directory.real/"

  for name in "${compiler_names[@]}"; do
    if [[ ! -e $directory.real/$name ]]; then
      ln -s "${compiler##*/}" "$directory.real/$name"
    fi
    write_shim "$directory/$name" "$kind" "$directory.real/$name"
  done
}

# compiler_behind_shim FILE: prints the real compiler, if replace_with_shim has replaced the file. Fails otherwise.
compiler_behind_shim() {
  local resolved moved
  resolved=$(readlink -e "$1")
  moved=${resolved%/*}.real/${resolved##*/}
  [[ -e $moved && ! $moved -ef $resolved ]] && echo "$moved"
}

# is_script FILE
is_script() {
  local start
  read -r -n 2 start <"$1"
  [[ $start == '#!' ]]
}

# add_host_compiler NAME COMPILER: makes NAME, in $SHIMS, run the compiler.
add_host_compiler() {
  if compiler_behind_shim "$2" >/dev/null; then
    # replace_with_shim has already made this compiler a shim, as it does with ROCm's clang.
    ln -sf "$(readlink -e "$2")" "$SHIMS/$1"
  elif [[ $CACHE_KIND == engine && $(readlink -e "$2") != *clang* ]] && ! is_script "$2"; then
    # Clang and scripts keep their shims, because they may find their files by the path under which they are called.
    ln -sf "$2" "$SHIMS/$1"
  else
    write_shim "$SHIMS/$1" gcc "$2"
  fi
}

# rustc links with the `cc` on PATH. If that compiler is ROCm's clang, and so a shim, rustc gets a PATH on which
# the real compiler comes first.
lead_rustc_to_real_linker() {
  local real_compiler
  real_compiler=$(compiler_behind_shim "$SHIMS/cc") || return 0

  mkdir -p "$SHIMS/rust"
  ln -sf "$real_compiler" "$SHIMS/rust/cc"
  # shellcheck disable=SC2016 # the written script expands these variables
  printf '#!/bin/bash\nPATH=%s:$PATH exec "$@"\n' "$SHIMS/rust" >"$SHIMS/rust/wrapper"
  chmod +x "$SHIMS/rust/wrapper"
  export RUSTC_WRAPPER=$SHIMS/rust/wrapper
}

# cxx_compiler_for C_COMPILER: prints g++-13 for gcc-13, clang++-16 for clang-16, and so on.
# The directory stays the same.
cxx_compiler_for() {
  local name=${1##*/}
  local directory=${1%"$name"}
  name=${name/gcc/g++}
  echo "$directory${name/clang/clang++}"
}

# Makes the compiler that SLIPWAY_COMPILER names, or else gcc, the build's C and C++ compiler.
set_up_host_compilers() {
  local requested=${SLIPWAY_COMPILER:-gcc}
  local c_compiler=$requested cxx_compiler
  # Red Hat installs gcc-13 as /opt/rh/gcc-toolset-13/root/usr/bin/gcc.
  local toolset=/opt/rh/gcc-toolset-${requested#gcc-}
  if [[ -e $toolset ]]; then
    c_compiler=$toolset/root/usr/bin/gcc
  fi
  cxx_compiler=$(cxx_compiler_for "$c_compiler")
  if ! c_compiler=$(command -v "$c_compiler") || ! cxx_compiler=$(command -v "$cxx_compiler"); then
    die "there is no compiler $requested" "add the compiler's package, or the repository that has the package"
  fi

  mkdir -p "$SHIMS"
  add_host_compiler cc "$c_compiler"
  add_host_compiler "${c_compiler##*/}" "$c_compiler"
  add_host_compiler c++ "$cxx_compiler"
  add_host_compiler "${cxx_compiler##*/}" "$cxx_compiler"
  if [[ $c_compiler == *gcc* ]]; then
    add_host_compiler gcc "$c_compiler"
    add_host_compiler g++ "$cxx_compiler"
  fi

  export PATH=$SHIMS:$PATH
  # Python's build settings name the compiler by its path or target triplet, which would bypass the shims.
  export CC=${CC:-$SHIMS/${c_compiler##*/}}
  export CXX=${CXX:-$SHIMS/${cxx_compiler##*/}}
}
