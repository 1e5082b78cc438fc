# shellcheck shell=sh
# repository.sh NAME apt|dnf ADDRESS KEY_FILE PRIORITY
# Adds a package repository. Does nothing if the base has the other package manager.
#
# With an empty KEY_FILE, the repository is trusted without a signature. PRIORITY may be empty too.
# An ADDRESS for apt is "URL SUITE COMPONENT...". In place of the URL, the word "distribution" stands for the
# URL of the base's own packages, which the base's own keys verify.

# shellcheck source=kit/system/common.sh
. /mnt/kit/system/common.sh

name=$1
repository_family=$2
address=$3
key_file=$4
priority=$5

# apt_urls [APT_OPTION...]: prints the URL of each repository that apt would update.
apt_urls() {
  apt_get "$@" --print-uris update | sed -nE "s#^'([^']*)/InRelease'.*#\1#p" | sed 's#/dists/.*##'
}

# Prints the first URL in the source lists that Debian and Ubuntu install.
distribution_url() {
  for list in /etc/apt/sources.list.d/debian.sources /etc/apt/sources.list.d/ubuntu.sources \
    /etc/apt/sources.list; do
    if [ -e "$list" ]; then
      apt_urls -o Dir::Etc::SourceParts=/dev/null -o "Dir::Etc::SourceList=$list"
    fi
  done | sed -n 1p
}

# Prints "o=ORIGIN,l=LABEL,n=CODENAME" from the new repository's Release file, without the missing fields.
release_fields() {
  # shellcheck disable=SC2016 # apt expands these placeholders
  apt_get -o Dir::Etc::SourceParts=/dev/null -o "Dir::Etc::SourceList=/etc/apt/sources.list.d/$name.list" \
    indextargets --format 'o=$(ORIGIN),l=$(LABEL),n=$(CODENAME)' 'Created-By: Packages' |
    sed -n 1p | tr , '\n' | grep '^.=[^$]' | paste -sd, -
}

# A pin by host name would also apply to the other suites and repositories on that host.
# If the host serves several, the pin uses the fields of the Release file, which tell them apart.
write_apt_pin() {
  host=${address#*//}
  host=${host%%[/: ]*}
  pin="origin \"$host\""
  if [ "$(apt_urls | grep -cF "//$host")" -gt 1 ]; then
    apt_get update
    fields=$(release_fields)
    if [ -n "$fields" ]; then
      pin="release $fields"
    fi
  fi
  printf 'Package: *\nPin: %s\nPin-Priority: %s\n' "$pin" "$priority" >"/etc/apt/preferences.d/$name"
}

add_apt_repository() {
  options='[trusted=yes] '
  if [ "${address%% *}" = distribution ]; then
    url=$(distribution_url)
    [ -n "$url" ] ||
      die "the base names no repository of its distribution" "write the repository's URL and key"
    address="$url ${address#* }"
    options=
    # snapshot.sh has chosen such a URL, whose indexes have expired.
    case $url in
      */archive/debian/*T*Z) options='[check-valid-until=no] ' ;;
    esac
  fi

  if [ -n "$key_file" ]; then
    # apt tells an ASCII-armoured key from a binary key by the file's extension.
    if grep -q 'BEGIN PGP' "$key_file"; then
      keyring=/etc/apt/keyrings/$name.asc
    else
      keyring=/etc/apt/keyrings/$name.gpg
    fi
    install -D -m 644 "$key_file" "$keyring"
    options="[signed-by=$keyring] "
  fi

  printf 'deb %s%s\n' "$options" "$address" >"/etc/apt/sources.list.d/$name.list"
  if [ -n "$priority" ]; then
    write_apt_pin
  fi
}

add_dnf_repository() {
  if [ -n "$key_file" ]; then
    install -D -m 644 "$key_file" "/etc/pki/rpm-gpg/$name"
  fi
  mkdir -p /etc/yum.repos.d
  {
    printf '[%s]\nname=%s\nbaseurl=%s\nenabled=1\n' "$name" "$name" "$address"
    if [ -n "$key_file" ]; then
      printf 'gpgcheck=1\ngpgkey=file:///etc/pki/rpm-gpg/%s\n' "$name"
    else
      echo gpgcheck=0
    fi
    if [ -n "$priority" ]; then
      echo "priority=$priority"
    fi
  } >"/etc/yum.repos.d/$name.repo"
}

[ "$repository_family" = "$FAMILY" ] || exit 0
if [ -n "$key_file" ] && [ ! -s "$key_file" ]; then
  die "there is no key at $key_file" "check the repository's key"
fi
case $address in
  https:*) install_packages ca-certificates ;;
esac
if [ "$FAMILY" = apt ]; then
  add_apt_repository
else
  add_dnf_repository
fi
