# shellcheck shell=sh
# verify.sh refuse|install|foresee [UV_ARGUMENT...] < JSON
# Checks that the image's Python packages meet their requirements. verify.py describes the JSON.
#
# A built wheel may have requirements that the lock lacks, because only the build revealed them.
# "refuse" fails on these late requirements.
# "install" installs them, and lists them in /usr/share/slipway/unlocked for Slipway to lock.
# "foresee" lists them there before any compile, from the metadata in /mnt/probes, and installs nothing.

# shellcheck source=kit/system/uv.sh
. /mnt/kit/system/uv.sh

if [ "$1" = foresee ]; then
  mkdir -p /usr/share/slipway
  exec "$PYTHON" /mnt/kit/system/verify.py foresee /mnt/probes >/usr/share/slipway/unlocked
elif [ "$1" != install ]; then
  exec "$PYTHON" /mnt/kit/system/verify.py check
fi
shift

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cat >"$scratch/expected.json"
"$PYTHON" /mnt/kit/system/verify.py late "$scratch" <"$scratch/expected.json"
[ -s "$scratch/late" ] || exit 0

sed 's/^\([^ ]*\) /Not locked: \1 needs /' "$scratch/late"
cat "$scratch/late" >>/usr/share/slipway/unlocked

# If uv finds no solution, the check below says which package needs what.
uv_install --compile-bytecode -r "$scratch/wanted.txt" --excludes "$scratch/excluded.txt" \
  --overrides "$scratch/overrides.txt" "$@" || true
"$PYTHON" /mnt/kit/system/verify.py check <"$scratch/expected.json"
