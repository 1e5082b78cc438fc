# shellcheck shell=sh
# pip.sh PROTECTED [UV_ARGUMENT...] < REQUIREMENTS
# Installs Python packages from the indexes.
#
# PROTECTED names, with spaces between, the frameworks whose installed versions must not be replaced.
# A line "# provided: NAME" in the input says that a component provides NAME, so no index is asked for NAME.
# The files in /mnt/requirements, if that is mounted, are installed too.

# shellcheck source=kit/system/uv.sh
. /mnt/kit/system/uv.sh

protected_frameworks=$1
shift
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cat >"$scratch/requirements.txt"

"$PYTHON" /mnt/kit/system/protect_frameworks.py "$scratch/requirements.txt" "$protected_frameworks"

sed -n 's/^# provided: //p' "$scratch/requirements.txt" >"$scratch/provided.txt"
if [ -s "$scratch/provided.txt" ]; then
  set -- "$@" --excludes "$scratch/provided.txt"
fi
for file in /mnt/requirements/*; do
  if [ -e "$file" ]; then
    set -- "$@" -r "$file"
  fi
done
uv_install -r "$scratch/requirements.txt" "$@"
