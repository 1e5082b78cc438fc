# shellcheck shell=sh
# step.sh < SCRIPT: runs it so that any failure stops it.
script=$(cat)
if command -v bash >/dev/null; then exec bash -euo pipefail -c "$script"; fi
exec sh -euc "$script"
