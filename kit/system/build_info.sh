# shellcheck shell=sh
# build_info.sh < JSON_MEMBERS
# Writes the image's build info, /usr/share/slipway/manifest.json.
# The input has the members that the stack decides, each followed by a comma.
# This script adds the built wheels and the installed packages.

# shellcheck source=kit/system/common.sh
. /mnt/kit/system/common.sh

info_directory=/usr/share/slipway

# Ends every line but the last with a comma.
add_commas() {
  sed '$!s/$/,/'
}

# install_results.sh has recorded each wheel in a line that starts with "COMPONENT FILE".
list_built_wheels() {
  sed 's/^\([^ ]*\) \([^ ]*\).*/  {"component": "\1", "file": "\2"}/' "$info_directory/wheels"
}

list_python_packages() {
  if [ -e "$PYTHON" ]; then
    "$PYTHON" /mnt/kit/system/installed.py
  fi
}

list_system_packages() {
  if has_program dpkg-query; then
    dpkg-query -W -f '${db:Status-Status}  "${binary:Package}": "${Version}"\n' | sed -n 's/^installed//p'
  elif has_program rpm; then
    rpm -qa --qf '  "%{NAME}": "%{VERSION}-%{RELEASE}"\n' | sort -u -k1,1
  fi
}

mkdir -p "$info_directory"
touch "$info_directory/wheels"
{
  echo '{'
  cat
  echo '"wheels": ['
  list_built_wheels | add_commas
  echo '], "python_packages": {'
  list_python_packages | add_commas
  echo '}, "system_packages": {'
  list_system_packages | add_commas
  echo '}}'
} >"$info_directory/manifest.json"

# This is the image's last step, so it also tidies up after the stack's own commands.
remove_volatile_files
