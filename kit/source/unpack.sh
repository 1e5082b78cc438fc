# shellcheck shell=bash
# unpack.sh ARCHIVE: makes it /source, less a single top folder.
set -euo pipefail
shopt -s dotglob
mkdir -p /unpacked
tar -xf "$1" -C /unpacked --no-same-owner
top=(/unpacked/*)
if ((${#top[@]} == 1)) && [[ -d ${top[0]} ]]; then mv "${top[0]}" /source; else mv /unpacked /source; fi
