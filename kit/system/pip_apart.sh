# shellcheck shell=sh
# pip_apart.sh PROTECTED NAMES [UV_ARGUMENT...] < REQUIREMENTS
# Installs locked packages as pip.sh does, and then moves their files into /result, for other stages to copy.
#
# NAMES has the names of the packages, with spaces between.

# shellcheck source=kit/system/common.sh
. /mnt/kit/system/common.sh

protected_frameworks=$1
names=$2
shift 2

# The step's result is the cached copy of the packages, so uv keeps no cache.
# uv then unpacks the wheels in /tmp, from where a hard link installs a file without copying it.
sh /mnt/kit/system/pip.sh "$protected_frameworks" --no-cache --link-mode hardlink --reinstall "$@"
# shellcheck disable=SC2086 # each word is one name
"$PYTHON" /mnt/kit/system/move_packages.py /result $names
