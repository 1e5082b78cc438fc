#!/bin/sh
# list_code.sh GPU
# Prints the hash of each code object for GPU in the libraries of /image, and of each file that is named after GPU.
set -eu

find /image/usr/lib -type f -name '*.so*' -exec grep -l '\.hip_fatbin' {} + | sort | while read -r library; do
  # llvm-objdump writes the code objects beside the library.
  scratch=$(mktemp -d)
  cp "$library" "$scratch/library"
  (cd "$scratch" && llvm-objdump-22 --offloading library >/dev/null)
  find "$scratch" -name "*$1*" -exec sha256sum {} + | cut -c 1-64 | sort | sed "s|^|${library##*/} |"
  rm -r "$scratch"
done
find /image/usr -type f -name "*$1*" -exec sha256sum {} + | sort | sed 's/^/files /'
