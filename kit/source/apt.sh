# shellcheck shell=bash
# apt.sh NAME=VERSION SHA256 [patches] [archive=NAME]...
# Unpacks a source package of the base's apt repositories at /source.
#
# A Debian source package consists of these files:
#   *.orig.tar.*                 the upstream archive, which must have the given SHA-256
#   *.orig-NAME.tar.*            further upstream archives; archive=NAME unpacks one at /source/NAME
#   *.debian.tar.* or *.diff.gz  the distribution's changes; the option `patches` applies them
# Every file is checked against the repository's signed index.

# shellcheck source=kit/system/common.sh
. /mnt/kit/system/common.sh
set -o pipefail
shopt -s nullglob

request=$1
name=${request%%=*}
requested_version=${request#*=}
pinned_sha256=$2
shift 2

[[ $FAMILY == apt ]] || die "apt_source needs a base with apt" "give the component another source"
scratch=$(mktemp -d)
# apt gets private source lists and indexes, so the base's own stay unchanged.
apt_options=(
  -qq -o Acquire::Retries=3
  -o Dir::Etc::SourceList=/dev/null -o "Dir::Etc::SourceParts=$scratch/sources"
  -o "Dir::State::lists=$scratch/lists" -o Dir::Cache::pkgcache= -o Dir::Cache::srcpkgcache=
  -o APT::Sandbox::User=root
)

# Copies the base's source lists with deb-src in place of deb, and downloads the indexes of source packages.
fetch_source_indexes() {
  local list
  mkdir -p "$scratch/lists/partial" "$scratch/sources"
  # The brackets make the first name a pattern, which nullglob drops if the file is missing.
  for list in /etc/apt/sources.lis[t] /etc/apt/sources.list.d/*.{list,sources}; do
    sed -E '/^deb-src/d; s/^deb\b/deb-src/; s/^Types:.*/Types: deb-src/' "$list" \
      >"$scratch/sources/${list##*/}"
  done
  apt-get "${apt_options[@]}" update
}

# files_in_index REPOSITORY_URL < SOURCES_INDEX
# Prints "VERSION FILE SHA256 URL" for each file of the package.
# An index has a paragraph for each version of a package. A line that starts with a space continues a field.
files_in_index() {
  awk -v name="$name" -v repository="$1" '
    function end_paragraph() {
      if (package == name)
        for (file in sums) print version, file, sums[file], repository directory "/" file
      package = ""
      split("", sums)
    }
    /^$/ { end_paragraph() }
    /^[^ ]/ { field = $1 }
    /^Package:/ { package = $2 }
    /^Version:/ { version = $2 }
    /^Directory:/ { directory = $2 }
    /^ / && field == "Checksums-Sha256:" { sums[$3] = $1 }
    END { end_paragraph() }'
}

# Prints the files of every version of the package, in every repository.
list_package_files() {
  local index repository_url
  # shellcheck disable=SC2016 # apt expands these placeholders
  apt-get "${apt_options[@]}" indextargets --format '$(FILENAME) $(REPO_URI)' 'Created-By: Sources' |
    while read -r index repository_url; do
      /usr/lib/apt/apt-helper cat-file "$index" | files_in_index "$repository_url"
    done
}

# Prints the newest available version that matches the request.
# A full version is EPOCH:UPSTREAM-REVISION. The request may leave out the epoch and the revision.
choose_version() {
  local wanted=${requested_version#*:} available without_epoch newest=''
  while read -r available _; do
    without_epoch=${available#*:}
    [[ $without_epoch == "$wanted" || ${without_epoch%-*} == "$wanted" ]] || continue
    if dpkg --compare-versions "$available" gt "$newest"; then
      newest=$available
    fi
  done <"$scratch/files"
  echo "$newest"
}

# download PATTERN: fetches the chosen version's file with such a name to $scratch/download.
# Sets `file_name` and `file_sha256`. Fails if the version has no such file.
download() {
  local version url
  while read -r version file_name file_sha256 url; do
    # shellcheck disable=SC2053 # $1 is a pattern
    [[ $version == "$chosen_version" && $file_name == $1 && $file_name != *.asc ]] || continue
    rm -f "$scratch/download"
    /usr/lib/apt/apt-helper "${apt_options[@]}" \
      download-file "$url" "$scratch/download" "SHA256:$file_sha256" ||
      die "the repository lists $file_name, but does not serve it" "try another mirror, or another version"
    return 0
  done <"$scratch/files"
  return 1
}

# unpack_further_archive NAME
unpack_further_archive() {
  download "*.orig-$1.tar.*" ||
    die "$name $chosen_version has no archive named $1" "its .dsc file lists the archives as orig-NAME.tar"
  bash /mnt/kit/source/unpack.sh "$scratch/download" "/source/$1"
}

apply_distribution_patches() {
  local patch_name
  if download '*.diff.gz'; then
    gzip -dc "$scratch/download" | patch -d /source -p1 --batch --silent
  elif download '*.debian.tar.*'; then
    rm -rf /source/debian
    tar -xf "$scratch/download" -C /source --no-same-owner
  fi

  [[ -e /source/debian/patches/series ]] || return 0
  # The second test accepts a last line that lacks its newline.
  while read -r patch_name _ || [[ -n $patch_name ]]; do
    [[ -n $patch_name && $patch_name != \#* ]] || continue
    patch -d /source -p1 --batch --silent --forward --remove-empty-files --no-backup-if-mismatch \
      -i "debian/patches/$patch_name" ||
      die "the distribution's patch $patch_name does not apply" \
        "if the patch is for a further archive, name that archive in apt_archives"
  done </source/debian/patches/series
}

fetch_source_indexes
list_package_files >"$scratch/files"
upstream_archives=$(grep -oE '^\S+ \S+\.orig\.tar\.[a-z0-9]+ ' "$scratch/files" |
  cut -d' ' -f2 | sort -u | xargs) ||
  die "the base's repositories have no upstream archive of $name" \
    "apt-cache show PACKAGE names its source package"

chosen_version=$(choose_version)
download '*.orig.tar.*' ||
  die "the base's repositories have $upstream_archives, not $request" \
    "write one of their versions in apt_source: $(cut -d' ' -f1 "$scratch/files" | sort -u | xargs)"
[[ $file_sha256 == "$pinned_sha256" ]] ||
  die "$file_name has the SHA-256 $file_sha256, not ${pinned_sha256:-a pinned one}" \
    "if you trust the file, write that hash as sha256"
echo "Taking $name $chosen_version"
bash /mnt/kit/source/unpack.sh "$scratch/download"

# The patches come last, because they may change the further archives.
for option in "$@"; do
  if [[ $option == archive=* ]]; then
    unpack_further_archive "${option#*=}"
  fi
done
for option in "$@"; do
  if [[ $option == patches ]]; then
    apply_distribution_patches
  fi
done
rm -rf "$scratch"
