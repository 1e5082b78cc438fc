# shellcheck shell=sh
# repository.sh NAME apt|dnf ADDRESS KEY PRIORITY: adds a repository if the base is of its kind. No key means trusted.
# shellcheck source=kit/system/common.sh
. /mnt/system/common.sh
name=$1 address=$3 key=$4 priority=$5
[ "$2" = "$FAMILY" ] || exit 0
[ -z "$key" ] || [ -s "$key" ] || die "there is no key at $key" "check the repository's key"
case $address in https:*) install_packages ca-certificates ;; esac
if [ "$FAMILY" = apt ]; then
  option=trusted=yes
  if [ -n "$key" ]; then
    if grep -q 'BEGIN PGP' "$key"; then kept=/etc/apt/keyrings/$name.asc; else kept=/etc/apt/keyrings/$name.gpg; fi
    install -D -m 644 "$key" "$kept"
    option=signed-by=$kept
  fi
  printf 'deb [%s] %s\n' "$option" "$address" >"/etc/apt/sources.list.d/$name.list"
  host=${address#*//}
  [ -z "$priority" ] ||
    printf 'Package: *\nPin: origin "%s"\nPin-Priority: %s\n' "${host%%[/: ]*}" "$priority" >"/etc/apt/preferences.d/$name"
else
  [ -z "$key" ] || install -D -m 644 "$key" "/etc/pki/rpm-gpg/$name"
  mkdir -p /etc/yum.repos.d
  {
    printf '[%s]\nname=%s\nbaseurl=%s\nenabled=1\n' "$name" "$name" "$address"
    if [ -n "$key" ]; then printf 'gpgcheck=1\ngpgkey=file:///etc/pki/rpm-gpg/%s\n' "$name"; else echo gpgcheck=0; fi
    [ -z "$priority" ] || echo "priority=$priority"
  } >"/etc/yum.repos.d/$name.repo"
fi
