# shellcheck shell=bash
# patch.sh FOLDER NAME...: applies /mnt/patches/1, /mnt/patches/2 and so on, which have these names.
set -euo pipefail
cd "$1"
shift
number=0
for name; do
  file=/mnt/patches/$((++number))
  echo "Applying $name"
  # A patch saved with CRLF fits a source with LF.
  git -c safe.directory='*' apply --whitespace=nowarn "$file" || patch -p1 --forward --fuzz=0 --no-backup-if-mismatch -i "$file" || {
    printf 'slipway: error: the patch %s does not apply\n  hint: rebase it on this source; its paths start with a/ and b/\n' "$name" >&2
    exit 1
  }
done
