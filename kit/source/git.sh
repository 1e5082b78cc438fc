# shellcheck shell=bash
# git.sh source URL REF [OPTION...]: fetches one commit to /source. Options are sparse=FOLDER, submodules,
# submodule=PATH, lfs and tag=NAME.
# git.sh patch URL COMMIT FILE [PATH...]: writes what the commit changes.
set -euo pipefail
# A server may leave files out when asked to, and then refuse to send them alone.
if [[ -z ${FILTER:-} ]]; then
  FILTER=--filter=blob:none bash "$0" "$@" && exit
  [[ $1 == patch || $* == *sparse=* ]] || exit 1
  rm -rf /source && FILTER=--no-filter exec bash "$0" "$@"
fi
verb=$1 url=$2 ref=$3 sparse=() submodules=() filter=() with_submodules='' lfs='' tag=''
shift 3
export HOME=/root GIT_TERMINAL_PROMPT=0 GIT_LFS_SKIP_SMUDGE=1
export GIT_SSH_COMMAND="ssh -o BatchMode=yes -o UserKnownHostsFile=/run/secrets/known_hosts"
git config --global --add safe.directory '*'
git config --global advice.detachedHead false
git config --global core.logAllRefUpdates false

# A server may refuse a shallow history, or a commit that no branch ends at; and none completes a short one.
fetch() {
  git fetch -q --no-tags "${filter[@]}" --depth="$2" origin "$1" && commit=$(git rev-parse 'FETCH_HEAD^{commit}') && return
  git fetch -q --tags "${filter[@]}" origin
  commit=$(git rev-parse --verify --quiet "$1^{commit}" || git rev-parse --verify "origin/$1^{commit}")
}

if [[ $verb == patch ]]; then
  mkdir -p /patches && cd "$(mktemp -d)"
  git init -q --template= && git remote add origin "$url"
  filter=("$FILTER")
  fetch "$ref" 2
  git diff --binary "$commit^" "$commit" -- "${@:2}" >"$1"
  [[ -s $1 ]] || { echo "slipway: error: the commit $ref changes nothing in ${*:2}" >&2 && exit 1; }
  exit
fi

for option; do
  case $option in
    sparse=*) sparse+=("${option#*=}") filter=("$FILTER") ;;
    submodule=*) submodules+=("${option#*=}") with_submodules=yes ;;
    submodules) with_submodules=yes ;;
    lfs) lfs=yes ;;
    tag=*) tag=${option#*=} ;;
  esac
done
git init -q --template= /source && cd /source
git remote add origin "$url"
((${#sparse[@]} == 0)) || { mkdir -p .git/info && git sparse-checkout init --cone && git sparse-checkout set -- "${sparse[@]}"; }
fetch "$ref" 1
git checkout -q --detach "$commit"
[[ -z $tag ]] || git tag -f "$tag" # for versions that come from git describe
if [[ -n $with_submodules && -e .gitmodules ]]; then
  if ((${#submodules[@]} == 0)); then
    mapfile -t submodules < <(git ls-files -t --stage | sed -n 's/^H 160000 [^\t]*\t//p')
  fi
  update=(git submodule update --init --recursive --jobs=8)
  ((${#submodules[@]} == 0)) || "${update[@]}" --depth=1 -- "${submodules[@]}" || "${update[@]}" -- "${submodules[@]}"
fi
if [[ -n $lfs ]]; then
  git lfs install --local --skip-repo
  GIT_LFS_SKIP_SMUDGE=0 git lfs pull --include="$(IFS=, && echo "${sparse[*]}")"
  rm -rf .git/lfs/objects
fi
rm -f .git/FETCH_HEAD
git log -1 --format='%H %s'
