# shellcheck shell=sh
# manifest.sh < MEMBERS: writes the manifest, from what the stack says and what is installed.
# shellcheck source=kit/system/common.sh
. /mnt/system/common.sh
commas() { sed '$!s/$/,/'; }
mkdir -p "$FACTS"
touch "$FACTS/wheels"
{
  echo '{'
  cat
  echo '"wheels": ['
  sed 's/^\([^ ]*\) \([^ ]*\).*/  {"component": "\1", "file": "\2"}/' "$FACTS/wheels" | commas
  echo '], "python_packages": {'
  [ ! -e "$PYTHON" ] || "$PYTHON" /mnt/system/verify.py list | commas
  echo '}, "system_packages": {'
  if has dpkg-query; then
    dpkg-query -W -f '${db:Status-Status}  "${binary:Package}": "${Version}"\n' | sed -n 's/^installed//p'
  elif has rpm; then
    rpm -qa --qf '  "%{NAME}": "%{VERSION}-%{RELEASE}"\n' | sort -u -k1,1
  fi | commas
  echo '}}'
} >"$FACTS/manifest.json"
