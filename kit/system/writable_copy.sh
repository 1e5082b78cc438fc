# shellcheck shell=sh
# writable_copy.sh DIRECTORY...
# Lets group 0 write those files of /result that a copy of /result over / will put in the directories.
set -eu

for directory in "$@"; do
  copy=/result$(realpath -m "$directory")
  if [ -d "$copy" ]; then
    chgrp -R 0 "$copy"
    chmod -R g+rwX "$copy"
  fi
done
