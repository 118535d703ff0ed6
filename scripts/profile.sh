#!/usr/bin/env bash
# Profiles one runner on one benchmark: scripts/profile.sh RUNNER BENCH
# BENCH is as for go test, such as Exchange or Scale/tasks=10000.
set -euo pipefail
runner=$1 bench=$2
cd "$(dirname "$0")/.."
out=$PWD/.out
mkdir -p "$out"

case $runner in
errgroup | conc* | ants | pond | rill | eino) package=runners/peers ;;
*) package=bench ;;
esac
case $bench in Submit | Blocking | Pipeline | Service) package=runners/peers ;; esac
cd "$package"
case $bench in Scale | Thanks) bench+=/ ;; esac # these have a level above the runner

go test -run='^$' -bench="$bench/^runner=$runner\$" -benchtime=5s -o "$out/profile.test" \
  -cpuprofile="$out/cpu.pprof" -memprofile="$out/allocs.pprof" | tee "$out/profile.txt"
if ! grep -q '^Benchmark.*ns/op' "$out/profile.txt"; then
  echo "no benchmark $bench ran on the runner $runner; check BENCH and RUNNER" >&2
  exit 2
fi
go tool pprof -top -nodecount=25 "$out/cpu.pprof"
go tool pprof -top -nodecount=10 -sample_index=alloc_objects "$out/allocs.pprof"
echo "The profiles include the untimed audits. For more: go tool pprof -http=localhost: .out/cpu.pprof"
