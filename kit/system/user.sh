# shellcheck shell=sh
# user.sh USER[:GROUP] own|root
# Adds the image's user and group, each a name or a number, unless the image has them. A new user gets a home.
# Without GROUP, a new user gets a group of the user's own name with "own", and the group 0 with "root".
set -eu

user=${1%%:*}
group=
case $1 in
  *:*) group=${1#*:} ;;
esac

is_number() {
  [ -z "$(echo "$1" | tr -d 0-9)" ]
}

# look_up FILE NAME_OR_ID: prints the id of a user or a group, or nothing.
look_up() {
  while IFS=: read -r entry_name _ entry_id _; do
    if [ "$2" = "$entry_name" ] || [ "$2" = "$entry_id" ]; then
      echo "$entry_id"
      return 0
    fi
  done <"$1"
}

# choose_name_and_id FILE NAME_OR_ID PREFIX: sets `name` and `id` for a new entry.
choose_name_and_id() {
  if is_number "$2"; then
    name=$3$2 id=$2
    return 0
  fi
  name=$2 id=1000
  while [ -n "$(look_up "$1" "$id")" ]; do
    id=$((id + 1))
  done
}

# add_group NAME_OR_ID
add_group() {
  [ -z "$(look_up /etc/group "$1")" ] || return 0
  choose_name_and_id /etc/group "$1" group
  echo "$name:x:$id:" >>/etc/group
  [ ! -e /etc/gshadow ] || echo "$name:!::" >>/etc/gshadow
}

[ -z "$group" ] || add_group "$group"
[ -z "$(look_up /etc/passwd "$user")" ] || exit 0

# A container runtime gives an unknown numeric user the group 0, and images rely on that group.
if [ -z "$group" ] && { [ "$2" = root ] || is_number "$user"; }; then
  group=0
fi
add_group "${group:=$user}"
group_id=$(look_up /etc/group "$group")

choose_name_and_id /etc/passwd "$user" user
echo "$name:x:$id:$group_id::/home/$name:/bin/sh" >>/etc/passwd
[ ! -e /etc/shadow ] || echo "$name:!:::::::" >>/etc/shadow
mkdir -p "/home/$name"
chown "$id:$group_id" "/home/$name"
