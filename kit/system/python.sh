# shellcheck shell=sh
# python.sh VERSION base|distribution|any [VENV_OPTION]
#   Provides that version of Python at /opt/python, from the base image or from the distribution's packages.
#   "any" tries the base, then conda-forge's Python at /mnt/conda/python, then the distribution.
#   conda.sh provides conda-forge's Python only if neither the base nor the distribution has the version.
#   VENV_OPTION is for the virtual environment over a distribution's Python.
# python.sh VERSION headers
#   Installs the C headers of /opt/python, if they are missing.

# shellcheck source=kit/system/common.sh
. /mnt/kit/system/common.sh

version=$1
mode=$2
shift 2
major_minor=$(echo "$version" | cut -d. -f1,2)

# find_python PROGRAM...: sets `python` to the first program that is a final release of the wanted version.
find_python() {
  for python in "$@"; do
    # The added dot lets "3.12.1" match both 3.12 and 3.12.1, but not 3.1.
    case $("$python" -V 2>/dev/null). in
      *[0-9]rc[0-9]* | *[0-9][ab][0-9]*) continue ;;
      "Python $version".*) return 0 ;;
    esac
  done
  return 1
}

find_base_python() {
  find_python python3 python "python$major_minor" "/usr/bin/python$major_minor"
}

install_distribution_python() {
  install_packages "python$major_minor" && find_python "/usr/bin/python$major_minor"
}

# sysconfig_path INTERPRETER NAME
sysconfig_path() {
  "$1" -c "import sysconfig; print(sysconfig.get_path(\"$2\"))"
}

# create_venv [VENV_OPTION]: makes /opt/python a virtual environment over $python.
# The environment has pip, for users who add to the image by hand.
create_venv() {
  if ! "$python" -c 'import ensurepip' 2>/dev/null; then
    install_packages "apt:python$major_minor-venv" "dnf:python$major_minor-pip"
  fi
  "$python" -m venv "$@" /opt/python
}

# The base's programs, such as torchrun, start the base's interpreter. A .pth file puts the stack's packages
# on that interpreter's search path, before the base's packages.
expose_venv_to_base_python() {
  venv_packages=$(sysconfig_path "$PYTHON" purelib)
  base_packages=$(sysconfig_path "$python" purelib)
  mkdir -p "$base_packages"
  # The interpreter of the virtual environment reads the file too. There, the line does nothing.
  cat >"$base_packages/slipway.pth" <<END
import site, sys; d = "$venv_packages"; sys.prefix != sys.base_prefix or d in sys.path or (sys.path.insert(sys.path.index("$base_packages"), d), site.addsitedir(d))
END
}

use_base_python() {
  prefix=$("$python" -c 'import sys; print(sys.prefix)')
  mkdir -p /opt
  # A virtual or conda environment of the base is used directly, so its programs see what the stack adds.
  if [ -e "$prefix/pyvenv.cfg" ] || [ -d "$prefix/conda-meta" ]; then
    ln -s "$prefix" /opt/python
  else
    create_venv --system-site-packages
    expose_venv_to_base_python
  fi
}

if [ "$mode" = headers ]; then
  if [ ! -e "$(sysconfig_path "$PYTHON" include)/Python.h" ]; then
    install_packages "apt:python$major_minor-dev" "dnf:python$major_minor-devel"
  fi
elif [ "$mode" != distribution ] && find_python "$PYTHON"; then
  exit 0
elif [ -e /opt/python ]; then
  die "the base has an /opt/python that is not Python $version" "ask for the version that the base has"
elif [ "$mode" != distribution ] && find_base_python; then
  use_base_python
elif [ "$mode" = any ] && [ -e /mnt/conda/python ]; then
  mkdir -p /opt
  cp -a /mnt/conda/python /opt/python
elif [ "$mode" != base ] && install_distribution_python; then
  create_venv "$@"
else
  die "neither the base nor its distribution gives Python $version as asked" \
    "write python = { version = \"$version\", from = \"conda-forge\" }"
fi
