# shellcheck shell=bash
# patch.sh DIRECTORY NAME...
# Applies /mnt/patches/1, /mnt/patches/2 and so on to the source in DIRECTORY. The names are for messages.
set -euo pipefail

# clean_patch FILE: prints the patch without the changes that an editor may have made to the file.
# Those changes are a byte order mark, CRLF line ends, and a missing newline at the end.
# A patch for a source with CRLF has CRLF too, but not in its header lines. Such a patch keeps its line ends.
clean_patch() {
  local strip_carriage_returns=
  if grep -qaE $'^(diff|@@) .*\r$' "$1"; then
    strip_carriage_returns='s/\r$//'
  fi
  # shellcheck disable=SC1003,SC2016 # the sed command `$a\` ends the last line with a newline
  LC_ALL=C sed -e '1s/^\xef\xbb\xbf//' -e "$strip_carriage_returns" -e '$a\' "$1"
}

# Gives the context lines and the changed lines of a patch CRLF line ends.
convert_hunks_to_crlf() {
  LC_ALL=C sed -E '/^(--- |\+\+\+ )/b; /^[-+ ]/s/\r?$/\r/'
}

git_apply_quietly() {
  git -c safe.directory='*' apply --whitespace=nowarn 2>/dev/null
}

# apply_patch FILE
# The second attempt is for a source that was checked out with CRLF.
# Only the last attempt prints why the patch does not apply.
apply_patch() {
  clean_patch "$1" | git_apply_quietly ||
    clean_patch "$1" | convert_hunks_to_crlf | git_apply_quietly ||
    clean_patch "$1" | patch -p1 --forward --fuzz=0 --no-backup-if-mismatch
}

cd "$1"
shift
newest_time=$(find . -name .git -prune -o -type f -printf '%Ts\n' | sort -n | tail -n 1)
newest_time=${newest_time:-0}
newest_time_marker=$(mktemp)
touch -d "@$newest_time.999999999" "$newest_time_marker"
number=0
for name in "$@"; do
  number=$((number + 1))
  echo "Applying $name"
  if ! apply_patch "/mnt/patches/$number"; then
    echo "slipway: error: the patch $name does not apply" >&2
    echo "  hint: rebase the patch on this source; its paths must start with a/ and b/" >&2
    exit 1
  fi
done

# With -lineinfo, nvcc records the time of each source file, so that time must not come from the clock.
# A patched file stays newer than any file that was generated from it.
find . -name .git -prune -o -type f -newer "$newest_time_marker" -exec touch -d "@$((newest_time + 1))" {} +
rm "$newest_time_marker"
