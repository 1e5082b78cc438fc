# shellcheck shell=sh
# run_script.sh < SCRIPT
# Runs a user's shell script with bash, or with sh if the image has no bash.
# A failed command stops the script.

# As in common.sh. With this variable, useradd writes no date of the build into /etc/shadow.
export SOURCE_DATE_EPOCH="${SOURCE_DATE_EPOCH:-315532800}"

script=$(cat)
if command -v bash >/dev/null; then
  # A base may name a file in BASH_ENV that fails under these options.
  # So the options are set by a command, which runs after bash has read that file.
  exec bash -c "set -euo pipefail; $script"
fi
exec sh -euc "$script"
