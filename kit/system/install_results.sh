# shellcheck shell=sh
# install_results.sh COMPONENT add|replace [--keep | UV_ARGUMENT...]
# Installs the system packages, files and wheels that a compile left. They are mounted at /mnt/out.
#
# In the mode "add", a file that exists already is an error. In the mode "replace", the file is overwritten.
# With --keep, the wheels are copied to /opt/wheels and are not installed.

# shellcheck source=kit/system/uv.sh
. /mnt/kit/system/uv.sh

component=$1
mode=$2
shift 2
info_directory=/usr/share/slipway
toolkit_loader_file=/etc/ld.so.conf.d/slipway-cuda.conf

# Prints the system packages that own the libraries which the results link, if they are missing here, or
# older than they were in the compile.
missing_or_older_packages() {
  while read -r package build_version; do
    if ! is_installed "$package"; then
      echo "$package"
    elif ! printf '%s\n' "$build_version" "$(installed_version "$package")" | sort -CV; then
      echo "$package"
    fi
  done </mnt/out/facts/packages
}

# Records "COMPONENT FILE FRAMEWORK==VERSION..." for each wheel, and sets `has_wheels`.
record_wheels() {
  has_wheels=
  for wheel in /mnt/out/wheels/*.whl; do
    [ -e "$wheel" ] || continue
    echo "$component ${wheel##*/} $(cat /mnt/out/facts/against)" >>"$info_directory/wheels"
    has_wheels=yes
  done
}

install_debs() {
  apt_get update &&
    without_traces apt_get install --no-install-recommends --allow-downgrades --reinstall /mnt/out/packages/*.deb
}

install_rpms() {
  if has_program dnf; then
    package_manager_install --allowerasing /mnt/out/packages/*.rpm
  else
    without_traces rpm -U --force /mnt/out/packages/*.rpm
  fi
}

# The first package file decides the format. One command installs all files of that format.
install_package_files() {
  for package_file in /mnt/out/packages/*; do
    case $package_file in
      *.deb) install_debs ;;
      *.rpm) install_rpms ;;
      *) continue ;;
    esac || die "the packages of $component cannot be installed" \
      "if the base pins other versions, yield files with replace = true"
    break
  done
}

# redirect_other_versions SOURCE_DIRECTORY LIBRARY
# Turns the files beside LIBRARY that have its major version into symlinks to LIBRARY, unless they came from
# SOURCE_DIRECTORY too. ldconfig prefers the highest file name, and some programs open a library by its full
# version, so an old file would otherwise stay in use.
redirect_other_versions() {
  version=${2##*.so.}
  for other_version in "${2%.so.*}.so.${version%%.*}".*; do
    if [ -e "$other_version" ] && [ ! -e "$1/${other_version##*/}" ]; then
      ln -sf "${2##*/}" "$other_version"
    fi
  done
}

# merge_directory SOURCE DESTINATION
# Copies the entries of SOURCE, and records each in the build info. A destination that is a symlink to a
# directory, such as /opt/rocm, is followed.
# The body is a subshell, so that each level of the recursion has its own variables.
merge_directory() (
  for from in "$1"/* "$1"/.[!.]* "$1"/..?*; do
    # A pattern that matches nothing stands for itself.
    [ -e "$from" ] || [ -L "$from" ] || continue
    to=$2/${from##*/}
    if [ -d "$from" ] && [ ! -L "$from" ] && [ -d "$to" ]; then
      merge_directory "$from" "$to"
      continue
    fi

    # Every project with GNU info pages installs the index info/dir.
    if [ -e "$to" ] && [ "$mode" = add ] && [ "$to" != /usr/local/share/info/dir ]; then
      die "$component would replace $to" "write replace = true for the component, if that is intended"
    fi
    rm -rf "$to"
    cp -a "$from" "$to"
    printf '%s %s\n' "$component" "$to" >>"$info_directory/files"

    if [ "$mode" = replace ] && [ ! -L "$to" ]; then
      case $to in
        *.so.[0-9]*) redirect_other_versions "$1" "$to" ;;
      esac
    fi
  done
)

update_loader_cache() {
  # Red Hat's loader does not search /usr/local by default, and Debian's does not search /usr/local/lib64.
  if [ "$FAMILY" != apt ] || [ -d /usr/local/lib64 ]; then
    printf '/usr/local/lib\n/usr/local/lib64\n' >/etc/ld.so.conf.d/slipway.conf
  fi
  # AMD's packages add /opt/rocm/lib to the loader's path, but a distribution's packages do not.
  # The prefix 00 puts the directory before the system's directories.
  if [ -d /mnt/out/files/opt/rocm/lib ]; then
    echo /opt/rocm/lib >/etc/ld.so.conf.d/00-slipway-rocm.conf
  fi
  ldconfig
}

# The loader may know copies of a replaced library in other directories. Turns those copies into symlinks to
# the new library, provided that the loader knows the new library too.
redirect_copies_in_other_directories() {
  (cd /mnt/out/files && find . -type f -name '*.so.[0-9]*') | while read -r relative_path; do
    library=$(readlink -f "${relative_path#.}")
    version=${library##*.so.}
    file_name=${library##*/}
    soname=${file_name%.so.*}.so.${version%%.*}
    copies=$(ldconfig -p | sed -n "s|^[[:space:]]*$soname .*=> ||p" | xargs -r readlink -f)
    echo "$copies" | grep -qxF "$library" || continue
    for copy in $copies; do
      if [ "$copy" != "$library" ]; then
        ln -sf "$library" "$copy"
      fi
    done
  done
}

# Makes the loader find the CUDA libraries that the results link.
# A copy that the image has already is preferred, since a process must not load two copies of one library.
install_toolkit_libraries() {
  for library in /mnt/out/libraries/*; do
    [ -e "$library" ] || return 0
    soname=${library##*/}
    ! ldconfig -p | grep -qF "$soname (" || continue

    directory=/usr/local/lib/nvidia
    for in_wheel in /opt/python/lib/python3*/site-packages/nvidia/*/lib/"$soname"; do
      if [ -e "$in_wheel" ]; then
        directory=${in_wheel%/*}
      fi
    done
    [ -e "$directory/$soname" ] || install -D -m 644 -t "$directory" "$library"
    grep -qsxF "$directory" "$toolkit_loader_file" || echo "$directory" >>"$toolkit_loader_file"
  done
  ldconfig
}

# uv records the time of a local wheel in uv_cache.json.
# That time would give the layer a new digest in each build.
remove_uv_timestamps() {
  site_packages=$("$PYTHON" -c 'import sysconfig; print(sysconfig.get_path("purelib"))')
  for cache_file in "$site_packages"/*.dist-info/uv_cache.json; do
    dist_info=${cache_file%/*}
    grep -qs file:///mnt/out/wheels/ "$dist_info/direct_url.json" || continue
    rm "$cache_file"
    sed -i '/\.dist-info\/uv_cache\.json,/d' "$dist_info/RECORD"
  done
}

mkdir -p "$info_directory"
# shellcheck disable=SC2046 # each line is one package name
install_packages --upgrade $(missing_or_older_packages)
record_wheels
install_package_files

merge_directory /mnt/out/files ""
if [ -n "$(ls -A /mnt/out/files)" ] && has_program ldconfig; then
  update_loader_cache
  if [ "$mode" != add ]; then
    redirect_copies_in_other_directories
  fi
fi
install_toolkit_libraries
remove_volatile_files

[ -n "$has_wheels" ] || exit 0
if [ "${1:-}" = --keep ]; then
  install -D -m 644 -t /opt/wheels /mnt/out/wheels/*.whl
else
  uv_install --no-cache --no-index --no-deps --reinstall "$@" /mnt/out/wheels/*.whl
  remove_uv_timestamps
fi
