# shellcheck shell=sh
# pip.sh DECLARED [UV_ARGUMENT...] < REQUIREMENTS: DECLARED names the distributions that components provide.
# shellcheck source=kit/system/common.sh
. /mnt/system/common.sh
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cat >"$work/wanted.txt"
"$PYTHON" /mnt/system/verify.py guard "$work/wanted.txt" "$1"
shift
sed -n 's/^# provided: //p' "$work/wanted.txt" >"$work/provided.txt"
[ ! -s "$work/provided.txt" ] || set -- "$@" --excludes "$work/provided.txt"
for file in /mnt/requirements/*; do [ ! -e "$file" ] || set -- "$@" -r "$file"; done
uv_install -r "$work/wanted.txt" "$@"
