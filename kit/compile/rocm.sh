# shellcheck shell=bash
# Finds ROCm, and replaces its clang with a shim. environment.sh and toolkit.sh source this file.
#
# Projects expect AMD's layout, in which all of ROCm lies below one root directory.
# A distribution's packages spread ROCm over /usr, so this file builds AMD's layout from symlinks.
# Files that a component has installed below the root stay. The symlinks exist only in the compile step
# and in a devel image.

# link_rocm_programs ROOT
link_rocm_programs() {
  local root=$1
  link_missing "$root/bin" /usr/bin/{hip,roc,amdgpu-,amd-smi}*

  # FindHIP.cmake links through this program, with clang's directory as the first argument.
  # Debian's packages lack the program.
  local linker_helper=$root/bin/hipcc_cmake_linker_helper
  if [[ ! -e $linker_helper ]]; then
    # shellcheck disable=SC2016 # the written script expands its arguments
    printf '#!/bin/bash\nexec /usr/bin/hipcc "${@:2}"\n' >"$linker_helper"
    chmod +x "$linker_helper"
  fi
}

# link_rocm_libraries ROOT LIBRARY_DIRECTORY
link_rocm_libraries() {
  local root=$1 libraries=$2
  # /usr/include is not linked as a whole.
  # As an -isystem directory, it would hide the C library's headers from the C++ library's headers.
  link_missing "$root/include" /usr/include/{amd,half,hip,hsa,miopen,rccl,roc,thrust}*
  link_missing "$root/lib" "$libraries"/lib{MIOpen,amd,hip,hsa,rccl,roc}*
  # Clang reads share/hip/version. Without that file, clang assumes a very old HIP, and leaves out clang's own
  # HIP headers.
  link_missing "$root/share" /usr/share/{hip,roc}*

  # Only the Find modules are linked.
  # A package's CMake configuration finds files relative to its own path, so CMake must read it in /usr.
  link_missing "$root/lib/cmake/hip" "$libraries"/cmake/hip/FindHIP*
  # CMake's built-in HIP support looks for this configuration only below ROCM_PATH.
  mkdir -p "$root/lib/cmake/hip-lang"
  echo "include($libraries/cmake/hip-lang/hip-lang-config.cmake)" \
    >"$root/lib/cmake/hip-lang/hip-lang-config.cmake"
}

# link_rocm_llvm ROOT LLVM_DIRECTORY
link_rocm_llvm() {
  local root=$1 llvm=$2
  ln -sfn "$llvm" "$root/llvm"
  ln -sfn "$llvm" "$root/lib/llvm"
  # Debian's hipcc looks for clang in $ROCM_PATH/lib/llvm-VERSION.
  link_missing "$root/lib" "$llvm"
  link_missing "$root" "$llvm"/lib/clang/*/amdgcn
}

# write_rocm_version ROOT
# AMD's package rocm-core has the files that give ROCm's version. Distributions lack that package.
# HIP has the same major and minor version as ROCm.
write_rocm_version() {
  local root=$1 major minor
  IFS=. read -r major minor _ <<<"$(hipconfig --version)"
  mkdir -p "$root/.info"
  echo "$major.$minor.0" >"$root/.info/version"

  [[ ! -e $root/include/rocm-core ]] || return 0
  mkdir "$root/include/rocm-core"
  {
    printf '#define ROCM_VERSION_%s %s\n' MAJOR "$major" MINOR "$minor" PATCH 0
    printf '#define ROCM_BUILD_INFO "%s"\n' "$major.$minor.0"
  } >"$root/include/rocm-core/rocm_version.h"
}

# lay_out_distribution_rocm ROOT
lay_out_distribution_rocm() {
  local root=$1 clang hip_runtime
  # Take the clang that hipcc uses, or else the newest clang.
  clang=$(readlink -e "$(hipconfig --hipclangpath)/clang++" ||
    readlink -e /usr/lib/llvm-*/bin/clang++ | sort -V | tail -n 1)
  hip_runtime=$(readlink -e "$(gcc -print-file-name=libamdhip64.so)") ||
    die "hipcc is installed, but HIP's runtime library is not" "add libamdhip64-dev to toolkit.packages"

  link_rocm_programs "$root"
  link_rocm_libraries "$root" "${hip_runtime%/*}"
  link_rocm_llvm "$root" "${clang%/bin/*}"
  write_rocm_version "$root"
}

# Sets `rocm_root`, and gives a distribution's ROCm the layout that projects expect there.
find_rocm_root() {
  local root=${ROCM_PATH:-/opt/rocm}
  if [[ ! -e $root/bin/hipcc && -x /usr/bin/hipcc ]]; then
    # Recipes install below ROCM_PATH, and a distribution's loader and compilers search /usr/local first.
    root=${ROCM_PATH:-/usr/local}
    lay_out_distribution_rocm "$root"
    if [[ ! -e /opt/rocm ]]; then
      ln -s "$root" /opt/rocm
    fi
  fi
  # A resumed compile finds the layout through /opt/rocm, but must use the same path as the first attempt.
  if [[ $root -ef /usr/local ]]; then
    root=/usr/local
  fi
  rocm_root=$root
}

set_up_rocm() {
  find_rocm_root
  local root=$rocm_root clang
  if [[ -d $root ]]; then
    export ROCM_PATH=$root ROCM_HOME=$root PATH=$PATH:$root/bin
    export CMAKE_PREFIX_PATH=${CMAKE_PREFIX_PATH:+$CMAKE_PREFIX_PATH:}$root
  fi
  for clang in "$root"/llvm/bin/clang++ /usr/lib/llvm-*/bin/clang++; do
    replace_with_shim clang "$clang"
  done
}
