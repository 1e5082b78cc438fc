# shellcheck shell=sh
# packages.sh [--upgrade] PACKAGE...
# Installs the system packages that are missing. A package whose name ends in "?" may be unavailable.

# shellcheck source=kit/system/common.sh
. /mnt/kit/system/common.sh

# Move the optional packages from "$@" to a list of their own.
optional_packages=
for argument in "$@"; do
  shift
  case $argument in
    *\?) optional_packages="$optional_packages ${argument%?}" ;;
    *) set -- "$@" "$argument" ;;
  esac
done

install_packages "$@"
for optional_package in $optional_packages; do
  install_packages "$optional_package" || echo "Going on without $optional_package"
done
