# shellcheck shell=bash
# Mends the Cargo.lock of a release. build.sh and probe.sh source this file.

# external_crates CARGO_LOCK: prints the name, version and source of each crate from outside the workspace.
# Only those crates have a `source` line.
external_crates() {
  grep -B2 '^source' "$1"
}

# Updates the versions of the workspace's own crates in Cargo.lock.
# A release's Cargo.lock often still has the previous version of those crates, which --locked refuses.
# If any other crate would change too, the file is restored, and Cargo later reports what is wrong.
refresh_cargo_lock() {
  local lock original=/tmp/Cargo.lock
  lock=$(dirname "$(cargo locate-project --workspace --message-format plain)")/Cargo.lock
  [[ -e $lock ]] || return 0

  cp -p "$lock" "$original"
  cargo update --workspace --quiet
  # An unchanged file is restored too, so that it keeps its modification time.
  if cmp -s "$lock" "$original" || ! cmp -s <(external_crates "$lock") <(external_crates "$original"); then
    cp -p "$original" "$lock"
  fi
}
