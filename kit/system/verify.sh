# shellcheck shell=sh
# verify.sh PROVIDED < JSON: checks the Python environment. What built wheels need beyond the lock is added, and noted
# for Slipway to lock.
# shellcheck source=kit/system/common.sh
. /mnt/system/common.sh
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cat >"$work/stack.json"
"$PYTHON" /mnt/system/verify.py check <"$work/stack.json" >"$work/late"
[ -s "$work/late" ] || exit 0
sed 's/^\([^ ]*\) /Not locked: \1 needs /' "$work/late"
cat "$work/late" >>"$FACTS/unlocked"
cut -d' ' -f2- "$work/late" >"$work/late.txt"
{ echo "$1" | tr ' ' '\n'; cut -d' ' -f2 "$FACTS/wheels" | cut -d- -f1; } >"$work/provided.txt"
uv_install --compile-bytecode -r "$work/late.txt" --excludes "$work/provided.txt"
"$PYTHON" /mnt/system/verify.py check <"$work/stack.json"
