#!/usr/bin/env bash
# Compares "flowbench serve" with aimock, in calls for each second of the server's own CPU:
# scripts/serve-cpu.sh [ROUNDS]. It needs Linux, wrk and npm.
set -euo pipefail
rounds=${1:-3}
cd "$(dirname "$0")/.."
work=$(mktemp -d)
server=
trap '[ -z "$server" ] || kill "$server"; rm -rf "$work"' EXIT

go build -o "$work/flowbench" ./bench/cmd/flowbench
cd "$work"
npm install --silent --prefix . @copilotkit/aimock@1.44.0

# text prints $1 bytes of words.
text() { awk -v n="$1" 'BEGIN { while (length(s) < n) s = s "The tide " i++ " came in late. "; printf "%s", substr(s, 1, n) }'; }
reply=$(text 200)
echo "{models: {m: {input: 1, output: 2}}, replies: [{text: \"$reply\"}]}" >provider.yaml
echo "{\"fixtures\": [{\"match\": {}, \"response\": {\"content\": \"$reply\"}}]}" >fixtures.json
echo 'wrk.method = "POST"; wrk.headers["Content-Type"] = "application/json"; wrk.body = io.open("body.json"):read("*a")' >post.lua

port=18741
url=http://127.0.0.1:$port/v1/chat/completions
flowbench=(./flowbench serve provider.yaml --listen "$port")
# These are aimock's fastest settings, with pieces no smaller than ours.
aimock=(node node_modules/.bin/llmock -p "$port" -f fixtures.json --log-level silent --journal-max 1 --chunk-size 25)

ticks() { awk '{ print $14 + $15 }' "/proc/$server/stat"; }

# measure starts the server that its arguments name, and sets rate.
measure() {
  "$@" >/dev/null &
  server=$!
  curl -sf --retry 10 --retry-connrefused --retry-delay 1 -o /dev/null --json @body.json "$url"
  wrk -t1 -c16 -d2s -s post.lua "$url" >/dev/null # the warm-up, for Node's compiler
  local before
  before=$(ticks)
  wrk -t1 -c16 -d3s -s post.lua "$url" >wrk.txt
  if grep -E 'Non-2xx|Socket errors' wrk.txt >&2; then exit 1; fi
  rate=$(($(awk '/requests in/ { print $1 }' wrk.txt) * $(getconf CLK_TCK) / ($(ticks) - before)))
  kill "$server"
  wait "$server" || true
  server=
}

echo "prompt streamed flowbench aimock ratio"
for size in 100 20000 100000; do
  for stream in false true; do
    echo "{\"model\": \"m\", \"stream\": $stream, \"messages\": [{\"role\": \"user\", \"content\": \"$(text "$size")\"}]}" >body.json
    for _ in $(seq "$rounds"); do
      measure "${flowbench[@]}"
      ours=$rate
      measure "${aimock[@]}"
      echo "$size $stream $ours $rate" | awk '{ printf "%s %.2f\n", $0, $3 / $4 }'
    done
  done
done
