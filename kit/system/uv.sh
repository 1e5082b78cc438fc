# shellcheck shell=sh
# The call of uv, for the scripts that install Python packages. They source this file in place of common.sh.

# shellcheck source=kit/system/common.sh
. /mnt/kit/system/common.sh

# uv_install ARGUMENT...: runs `uv pip install` for the stack's Python.
# With --compile-bytecode, finish_install.py compiles the bytecode in place of uv.
uv_install() {
  use_site_indexes
  install_marker=$(mktemp)
  uv_status=0
  UV_CACHE_DIR=/mnt/uv UV_LINK_MODE=copy UV_PYTHON_DOWNLOADS=never /mnt/installers/bin/uv --no-config \
    pip install --python "$PYTHON" --break-system-packages "$@" --no-compile-bytecode &&
    "$PYTHON" /mnt/kit/system/finish_install.py "$install_marker" "$@" || uv_status=$?
  rm "$install_marker"
  return "$uv_status"
}
