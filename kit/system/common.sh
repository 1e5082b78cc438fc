# shellcheck shell=sh
# The settings and functions that most scripts of the kit source. docs/kit.md describes the kit.
# The scripts in this directory run in the user's base image, so they need little beyond a POSIX shell.
#
# Nearly every step mounts this file, so an edit here compiles every component again.
set -eu

# shellcheck disable=SC2034 # the scripts that source this file use the variable
PYTHON=/opt/python/bin/python3

# A base image may set constraints for uv, which would overrule the lock.
unset UV_CONSTRAINT UV_OVERRIDE
# Bash has already read the file that BASH_ENV names.
# Bash would read the file again for each script, and for each call of a compiler shim.
unset BASH_ENV
# A base image may set another home directory.
export HOME=/root
export PYTHONDONTWRITEBYTECODE=1
export DEBIAN_FRONTEND=noninteractive
# useradd, rpm, compilers and wheel builders record this time in place of the clock's.
# 1 January 1980 is the earliest date that a zip file, and so a wheel, can hold.
export SOURCE_DATE_EPOCH="${SOURCE_DATE_EPOCH:-315532800}"
# The order of Python's sets reaches generated code, and the bytecode of Python 3.10.
export PYTHONHASHSEED="${PYTHONHASHSEED:-0}"

has_program() {
  command -v "$1" >/dev/null
}

# die CAUSE REMEDY: fails the step with a message in Slipway's format.
die() {
  echo "slipway: error: $1" >&2
  echo "  hint: $2" >&2
  exit 1
}

# The family of the base's package manager. "dnf" includes microdnf.
if has_program apt-get; then
  FAMILY=apt
else
  FAMILY=dnf
fi

# is_installed PACKAGE
is_installed() {
  if [ "$FAMILY" = dnf ]; then
    rpm -q --whatprovides "$1" >/dev/null 2>&1
  else
    [ "$(dpkg-query -W -f '${db:Status-Status}' "$1" 2>/dev/null)" = installed ]
  fi
}

# installed_version PACKAGE: prints one version, even if the package is installed for several architectures.
installed_version() {
  if [ "$FAMILY" = dnf ]; then
    rpm -q --qf '%{VERSION}\n' "$1"
  else
    dpkg-query -W -f '${Version}\n' "$1"
  fi | sed -n 1p
}

# Runs apt-get with its package lists and downloads in the cache mount, so that no layer holds them.
apt_get() {
  mkdir -p /mnt/packages/lists/partial /mnt/packages/archives/partial
  apt-get -qy -o Acquire::Retries=3 \
    -o Dir::State::lists=/mnt/packages/lists -o Dir::Cache::archives=/mnt/packages/archives \
    -o Dir::Cache::pkgcache= -o Dir::Cache::srcpkgcache= "$@"
}

# Removes the logs and caches that hold times or inode numbers, and so would differ in each build.
remove_volatile_files() {
  rm -rf /var/log/apt/* /var/log/dpkg.log /var/log/alternatives.log /var/log/fontconfig.log \
    /var/cache/ldconfig/aux-cache /var/cache/man/index.db /var/cache/man/*/index.db \
    /var/log/dnf*.log /var/log/hawkey.log /var/log/rhsm/*.log /var/lib/dnf/repos/*/countme \
    /var/lib/dnf/history.sqlite* /usr/lib/sysimage/libdnf5/transaction_history.sqlite*

  # SQLite fills this file again. Without the file, only root could read rpm's database.
  for rpm_database in /var/lib/rpm/rpmdb.sqlite /usr/lib/sysimage/rpm/rpmdb.sqlite; do
    if [ -s "$rpm_database-shm" ]; then
      : >"$rpm_database-shm"
    fi
  done
}

# without_traces COMMAND...: runs a command that installs system packages, and removes the traces of that run.
# The packages of systemd and D-Bus draw a random machine id. An empty id is drawn when a machine starts.
without_traces() {
  had_machine_id=
  if [ -s /etc/machine-id ] || [ -s /var/lib/dbus/machine-id ]; then
    had_machine_id=yes
  fi
  "$@" || return

  if [ -z "$had_machine_id" ]; then
    [ ! -s /etc/machine-id ] || : >/etc/machine-id
    [ -L /var/lib/dbus/machine-id ] || rm -f /var/lib/dbus/machine-id
  fi
  remove_volatile_files
}

# package_manager_install ARGUMENT...: runs the install command of apt, dnf or microdnf.
package_manager_install() {
  if [ "$FAMILY" = apt ]; then
    if [ -z "${apt_lists_updated:-}" ]; then
      apt_get update
    fi
    apt_lists_updated=yes
    without_traces apt_get install --no-install-recommends --allow-downgrades "$@"
  else
    dnf_program=$(command -v dnf || command -v microdnf) ||
      die "the base has no apt, dnf or microdnf to install $*" "choose a base with one of those programs"
    without_traces "$dnf_program" install -y --setopt=install_weak_deps=0 \
      --setopt=cachedir=/mnt/packages/dnf "$@"
  fi
}

# install_packages [--upgrade] PACKAGE...
# A PACKAGE is NAME, apt:NAME or dnf:NAME. Names for the other package manager are skipped.
# An installed package keeps its version, unless --upgrade is given.
install_packages() {
  upgrade=
  if [ "${1:-}" = --upgrade ]; then
    upgrade=yes
    shift
  fi

  # A POSIX shell has no arrays, so the loop filters "$@" in place.
  # Each turn drops the first argument, and appends the package if it must be installed.
  for package in "$@"; do
    shift
    package=${package#"$FAMILY":}
    case $package in
      apt:* | dnf:*) continue ;;
    esac
    if [ -n "$upgrade" ] || ! is_installed "$package"; then
      set -- "$@" "$package"
    fi
  done
  [ $# -gt 0 ] || return 0

  # Without --best, dnf keeps the installed version.
  if [ -n "$upgrade" ] && [ "$FAMILY" = dnf ]; then
    set -- --best "$@"
  fi
  package_manager_install "$@"
}

# Points pip and uv at the indexes that the lock was made against.
# Some bases configure other indexes, which lack the locked files. Slipway then writes the site's indexes to
# a file: the default index on the first line, and the extra indexes on the second.
# Another builder writes no such file. The base's settings then stay, as the only way to name a mirror.
use_site_indexes() {
  [ -e /dev/.slipway/python-indexes ] || return 0
  unset PIP_INDEX_URL PIP_EXTRA_INDEX_URL PIP_FIND_LINKS PIP_NO_INDEX
  unset UV_CONFIG_FILE UV_DEFAULT_INDEX UV_EXCLUDE_NEWER UV_EXTRA_INDEX_URL UV_FIND_LINKS
  unset UV_INDEX UV_INDEX_STRATEGY UV_INDEX_URL UV_TORCH_BACKEND
  export PIP_CONFIG_FILE=/dev/null

  { read -r default_index && read -r extra_indexes; } </dev/.slipway/python-indexes
  if [ -n "$default_index" ]; then
    export PIP_INDEX_URL="$default_index" UV_INDEX_URL="$default_index"
  fi
  if [ -n "$extra_indexes" ]; then
    export PIP_EXTRA_INDEX_URL="$extra_indexes" UV_EXTRA_INDEX_URL="$extra_indexes"
  fi
}
