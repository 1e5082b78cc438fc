# shellcheck shell=sh
# snapshot.sh ARCHIVE_URL SECURITY_URL
# Points the base's sources of Debian's packages at a snapshot. The suites, components and keys stay.
# A snapshot's indexes have expired, so apt is told to accept expired indexes from these sources.

# shellcheck source=kit/system/common.sh
. /mnt/kit/system/common.sh

archive_url=$1
security_url=$2
paragraphs=/etc/apt/sources.list.d/debian.sources
lines=/etc/apt/sources.list

# This file is for Debian's own repositories, whatever their URLs.
rewrite_paragraphs() {
  awk -v archive="$archive_url" -v security="$security_url" '
    BEGIN { RS = ""; FS = "\n" }
    {
      url = ($0 ~ /(^|\n)Suites:[^\n]*(-security|\/updates)/) ? security : archive
      for (i = 1; i <= NF; i++) {
        if ($i ~ /^URIs:/) print "URIs: " url "\nCheck-Valid-Until: no"
        else if ($i !~ /^Check-Valid-Until:/) print $i
      }
      print ""
    }'
}

# This file may list other repositories too. A mirror of Debian has the path /debian or /debian-security.
rewrite_lines() {
  start='^(deb|deb-src) +(\[([^]]*)\] +)?[a-z]+://[^/ ]+'
  sed -E -e "s#$start/debian/? #\1 [check-valid-until=no \3] $archive_url #" \
    -e "s#$start/debian-security/? #\1 [check-valid-until=no \3] $security_url #"
}

# rewrite FILE FUNCTION
rewrite() {
  [ -e "$1" ] || return 0
  rewritten=$("$2" <"$1")
  printf '%s\n' "$rewritten" >"$1"
}

grep -qsx 'ID=debian' /etc/os-release ||
  die "the key snapshot is for Debian's packages, and the base is not Debian" \
    "remove the key, or use a Debian base"
rewrite "$paragraphs" rewrite_paragraphs
rewrite "$lines" rewrite_lines
grep -qsF "$archive_url" "$paragraphs" "$lines" ||
  die "the base names no repository of Debian that a snapshot could replace" \
    "use a base that lists Debian's repository in $paragraphs"
