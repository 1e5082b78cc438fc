# shellcheck shell=sh
# conda.sh PREFIX [PYTHON_VERSION] < SPECIFICATIONS
# Installs packages from conda-forge at PREFIX, and then moves that directory into /result.
# With PYTHON_VERSION, /result stays empty if the base or its distribution has that version of Python.
set -eu

prefix=$1
if [ $# -eq 2 ] && sh /mnt/kit/system/python.sh "$2" any </dev/null >/dev/null 2>&1; then
  # The call was only a trial. A later stage sets up that Python again.
  rm -rf /opt/python
else
  RATTLER_CACHE_DIR=/mnt/packages/rattler PYTHONPATH=/opt/rattler \
    /opt/installer-python /mnt/kit/conda/conda.py install "$prefix"
fi

# conda-forge's Python comes without pip, which users need to add to the image.
if [ "$prefix" = /opt/python ] && [ -e "$prefix" ]; then
  "$prefix/bin/python3" -I -m ensurepip --default-pip
fi

mkdir -p /result
if [ -e "$prefix" ]; then
  mv "$prefix" /result/
fi
