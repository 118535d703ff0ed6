#!/usr/bin/env bash
# Fails if the Go API would break a program that was written against a release.
#
#   scripts/apidiff.sh APIDIFF           check the working tree against every release
#   scripts/apidiff.sh APIDIFF COMMIT    record the API of a new release
#
# APIDIFF is the tool's absolute path; "make api" installs it. Each release's API is kept in
# scripts/released/, so that the check works in a shallow clone and in a source archive.
set -euo pipefail
cd "$(dirname "$0")/.."
apidiff=$1
released=$PWD/scripts/released
modules=(. flowcore/otelflow runners/peers)

# api_file RELEASE MODULE-PATH
api_file() { echo "$released/$1/${2##*/}.api"; }

record() {
  local commit=$1 module path
  tree=$(mktemp -d)
  trap 'rm -rf "$tree"' EXIT
  git archive "$commit" | tar -x -C "$tree"
  mkdir -p "$released/$commit"
  for module in "${modules[@]}"; do
    [ -f "$tree/$module/go.mod" ] || continue # the module is newer than the release
    cd "$tree/$module"
    path=$(go list -m)
    GOFLAGS=-trimpath "$apidiff" -m -w "$(api_file "$commit" "$path")" "$path"
  done
}

check() {
  local release=$1 module=$2 path breaks
  path=$(go list -C "$module" -m)
  if [ ! -f "$(api_file "$release" "$path")" ]; then
    echo "$path is not in release $release."
    return
  fi
  # apidiff exits 0 whatever it finds, so its output is the verdict.
  breaks=$(cd "$module" && "$apidiff" -m -incompatible "$(api_file "$release" "$path")" "$path" \
    2> >(grep -v '^Ignoring internal package' >&2))
  if [ -n "$breaks" ]; then
    printf '%s breaks programs written against release %s:\n%s\n' "$path" "$release" "$breaks"
    echo "Keep the old name working, as a thin wrapper if it has moved."
    exit 1
  fi
  echo "$path is compatible with release $release."
}

if [ $# -gt 1 ]; then
  record "$2"
  exit
fi
for release in "$released"/*/; do
  for module in "${modules[@]}"; do
    check "$(basename "$release")" "$module"
  done
done
