#!/usr/bin/env bash
# Measures how often flowbench gate is wrong, on real changes to a small module.
# Run it on a quiet machine. docs/results.md has the results.
#
#   scripts/gate-trials.sh                            all the trials below: about 40 minutes
#   scripts/gate-trials.sh KIND TRIALS [GATE FLAGS]   one kind
#
# KIND is one of:
#   harmless  new code that moves the hot loops
#   many      the same, with 40 benchmarks in 5 packages
#   NUMBER    that many percent more work in one of four benchmarks
#   hidden    twice the work in one of four functions that a single benchmark calls
set -euo pipefail
if [ $# = 0 ]; then
  "$0" harmless 40 --max-time 30s
  "$0" 5 10 --max-time 30s
  "$0" 2 10 --max-time 60s --threshold 1%
  exec "$0" hidden 10 --max-time 30s
fi
kind=$1
trials=${2:?how many trials}
shift 2
root=$(cd "$(dirname "$0")/.." && pwd)
original=$root/scripts/testdata/trial
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
go build -C "$root" -o "$work/flowbench" ./bench/cmd/flowbench

mkdir "$work/module" && cd "$work/module"
go mod init example.com/trial 2>/dev/null
packages=a
if [ "$kind" = many ]; then packages="a b c d e"; fi
for package in $packages; do
  cp -R "$original" "$package"
  case $kind in
  many) sed 's/func Benchmark/func BenchmarkAgain/' "$original/trial_test.go" >"$package/again_test.go" ;;
  hidden) echo 'package trial; import "testing"
    func BenchmarkAll(b *testing.B) { for b.Loop() { Hash(); Sort(); Index(); Format() } }' >"$package/trial_test.go" ;;
  esac
done
git init -q && git add . && git -c user.name=trial -c user.email=trial@example.com commit -qm base

# edit prints the sed script for one trial, which changes one function unless it is harmless.
edit() {
  local trial=$1 function=$2
  case $kind in
  harmless | many)
    # New code ahead of the hot loops, which moves them by another amount each time.
    echo "s|// Changes go here.|var Table = func() (t []string) { \
      $(seq -f 't = append(t, strconv.Itoa(%g));' -s ' ' "$trial") return t }()|" ;;
  hidden) echo "s|${function,}Rounds *= 100|${function,}Rounds = 200|" ;;
  *) echo "s|${function,}Rounds *= 100|${function,}Rounds = $((100 + kind))|" ;;
  esac
}

functions=(Hash Sort Index Format)
regressed=0 improved=0 undecided=0 caught=0 named=0
for trial in $(seq "$trials"); do
  function=${functions[trial % 4]}
  for package in $packages; do sed "$(edit "$trial" "$function")" "$original/trial.go" >"$package/trial.go"; done
  if git diff --quiet; then echo "the change did not apply" >&2 && exit 2; fi

  start=$SECONDS
  # Markdown keeps each row and each sentence on one line.
  "$work/flowbench" gate --base HEAD --all --format markdown "$@" >"$work/verdict" || true
  outcome=$(tail -n 1 "$work/verdict")
  case $outcome in
  Failed:*) regressed=$((regressed + 1)) ;;
  "Cannot tell:"*) undecided=$((undecided + 1)) ;;
  Passed:*) ;;
  *) exit 2 ;;
  esac
  if [[ $outcome = *improved* ]]; then improved=$((improved + 1)); fi

  # The first cause stands under the sentence that says why the benchmark fails.
  if why=$(grep -EA 2 "^Benchmark($function|All): ns/op rose" "$work/verdict"); then
    caught=$((caught + 1))
    if [[ $why = *" a.$function "* ]]; then named=$((named + 1)); fi
  fi
  echo "trial $trial, $((SECONDS - start)) s: $outcome"
  grep -E "Benchmark($function|All) +\| ns/op|\| (regressed|improved)|^    (most|\+)" "$work/verdict" || true
done

echo -n "$kind, $trials trials: $regressed failed, $improved with a row improved, $undecided with too few samples"
case $kind in
harmless | many) echo ;;
*) echo "; $caught caught the right benchmark, and $named named the right function first" ;;
esac
