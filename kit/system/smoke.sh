# shellcheck shell=sh
# smoke.sh COMPONENT built|prebuilt [DISTRIBUTION...]
# The smoke test that every component gets: its programs and libraries load, and its Python modules import.
# Runs as the image's user, with no GPU. The results of a built component are mounted at /mnt/out.
set -eu

component=$1
kind=$2
shift 2
cd /tmp

# These stubs stand in for NVIDIA's driver.
if [ -d /mnt/out/stubs ]; then
  export LD_LIBRARY_PATH="${LD_LIBRARY_PATH:+$LD_LIBRARY_PATH:}/mnt/out/stubs"
fi

# Prints the component's programs and public libraries. A plug-in in another directory may need its host program.
list_binaries() {
  [ -d /mnt/out/files ] || return 0
  for prefix in /usr /usr/local /opt/* /opt/*/*; do
    for file in "/mnt/out/files$prefix"/bin/* "/mnt/out/files$prefix"/lib*/lib*.so* \
      "/mnt/out/files$prefix"/lib/*-linux-gnu/lib*.so*; do
      if [ -f "$file" ] && [ ! -L "$file" ] && [ -e "${file#/mnt/out/files}" ]; then
        echo "${file#/mnt/out/files}"
      fi
    done
  done
}

# Prints what the loader misses for each file. ldd -d resolves what a start resolves, and runs none of the code.
# The driver comes from the host, and Python's symbols come from the interpreter that loads a library.
list_load_faults() {
  list_binaries | while read -r file; do
    ldd -d "$file" 2>&1 | grep -E 'not found|undefined symbol' | grep -vE 'libcuda[.]so|libnvidia-|symbol: _?Py' |
      while read -r fault; do
        echo "$file: $fault"
      done
  done
}

status=0
faults=$(list_load_faults)
if [ -n "$faults" ]; then
  echo "$faults" | sed "s/^/slipway: error: a file of $component does not load: /" >&2
  status=1
fi

if [ -x /opt/python/bin/python3 ]; then
  /opt/python/bin/python3 /mnt/kit/system/import_modules.py "$component" "$kind" "$@" || status=1
fi
if [ "$status" != 0 ]; then
  echo "  hint: list what is missing under the component's key run; to skip this test, write smoke = \"\"" >&2
fi
exit "$status"
