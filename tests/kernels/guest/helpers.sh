# shellcheck shell=bash
# What the cases share. WHO is `env` for root, and `as_user` for an ordinary user.
set -euo pipefail

fail() {
  echo "FAILED: $*"
  exit 1
}

# A rootless overlay mount needs Linux 5.11.
has_rootless_builds() { [[ $(uname -r) != 5.10.* ]]; }

skip_without_rootless_builds() {
  has_rootless_builds && return
  echo "this kernel has no rootless builds"
  exit 77
}

# expect_host_digest WHO IMAGE: the build gives the image that the host has built.
expect_host_digest() {
  local digest
  digest=$("$1" image_digest "$2")
  [[ $digest == "$(<"/job/digests/$2")" ]] || fail "with $1, the image $2 differs from the host's"
}

# expect_host_digests DIRECTORY: the same for each image, as root and as a user, with new stores in DIRECTORY.
expect_host_digests() {
  local who image
  chmod 777 "$1"
  for who in env as_user; do
    if [[ $who == as_user ]] && ! has_rootless_builds; then continue; fi
    for image in /job/digests/*; do SLIPWAY_STORE=$1/$who expect_host_digest "$who" "${image##*/}"; done
    SLIPWAY_STORE=$1/$who "$who" slipway gc --verify --max-size=0
  done
}

# expect_refusal TEXT COMMAND...: the command ends with status 3, which blames the host, and prints TEXT.
expect_refusal() {
  local status=0 output
  output=$("${@:2}" 2>&1) || status=$?
  echo "$output"
  [[ $status == 3 && $output == *"$1"* ]] || fail "expected status 3 and \"$1\"; the status was $status"
}

# Creates the cgroup $cgroup, and a context with BusyBox, for build_in_cgroup.
make_cgroup() {
  local applet
  mkdir -p context/root/bin
  cp "$(command -v busybox)" context/root/bin/
  for applet in sh dd sleep touch; do ln -s busybox "context/root/bin/$applet"; done
  export SLIPWAY_STORE=$PWD/store
  cgroup=/sys/fs/cgroup/slipway-case-$$
  mkdir "$cgroup"
  trap 'rmdir "$cgroup"' EXIT
}

# build_in_cgroup COMMAND [FLAG...]: builds one RUN, and leaves the output in ./log and the exit status in $status.
build_in_cgroup() {
  printf 'FROM scratch\nCOPY root/ /\nRUN %s\n' "$1" >context/Dockerfile
  status=0
  (echo 0 >"$cgroup/cgroup.procs" && exec slipway build --progress=plain "${@:2}" context) >log 2>&1 || status=$?
  cat log
}

# mount_nfs DIRECTORY: starts the kernel's NFS server, and mounts an empty export of it over loopback.
mount_nfs() {
  modprobe -a nfsd nfsv4
  mkdir -p /work/export /var/lib/nfs/v4recovery
  touch /etc/exports /var/lib/nfs/{etab,rmtab}
  mount -t nfsd nfsd /proc/fs/nfsd
  exportfs -o rw,fsid=0,no_root_squash,no_subtree_check,async 127.0.0.1:/work/export
  rpc.mountd --foreground --no-nfs-version 2 --no-nfs-version 3 &
  nfs_mountd=$! nfs_directory=$1
  trap stop_nfs EXIT
  rpc.nfsd --no-nfs-version 3 2
  # A new server would refuse to open files for 90 seconds.
  echo Y >/proc/fs/nfsd/v4_end_grace
  mount -t nfs4 127.0.0.1:/ "$1"
}

stop_nfs() {
  umount "$nfs_directory" || true
  rpc.nfsd 0
  exportfs -ua
  kill "$nfs_mountd"
}
