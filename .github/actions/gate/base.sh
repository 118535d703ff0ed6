# shellcheck shell=bash
# Finds the commit to compare with, and fetches what the gate needs of it. gate.sh sources this file.

fetch_remedy="keep actions/checkout's credentials, or give it fetch-depth: 0"

fetch() {
  GIT_TERMINAL_PROMPT=0 git fetch --quiet --no-tags --no-recurse-submodules "$@"
}

commit_of() {
  git rev-parse --verify --quiet --end-of-options "$1^{commit}"
}

is_shallow() {
  [[ $(git rev-parse --is-shallow-repository) = true ]]
}

# fetch_history takes all of it. With only a part, git can give a wrong merge base, and can count an old commit
# as part of the change, with its Flowbench-Accept trailer.
fetch_history() {
  is_shallow || return 0
  # The commits at the cut came from origin, which HEAD need not have.
  fetch --unshallow --stdin origin <"$(git rev-parse --git-path shallow)" ||
    fail "the history could not be fetched; $fetch_remedy"
}

# find_commit prints the commit that a name stands for, here or else at origin.
find_commit() {
  local remote_name=${1#origin/}
  commit_of "$1" && return
  commit_of "refs/remotes/origin/$remote_name" && return
  # To git fetch, other text could be an option, or an order to write a ref.
  git check-ref-format "refs/heads/$remote_name" &&
    fetch -- origin "${remote_name#+}" &&
    commit_of FETCH_HEAD
}

# use_commit and use_merge_base set base.
use_commit() {
  base=$(find_commit "$1" || true)
  [[ $base ]] || fail "there is no commit \"$1\" here or at origin; check its spelling, and $fetch_remedy"
}

use_merge_base() {
  use_commit "$1"
  base=$(git merge-base "$base" HEAD || true)
  [[ $base ]] || fail "HEAD shares no history with $1; set the input base"
}

# choose_base sets base. It never leaves the gate to compare a commit with itself, which would pass.
choose_base() {
  local head
  head=$(commit_of HEAD)
  if [[ ${GATE_BASE:-} ]]; then
    use_commit "$GATE_BASE"
  else
    case $GITHUB_EVENT_NAME in
      pull_request) choose_for_pull_request ;;
      # The group is built on the entry before it, and merges that too. So all that the target lacks is judged.
      merge_group) use_merge_base "${EVENT_QUEUE_BASE/#refs\/heads\//origin/}" ;;
      push) choose_for_push "$head" ;;
      *) fail "a $GITHUB_EVENT_NAME event does not say what to compare with; set the input base" ;;
    esac
  fi
  if [[ $base = "$head" ]] && git diff --quiet HEAD --; then
    fail "the base is the commit that is checked out; check out the change, or set the input base to an earlier commit"
  fi
}

choose_for_pull_request() {
  # GitHub merges into the target's tip, which may be newer than the base that the event names.
  if [[ $(commit_of HEAD^2 || true) = "$EVENT_PULL_HEAD" ]]; then
    use_commit HEAD^1
  else
    use_merge_base "$EVENT_PULL_BASE"
  fi
}

choose_for_push() {
  local head=$1
  # After a first push or a forced one, the commit before is not in HEAD's history.
  if git merge-base --is-ancestor "$EVENT_BEFORE" HEAD 2>/dev/null; then
    use_commit "$EVENT_BEFORE"
  elif [[ $GITHUB_REF != "refs/heads/$EVENT_DEFAULT_BRANCH" ]]; then
    use_merge_base "origin/$EVENT_DEFAULT_BRANCH"
    [[ $base != "$head" ]] || stop_unmeasured "this push has no commit that the default branch lacks."
  elif [[ $EVENT_BEFORE = *[!0]* ]]; then
    use_commit "$EVENT_BEFORE"
  else
    stop_unmeasured "this is the first push of the default branch, so there is no earlier version."
  fi
}

# fetch_submodules gives each submodule that is checked out in a folder the commit that it had in another commit.
fetch_submodules() {
  local folder=$1
  local commit=$2
  local entry pinned path
  while IFS= read -r -d '' entry; do
    [[ $entry = "160000 "* ]] || continue
    read -r _ _ pinned _ <<<"$entry"
    path=$folder/${entry#*$'\t'}
    [[ -e $path/.git ]] || continue
    (cd "$path" && fetch_pinned "$pinned") ||
      fail "the base has the submodule $path at $pinned, which could not be fetched; $fetch_remedy"
    fetch_submodules "$path" "$pinned"
  done < <(git -C "$folder" ls-tree -r -z "$commit")
}

fetch_pinned() {
  if commit_of "$1" >/dev/null; then
    return 0
  elif is_shallow; then
    fetch --depth=1 origin "$1"
  else
    fetch origin "$1"
  fi
}
