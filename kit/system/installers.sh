# shellcheck shell=sh
# installers.sh DIRECTORY < REQUIREMENTS
# Installs the tools that later steps mount, such as uv and sccache, into DIRECTORY.
# Also links /opt/installer-python to the Python that did the installing.

# shellcheck source=kit/system/common.sh
. /mnt/kit/system/common.sh

directory=$1
requirements=$(mktemp)
cat >"$requirements"

# find_python_with_pip MAJOR MINOR: sets `python` to an interpreter that has pip, of at least that version.
find_python_with_pip() {
  for python in python3 python3.13 python3.12 python3.11 python3.10 /usr/bin/python3; do
    if "$python" -c "import pip, sys; assert sys.version_info >= ($1, $2)" 2>/dev/null; then
      return 0
    fi
  done
  return 1
}

# Any pip can install the tools. Python 3.10 is preferred, because rattler (the conda installer) needs it.
if ! find_python_with_pip 3 10; then
  install_packages apt:python3-pip dnf:python3.12-pip || install_packages python3-pip
fi
find_python_with_pip 3 10 || find_python_with_pip 0 0
ln -sf "$(command -v "$python")" /opt/installer-python

use_site_indexes
PIP_CONSTRAINT=/dev/null PIP_USER=0 PIP_REQUIRE_VIRTUALENV=0 PIP_ROOT_USER_ACTION=ignore \
  "$python" -m pip install --disable-pip-version-check --cache-dir /mnt/packages/pip --no-compile \
  --no-deps --only-binary :all: --python-version 3.12 --target "$directory" -r "$requirements"
