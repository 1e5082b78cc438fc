# shellcheck shell=sh
# What the scripts share. Those of this folder run in the image, so they ask for little beyond a POSIX shell.
set -eu
FACTS=/usr/share/slipway
PYTHON=/opt/python/bin/python3
# A base may have another home, or constraints of its own, which would overrule the lock.
unset UV_CONSTRAINT UV_OVERRIDE
export HOME=/root FACTS PYTHONDONTWRITEBYTECODE=1 DEBIAN_FRONTEND=noninteractive

has() { command -v "$1" >/dev/null; }
die() {
  echo "slipway: error: $1" >&2
  echo "  hint: $2" >&2
  exit 1
}
if has apt-get; then FAMILY=apt; else FAMILY=dnf; fi

is_installed() {
  if [ "$FAMILY" = dnf ]; then rpm -q --whatprovides "$1" >/dev/null 2>&1; return; fi
  [ "$(dpkg-query -W -f '${db:Status-Status}' "$1" 2>/dev/null)" = installed ]
}

# Lists and downloads stay in the cache mount.
apt_get() {
  mkdir -p /mnt/packages/lists/partial /mnt/packages/archives/partial
  apt-get -qy -o Acquire::Retries=3 -o Dir::State::lists=/mnt/packages/lists \
    -o Dir::Cache::archives=/mnt/packages/archives -o Dir::Cache::pkgcache= -o Dir::Cache::srcpkgcache= "$@"
}

run_manager() {
  if [ "$FAMILY" = apt ]; then
    [ -n "${updated:-}" ] || apt_get update
    updated=yes
    apt_get install --no-install-recommends --allow-downgrades "$@"
  else
    manager=$(command -v dnf || command -v microdnf) ||
      die "the base has no apt, dnf or microdnf to install $*" "choose a base that has one"
    "$manager" install -y --setopt=install_weak_deps=0 --setopt=cachedir=/mnt/packages/dnf "$@"
  fi
}

# Takes NAME, apt:NAME and dnf:NAME.
install_packages() {
  for package in "$@"; do
    shift
    package=${package#"$FAMILY":}
    case $package in apt:* | dnf:*) ;; *) is_installed "$package" || set -- "$@" "$package" ;; esac
  done
  [ $# -eq 0 ] || run_manager "$@"
}

uv_install() {
  PYC_INVALIDATION_MODE=CHECKED_HASH UV_CACHE_DIR=/mnt/uv UV_PYTHON_DOWNLOADS=never /mnt/installers/bin/uv --no-config \
    pip install --python "$PYTHON" --break-system-packages --link-mode copy "$@"
}
