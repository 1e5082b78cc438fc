# shellcheck shell=bash
# git.sh source URL REF [OPTION...]
#   Checks out one commit at /source. The options are:
#     sparse=DIRECTORY  check out only this directory; may be repeated
#     submodules        check out all submodules
#     submodule=PATH    check out this submodule; may be repeated
#     lfs               download the files that Git LFS holds
#     tag=NAME          give the commit this tag
# git.sh patch URL COMMIT FILE [PATH...]
#   Writes the commit's changes to FILE. With paths, writes only the changes to those paths.
set -euo pipefail

# A patch or a sparse checkout needs few files, so the first attempt is a partial clone.
# A server may accept the filter, and later refuse to send the omitted files. The script then starts over
# without a filter. Each attempt is a new process, because `set -e` has no effect inside a condition.
if [[ -z ${FETCH_FILTER:-} ]]; then
  if FETCH_FILTER=--filter=blob:none bash "$0" "$@"; then
    exit 0
  fi
  [[ $1 == patch || $* == *sparse=* ]] || exit 1 # the attempt did not use the filter
  rm -rf /source
  FETCH_FILTER=--no-filter exec bash "$0" "$@"
fi

mode=$1
url=$2
ref=$3
shift 3

filter_flags=()
sparse_directories=()
submodule_paths=()
wants_submodules=''
wants_lfs=''
tag=''

configure_git() {
  export HOME=/root GIT_TERMINAL_PROMPT=0 GIT_LFS_SKIP_SMUDGE=1
  export GIT_SSH_COMMAND="ssh -o BatchMode=yes -o UserKnownHostsFile=/run/secrets/known_hosts"
  git config --global --add safe.directory '*'
  git config --global advice.detachedHead false
  git config --global core.logAllRefUpdates false
}

# fetch_commit DEPTH: fetches $ref, and sets `commit` to its full hash.
fetch_commit() {
  if git fetch -q --no-tags "${filter_flags[@]}" --depth="$1" origin "$ref" &&
    commit=$(git rev-parse 'FETCH_HEAD^{commit}'); then
    return 0
  fi
  # A server may refuse a shallow fetch, or a commit that is not the tip of a branch.
  # No server expands an abbreviated hash. In these cases, the whole history is fetched.
  git fetch -q --tags "${filter_flags[@]}" origin
  commit=$(git rev-parse --verify --quiet "$ref^{commit}" || git rev-parse --verify "origin/$ref^{commit}")
}

# write_patch FILE [PATH...]
write_patch() {
  local file=$1
  shift
  mkdir -p /patches
  cd "$(mktemp -d)"
  git init -q --template=
  git remote add origin "$url"

  filter_flags=("$FETCH_FILTER")
  fetch_commit 2 # the commit and its parent
  git diff --binary "$commit^" "$commit" -- "$@" >"$file"
  if [[ ! -s $file ]]; then
    echo "slipway: error: the commit $ref changes nothing in $*" >&2
    exit 1
  fi
}

parse_source_options() {
  local option
  for option in "$@"; do
    case $option in
      sparse=*)
        sparse_directories+=("${option#*=}")
        filter_flags=("$FETCH_FILTER")
        ;;
      submodule=*)
        submodule_paths+=("${option#*=}")
        wants_submodules=yes
        ;;
      submodules) wants_submodules=yes ;;
      lfs) wants_lfs=yes ;;
      tag=*) tag=${option#*=} ;;
    esac
  done
}

check_out_submodules() {
  if ((${#submodule_paths[@]} == 0)); then
    # Mode 160000 marks a submodule, and status H marks an entry that the sparse checkout includes.
    mapfile -t submodule_paths < <(git ls-files -t --stage | sed -n 's/^H 160000 [^\t]*\t//p')
  fi
  ((${#submodule_paths[@]} > 0)) || return 0

  # A submodule's server may refuse a shallow fetch too.
  local update=(git submodule update --init --recursive --jobs=8)
  "${update[@]}" --depth=1 -- "${submodule_paths[@]}" || "${update[@]}" -- "${submodule_paths[@]}"
}

download_lfs_files() {
  git lfs install --local --skip-repo
  GIT_LFS_SKIP_SMUDGE=0 git lfs pull --include="$(IFS=, && echo "${sparse_directories[*]}")"
  # The work tree has a copy of each file.
  rm -rf .git/lfs/objects
}

check_out_source() {
  git init -q --template= /source
  cd /source
  git remote add origin "$url"
  if ((${#sparse_directories[@]} > 0)); then
    mkdir -p .git/info
    # A git without this command checks out all files.
    if git sparse-checkout init --cone; then
      git sparse-checkout set -- "${sparse_directories[@]}"
    fi
  fi

  fetch_commit 1
  git checkout -q --detach "$commit"
  # Some projects take their version from `git describe`, which needs the tag.
  if [[ -n $tag ]]; then
    git tag -f "$tag"
  fi
  if [[ -n $wants_submodules && -e .gitmodules ]]; then
    check_out_submodules
  fi
  if [[ -n $wants_lfs ]]; then
    download_lfs_files
  fi
  rm -f .git/FETCH_HEAD
  # With -lineinfo, nvcc records the time of each source file. The time is 2 January 1980.
  find . -name .git -prune -o -type f -exec touch -d @315619200 {} +
  git log -1 --format='%H %s'
}

configure_git
if [[ $mode == patch ]]; then
  write_patch "$@"
else
  parse_source_options "$@"
  check_out_source
fi
