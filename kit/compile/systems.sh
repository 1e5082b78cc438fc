# shellcheck shell=bash
# A function for each common build system. build.sh sources this file, and recipes call the functions.
# Each function builds the current directory, and leaves the results in $OUT.
# Files are installed for the prefix $PREFIX, by default /usr/local.

# build_wheel [DIRECTORY [KEY=VALUE...]]: builds a wheel, or an editable wheel if SLIPWAY_EDITABLE says so.
build_wheel() {
  [[ -x $PYTHON ]] ||
    die "$COMPONENT is a Python project, but the stack has no Python" 'add python = "3.12" to the stack'
  "$PYTHON" /mnt/kit/compile/build_wheel.py "${SLIPWAY_EDITABLE:-wheel}" "$OUT/wheels" "${1:-.}" "${@:2}"
}

# build_cmake [CMAKE_ARGUMENT...]
build_cmake() {
  local options=(-DCMAKE_BUILD_TYPE=Release "-DCMAKE_INSTALL_PREFIX=${PREFIX:-/usr/local}")
  if has_program ninja; then
    options+=(-G Ninja)
  fi
  case $VENDOR in
    cuda) options+=("-DCMAKE_CUDA_ARCHITECTURES=$CUDAARCHS") ;;
    rocm) options+=(-D{CMAKE_HIP_ARCHITECTURES,GPU_TARGETS,AMDGPU_TARGETS}"=$GPU_TARGETS") ;;
  esac

  cmake -S . -B build --no-warn-unused-cli "${options[@]}" "$@"
  cmake --build build --parallel "$JOBS"
  DESTDIR=$OUT/files cmake --install build
}

# build_cargo [CARGO_ARGUMENT...]: installs the programs in $PREFIX/bin.
build_cargo() {
  local install_root=$OUT/files${PREFIX:-/usr/local} locked_flag=()
  if [[ -e Cargo.lock || -e $SOURCE/Cargo.lock ]]; then
    locked_flag=(--locked)
  fi
  refresh_cargo_lock

  if grep -q '^\[package\]' Cargo.toml; then
    cargo install --no-track --root "$install_root" --path . "${locked_flag[@]}" "$@"
  else
    # The project is a workspace, which `cargo install` does not accept.
    cargo build --release --target-dir target "${locked_flag[@]}" "$@"
    find target/release -maxdepth 1 -type f -perm -u+x ! -name '*.so' \
      -exec install -D -t "$install_root/bin" {} +
  fi
}

# build_make [MAKE_ARGUMENT...]
build_make() {
  make "PREFIX=${PREFIX:-/usr/local}" "$@"
  make install "PREFIX=${PREFIX:-/usr/local}" "DESTDIR=$OUT/files" "$@"
}

# build_autotools [CONFIGURE_ARGUMENT...]
build_autotools() {
  if [[ ! -e configure ]]; then
    if [[ -e autogen.sh ]]; then
      NOCONFIGURE=1 bash autogen.sh
    else
      autoreconf --install
    fi
  fi
  bash ./configure "--prefix=${PREFIX:-/usr/local}" "$@"
  make
  make install "DESTDIR=$OUT/files"
}

# build_project [ARGUMENT...]: picks the build system by the files in the current directory.
# src/stack/lock/project.cpp tests the files in the same order, to choose the tools that the build gets.
build_project() {
  if [[ -e setup.py ]] || grep -qsE '^\[?(project|build-system)\b' pyproject.toml; then
    build_wheel . "$@"
  elif [[ -e Cargo.toml ]]; then
    build_cargo "$@"
  elif [[ -e CMakeLists.txt ]]; then
    build_cmake "$@"
  elif [[ -e configure || -e configure.ac ]]; then
    build_autotools "$@"
  elif [[ -e Makefile ]]; then
    build_make "$@"
  else
    die "$COMPONENT has no setup.py, pyproject.toml, Cargo.toml, CMakeLists.txt, configure or Makefile" \
      "name the project's directory with the key folder, or give the build commands with the key build"
  fi
}
