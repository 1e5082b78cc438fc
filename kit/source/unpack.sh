# shellcheck shell=bash
# unpack.sh ARCHIVE [DIRECTORY]
# Unpacks a tar or zip archive as DIRECTORY, by default /source.
# If the archive holds nothing but one top-level directory, that level is stripped.
set -euo pipefail
shopt -s dotglob

archive=$1
destination=${2:-/source}
zip_magic=$'PK\3\4'

mkdir -p /unpacked
# The NUL bytes are dropped because bash warns about them.
if [[ $(head -c 4 "$archive" | tr -d '\0') == "$zip_magic" ]]; then
  /opt/installer-python /mnt/kit/source/unzip.py "$archive" /unpacked
else
  tar -xf "$archive" -C /unpacked --no-same-owner
fi

rm -rf "$destination"
top_entries=(/unpacked/*)
if ((${#top_entries[@]} == 1)) && [[ -d ${top_entries[0]} ]]; then
  mv "${top_entries[0]}" "$destination"
else
  mv /unpacked "$destination"
fi
