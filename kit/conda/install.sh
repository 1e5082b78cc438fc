# shellcheck shell=sh
# install.sh PREFIX [PYTHON_VERSION] < SPECS: with a version, only if the base and its distribution lack that Python.
set -eu
if [ $# -eq 2 ] && sh /mnt/system/python.sh "$2" any </dev/null >/dev/null 2>&1; then
  rm -rf /opt/python
else
  RATTLER_CACHE_DIR=/mnt/packages/rattler PYTHONPATH=/opt/rattler /opt/installer-python /mnt/conda-kit/conda.py install "$1"
fi
mkdir -p /result
[ ! -e "$1" ] || mv "$1" /result/
