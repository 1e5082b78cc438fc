# shellcheck shell=sh
# uninstall.sh NAME...
# Removes those of the Python packages that /opt/python has, as a base image's own environment may.
# A later step copies the locked versions in, and no file of another version must stay.

# shellcheck source=kit/system/common.sh
. /mnt/kit/system/common.sh

/mnt/installers/bin/uv --no-config --no-cache --quiet pip uninstall --python "$PYTHON" --break-system-packages "$@"
