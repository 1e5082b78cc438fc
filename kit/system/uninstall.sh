# shellcheck shell=sh
# uninstall.sh NAME...
# Removes those of the Python packages that /opt/python has, as a base image's own environment may.
# A later step copies the locked versions in, and no file of another version must stay.

# shellcheck source=kit/system/common.sh
. /mnt/kit/system/common.sh

# uv would read the file that a base image names, despite --no-config.
unset UV_CONFIG_FILE

uninstall() {
  /mnt/installers/bin/uv --no-config --no-cache --quiet pip uninstall --python "$PYTHON" --break-system-packages "$@"
}

# Without this step, the image would list both versions of the package.
forget() {
  echo "slipway: warning: the base's files of $1 stay below the new files" >&2
  "$PYTHON" /mnt/kit/system/forget_package.py "$1"
}

# uv stops at a package that has no list of its files, as some of conda's packages have none.
# An install by uv would write over such a package too.
if ! uninstall "$@" 2>/dev/null; then
  for name in "$@"; do
    uninstall "$name" || forget "$name"
  done
fi
