# shellcheck shell=bash
# Sets up the compiler caches. build.sh sources this file.
#
# Slipway's engine caches the compiles of a step by itself, and then needs no cache program.
# Under another builder, or with that cache turned off, shim.sh sends each compile to a cache program.
#
# With those programs, host code goes through ccache, and device code (CUDA and HIP) goes through sccache.
# A file of device code is preprocessed once for the host and once for each GPU, and the object depends on all
# of those texts. ccache hashes only one text. After an edit under `#if __CUDA_ARCH__ >= 900`, ccache would
# return the old object.
SCCACHE=/mnt/installers/bin/sccache

# `build --resume` may continue a compile that an older Slipway started, with device code sent through ccache.
# Such a compile has left its build script, but not the marker file.
refuse_stale_objects() {
  if [[ -n $VENDOR && -e /tmp/recipe.sh && ! -e /tmp/device-code-is-sound ]]; then
    die "an older Slipway began this compile of $COMPONENT, and its objects may hold stale GPU code" \
      "build without --resume"
  fi
  touch /tmp/device-code-is-sound
}

# Many projects look for ccache or sccache, and put that program before the compiler. The cache would then
# hash the arguments that go into the shim, which lack the stack's GPUs. It would also keep a second copy of
# every object.
# So the projects find a stand-in. The stand-in runs a compiler command directly, and passes a command that
# starts with an option, such as --version, to the real program.
hide_cache_programs() {
  local name real_program
  for name in ccache sccache; do
    real_program=$(command -v "$name") || continue
    # A resumed compile finds the stand-in that the earlier attempt wrote.
    [[ $real_program != "$SHIMS"/* ]] || continue
    # shellcheck disable=SC2016 # the stand-in expands these variables
    printf '#!/bin/bash\n[[ ${1:--} == -* ]] || exec "$@"\nexec %q "$@"\n' "$real_program" >"$SHIMS/$name"
    chmod +x "$SHIMS/$name"
  done
  # This covers a project that calls ccache by its full path. The shim unsets the variable for host code.
  export CCACHE_DISABLE=1
}

# Exports the NAME=VALUE lines of the secret `sccache`, which holds the credentials of a remote cache.
load_sccache_secret() {
  if [[ -e /run/secrets/sccache ]]; then
    # shellcheck disable=SC1091 # the file exists only in the step
    set -a && . /run/secrets/sccache && set +a
  fi
  return 0
}

# Succeeds if the site settings, the secret or --build-env give sccache a remote storage.
sccache_has_remote_storage() {
  local storage_variables='^SCCACHE_(BUCKET|GCS_BUCKET|REDIS|MEMCACHED|WEBDAV|AZURE|GHA)'
  [[ -n ${SLIPWAY_REMOTE_CACHE:-} ]] || grep -qE "$storage_variables" <<<"$(compgen -e)"
}

# Sets CACHE_KIND to "engine" for Slipway's compile cache, or to "programs" for ccache and sccache.
choose_cache_kind() {
  load_sccache_secret
  CACHE_KIND=programs
  if [[ -n ${SLIPWAY_COMPILE_CACHE:-} ]] && ! sccache_has_remote_storage; then
    CACHE_KIND=engine
  fi
}

# Both kinds of cache get these settings, so that a project runs the same commands with either kind.
export_cache_settings() {
  # Each size limit applies to one component, since each component has its own cache mount.
  export CCACHE_DIR=/mnt/cache/host-ccache CCACHE_MAXSIZE=25G
  # The times of compilers and headers differ from build to build, so only their contents count.
  export CCACHE_COMPILERCHECK=content CCACHE_NOHASHDIR=1
  export CCACHE_SLOPPINESS=include_file_ctime,include_file_mtime,locale

  export SCCACHE_DIR=/mnt/cache/sccache SCCACHE_CACHE_SIZE=25G
  export SCCACHE_IDLE_TIMEOUT=0 SCCACHE_SERVER_UDS=/tmp/sccache.socket
  # In direct mode, sccache reads the names of headers from the preprocessor's output.
  # The flag --offload-compress hides those names.
  export SCCACHE_DIRECT=false
  # sccache does not know the flags with which torch makes nvcc write dependency files.
  export TORCH_EXTENSION_SKIP_NVCC_GEN_DEPENDENCIES=1

  export CARGO_HOME=/mnt/cache/cargo
}

# Exports the programs that shim.sh and Cargo run compilers through.
# Host code uses sccache too if the site settings name a remote cache, or if the distribution has no ccache.
choose_cache_programs() {
  local ccache_program
  export SLIPWAY_HOST_CACHE=$SCCACHE SLIPWAY_DEVICE_CACHE=$SCCACHE RUSTC_WRAPPER=$SCCACHE
  [[ -z ${SLIPWAY_REMOTE_CACHE:-} ]] || return 0
  if ccache_program=$(PATH=${PATH#"$SHIMS":} command -v ccache); then
    SLIPWAY_HOST_CACHE=$ccache_program
    "$ccache_program" --zero-stats >/dev/null
  fi
}

# Without a running server, each of the first parallel compiles would start a server.
start_sccache_server() {
  # A resumed compile finds the socket of a server that is gone.
  rm -f "$SCCACHE_SERVER_UDS"
  if [[ -n $VENDOR || $SLIPWAY_HOST_CACHE == "$SCCACHE" ]]; then
    SLIPWAY_IN_SHIM=1 "$SCCACHE" --start-server >/dev/null
  fi
}

set_up_compiler_caches() {
  # Slipway 0.1.0 cached device code in this directory.
  rm -rf /mnt/cache/ccache
  export_cache_settings
  if [[ $CACHE_KIND == engine ]]; then
    lead_rustc_to_real_linker
  else
    choose_cache_programs
    start_sccache_server
  fi
  hide_cache_programs
  printf 'build --disk_cache=/mnt/cache/bazel --repository_cache=/mnt/cache/bazel-repositories --jobs=%s\n' \
    "$JOBS" >/etc/bazel.bazelrc
}

# Prints the hits and misses of each cache program that was in use, and stops sccache's server.
show_cache_statistics() {
  [[ $CACHE_KIND == programs ]] || return 0
  if [[ $SLIPWAY_HOST_CACHE != "$SCCACHE" ]]; then
    "$SLIPWAY_HOST_CACHE" --show-stats | grep -iE -m2 'hit|miss' | sed 's/^ */ccache: /' || true
  fi
  if [[ -e $SCCACHE_SERVER_UDS ]]; then
    "$SCCACHE" --stop-server | grep -E '^Cache (hits|misses) +[0-9]' | sed 's/^/sccache: /' || true
  fi
}
