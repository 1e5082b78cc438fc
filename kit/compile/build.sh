# shellcheck shell=bash
# build.sh COMPONENT SUBDIRECTORY [OPTION...] < BUILD_SCRIPT
# Compiles the project in /opt/src/COMPONENT/SUBDIRECTORY, and leaves the results in /out.
#
# The build script comes from the component's recipe. It is sourced in a subshell, so it sees the variables
# and functions of these files, and has the options as "$@". docs/recipes.md lists the names that a recipe may
# rely on, and docs/kit.md lists the SLIPWAY_* variables that configure this script.

# shellcheck source=kit/compile/environment.sh
. /mnt/kit/compile/environment.sh
# shellcheck source=kit/compile/cargo.sh
. /mnt/kit/compile/cargo.sh
# shellcheck source=kit/compile/caches.sh
. /mnt/kit/compile/caches.sh
# shellcheck source=kit/compile/systems.sh
. /mnt/kit/compile/systems.sh
# shellcheck source=kit/compile/results.sh
. /mnt/kit/compile/results.sh
# shellcheck source=kit/compile/gpu_results.sh
. /mnt/kit/compile/gpu_results.sh
shift 2

# This check looks for the /tmp/recipe.sh of an earlier attempt, so it comes before that file is written.
refuse_stale_objects
cat >/tmp/recipe.sh
exec </dev/null

choose_cache_kind
set_up_build
set_up_compiler_caches

# Run the recipe's build script.
mkdir -p "$OUT"/{wheels,packages,files,facts}
echo "Building $COMPONENT${GPUS:+ for $GPUS} with $JOBS jobs"
prepare_for_shell
# shellcheck source=/dev/null # the file exists only in the step
(. /tmp/recipe.sh)
trap - EXIT
show_cache_statistics

# Check the results, and record what they depend on.
check_expected_files
unpack_wheels
check_gpu_code
cd /
if [[ -n ${SLIPWAY_EDITABLE:-} ]]; then
  move_source_to_results
fi
check_results_exist
list_external_libraries >/tmp/external-libraries
list_linked_packages </tmp/external-libraries >"$OUT/facts/packages"
list_frameworks_built_against >"$OUT/facts/against"
copy_toolkit_libraries </tmp/external-libraries

# Remove the build tree, which the store would otherwise keep as part of this step's snapshot.
rm -rf "$SOURCE" /root/.cache /root/.triton
find /tmp -mindepth 1 -delete
