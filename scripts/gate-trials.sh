#!/usr/bin/env bash
# Measures how often flowbench gate is wrong, on real changes to a small module.
#   scripts/gate-trials.sh harmless|20|10|many TRIALS [GATE FLAGS]
# 20 and 10 add that many percent of work to one of four benchmarks. many is a
# harmless change to 40 benchmarks in 5 packages. Run it on a quiet machine.
set -euo pipefail
kind=${1:?which change: harmless, 20, 10 or many} trials=${2:?how many trials}
shift 2
root=$(cd "$(dirname "$0")/.." && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
go build -C "$root" -o "$work/flowbench" ./bench/cmd/flowbench

mkdir "$work/module" && cd "$work/module"
go mod init example.com/trial 2>/dev/null
packages=a
if [ "$kind" = many ]; then packages="a b c d e"; fi
for package in $packages; do
  cp -R "$root/scripts/testdata/trial" "$package"
  if [ "$kind" = many ]; then
    sed 's/func Benchmark/func BenchmarkAgain/' "$package/trial_test.go" >"$package/again_test.go"
  fi
done
git init -q && git add . && git -c user.name=trial -c user.email=trial@example.com commit -qm base

failed=0 targets=(hash sort index format)
for trial in $(seq "$trials"); do
  git checkout -q .
  if [ "$kind" = harmless ] || [ "$kind" = many ]; then
    # New code ahead of the hot loops, which moves them by another amount each time.
    edit="s|// Changes go here.|var Table = func() (t []string) { $(seq -f 't = append(t, strconv.Itoa(%g));' -s ' ' "$trial") return t }()|"
    expect=' regressed '
  else
    target=${targets[trial % 4]}
    edit="s|${target}Rounds *= 100|${target}Rounds = $((100 + kind))|"
    expect="^Benchmark$target .*ns/op .* regressed"
  fi
  for package in $packages; do sed "$edit" "$root/scripts/testdata/trial/trial.go" >"$package/trial.go"; done
  if git diff --quiet; then echo "the change did not apply" >&2 && exit 2; fi

  start=$SECONDS status=0
  "$work/flowbench" gate --base HEAD "$@" >"$work/verdict" || status=$?
  if [ "$status" -gt 1 ]; then exit "$status"; fi
  if [ "$status" = 1 ] && grep -iE "$expect" "$work/verdict"; then failed=$((failed + 1)); fi
  echo "trial $trial, $((SECONDS - start)) s: $(tail -n 1 "$work/verdict")"
done
echo "$kind: the gate failed $failed of $trials trials"
