# shellcheck shell=bash
# What the scripts share. They source it from the repository's root.

as_root() {
  if ((EUID == 0)); then "$@"; else sudo "$@"; fi
}

# install_packages LIST...: installs those Debian packages of scripts/packages/LIST.txt that are missing.
install_packages() {
  local list wanted=() missing=()
  for list in "$@"; do mapfile -t -O "${#wanted[@]}" wanted <"scripts/packages/$list.txt"; done
  if ! command -v dpkg-query >/dev/null; then
    echo "This is not Debian, so nothing is installed. Needed: ${wanted[*]}" >&2
    return
  fi
  mapfile -t missing < <(printf '%s\n' "${wanted[@]}" |
    grep -vxFf <(dpkg-query -W -f '${db:Status-Status} ${Package}\n' | sed -n 's/^installed //p'))
  ((${#missing[@]})) || return 0
  echo "Installing ${missing[*]}" >&2
  # A third party's repository that is down must not stop us; the install says if ours is.
  as_root apt-get update -qq || true
  as_root env DEBIAN_FRONTEND=noninteractive apt-get install -qqy --no-install-recommends "${missing[@]}" >/dev/null
  # These packages start services, some on every interface. The tests start their own, on loopback.
  local service
  for service in docker-registry munge slurmctld slurmd; do
    if [[ " ${missing[*]} " == *" $service "* && -d /run/systemd/system ]]; then
      as_root systemctl disable --now "$service"
    fi
  done
}

# Puts the Python tools of scripts/packages/python.txt in .venv.
install_python_tools() {
  cmp -s scripts/packages/python.txt .venv/installed.txt && return
  /usr/bin/python3 -m venv --clear .venv
  .venv/bin/pip install -q -r scripts/packages/python.txt
  cp scripts/packages/python.txt .venv/installed.txt
}

# phase TITLE COMMAND...: runs the command, and then prints how long it took.
phase() {
  local start=$SECONDS
  "${@:2}"
  printf 'Phase "%s" took %d s\n' "$1" $((SECONDS - start))
}

# configure BUILD_DIR [CMAKE_ARGUMENT...]
configure() {
  cmake -S . -B "$1" -G Ninja --log-level=WARNING "${@:2}" >/dev/null
}

# compile_with_tests BUILD_DIR [TARGET]: compiles the program and the unit tests.
# The directory's name chooses the sanitizers. Sanitized builds are for whole runs, so their units are whole libraries.
compile_with_tests() {
  local options=(-DSLIPWAY_TESTS=ON)
  [[ $1 == build ]] || options+=(-DCMAKE_BUILD_TYPE=Debug -DCMAKE_UNITY_BUILD_BATCH_SIZE=0)
  case $1 in
    # GCC's sanitizers add tables that make every start of the program several times slower than Clang's do.
    build-sanitize) options+=(-DCMAKE_CXX_COMPILER=clang++ "-DSLIPWAY_SANITIZE=address,undefined") ;;
    build-threads) options+=(-DSLIPWAY_SANITIZE=thread) ;;
  esac
  configure "$1" "${options[@]}"
  phase "compile $1" cmake --build "$1" --target "${2:-all}" --parallel "$(nproc)"
}
