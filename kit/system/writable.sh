# shellcheck shell=sh
# writable.sh FOLDER... -- COMMAND...: runs the command, and then lets group 0 write the folders and what the command
# put in them. Older files stay as they are, since a layer would hold them again.
set -eu
command -v find >/dev/null || sh /mnt/system/packages.sh findutils </dev/null
stamp=$(mktemp)
folders=
while [ "$1" != -- ]; do
  folders="$folders$1
"
  shift
done
shift
touch -d "@$(($(date +%s) - 1))" "$stamp"
"$@"
printf %s "$folders" | while IFS= read -r folder; do
  mkdir -p "$folder"
  find "$folder/" \( -type d -o -type f -newercm "$stamp" \) ! \( -group 0 -perm -g+w \) \
    -exec chgrp 0 {} + -exec chmod g+rwX {} +
done
rm "$stamp"
