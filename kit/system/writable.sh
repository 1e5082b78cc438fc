# shellcheck shell=sh
# writable.sh DIRECTORY... -- COMMAND...
# Runs the command. Then lets group 0 write the directories, and the files that the command put in them.
# Older files keep their modes, because changing a mode would copy the whole file into this step's layer.
set -eu

if ! command -v find >/dev/null; then
  sh /mnt/kit/system/packages.sh findutils </dev/null
fi

# A POSIX shell has no arrays, so the list has one directory on each line.
directories=
while [ "$1" != -- ]; do
  directories="$directories$1
"
  shift
done
shift

# The marker is dated a second back, so that even the command's first file is newer.
start_marker=$(mktemp)
touch -d "@$(($(date +%s) - 1))" "$start_marker"

"$@"

printf %s "$directories" | while IFS= read -r directory; do
  mkdir -p "$directory"
  # -newercm compares a file's ctime, which an installer cannot set back as it can the mtime.
  find "$directory/" \( -type d -o -type f -newercm "$start_marker" \) ! \( -group 0 -perm -g+w \) \
    -exec chgrp 0 {} + -exec chmod g+rwX {} +
done
rm "$start_marker"
