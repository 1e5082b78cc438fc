# shellcheck shell=bash
# patch.sh FOLDER NAME...: applies /mnt/patches/1, /mnt/patches/2 and so on, which have these names.
set -euo pipefail
cd "$1"
shift
apply() { git -c safe.directory='*' apply --whitespace=nowarn; }
# The patch without what an editor did to it. One for a source with CRLF has them too, but not in its headers.
plain() {
  local ends=
  ! grep -qaE $'^(diff|@@) .*\r$' "$file" || ends='s/\r$//'
  # shellcheck disable=SC1003,SC2016 # sed's way to end the last line
  LC_ALL=C sed -e '1s/^\xef\xbb\xbf//' -e "$ends" -e '$a\' "$file"
}
with_crlf() { LC_ALL=C sed -E '/^(--- |\+\+\+ )/b; /^[-+ ]/s/\r?$/\r/'; }
number=0
for name; do
  file=/mnt/patches/$((++number))
  echo "Applying $name"
  # The second try is for a source that was checked out with CRLF too.
  plain | apply 2>/dev/null || plain | with_crlf | apply 2>/dev/null || plain | patch -p1 --forward --fuzz=0 --no-backup-if-mismatch || {
    printf 'slipway: error: the patch %s does not apply\n  hint: rebase it on this source; its paths start with a/ and b/\n' "$name" >&2
    exit 1
  }
done
