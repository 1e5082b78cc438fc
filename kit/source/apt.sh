# shellcheck shell=bash
# apt.sh NAME=VERSION SHA256 FILE: downloads the upstream archive of one of the distribution's source packages.
set -euo pipefail
shopt -s nullglob
die() { printf 'slipway: error: %s\n  hint: %s\n' "$1" "$2" >&2 && exit 1; }
command -v apt-get >/dev/null || die "apt_source needs a base with apt" "give the component another source"

work=$(mktemp -d)
mkdir -p "$work/lists/partial" "$work/sources"
for list in /etc/apt/sources.lis[t] /etc/apt/sources.list.d/*.{list,sources}; do
  sed -E '/^deb-src/d; s/^deb\b/deb-src/; s/^Types:.*/Types: deb-src/' "$list" >"$work/sources/${list##*/}"
done
options=(-qq -o Acquire::Retries=3 -o Dir::Etc::SourceList=/dev/null -o "Dir::Etc::SourceParts=$work/sources"
  -o "Dir::State::lists=$work/lists" -o Dir::Cache::pkgcache= -o Dir::Cache::srcpkgcache= -o APT::Sandbox::User=root)
apt-get "${options[@]}" update
files=$(apt-get "${options[@]}" source --only-source --print-uris -- "${1%%=*}" | grep -E '\.orig\.tar\.[a-z0-9]+ ') ||
  die "the base's repositories have no upstream archive of ${1%%=*}" "apt-cache show PACKAGE names its source package"
read -r url file _ <<<"$files"
[[ $file == "${1/=/_}".orig.* ]] || die "the base's repositories have $file, not $1" "write that version in apt_source"
/usr/lib/apt/apt-helper "${options[@]}" download-file "${url//\'/}" "$3"
read -r found _ < <(sha256sum "$3")
[[ $found == "$2" ]] || die "$file has the SHA-256 $found, not ${2:-a pinned one}" "if you trust it, write that as sha256"
rm -rf "$work"
