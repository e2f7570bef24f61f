#!/usr/bin/env bash
# tests/releases/record.sh: writes this version's fixtures. Its folder must hold `reverse` and user.c.in, which a new
# release copies from the one before. A folder that was released never changes.
#
# The winners are the shipped ones, from a real GPU. The test driver adds only trials that fail before they run.
set -euo pipefail
# shellcheck source=../../tools/environment.sh
source "$(dirname "$0")/../../tools/environment.sh"
cd "$root"
tools/bazel build //tuner/cli:tuner //tests/driver:libtest_driver.so
PATH=$root/bazel-bin/tuner/cli:$PATH
release=$root/tests/releases/$(tuner --version | cut -d ' ' -f 2)

scratch=$(mktemp -d)
trap 'jobs -p | xargs -r kill; wait; rm -rf "$scratch"' EXIT
cd "$scratch"
cp -r "$release/reverse" .
for name in libcuda.so.1 libcupti.so.13 libnvidia-ml.so.1; do
    ln -s "$root/bazel-bin/tests/driver/libtest_driver.so" "$name"
done
export LD_LIBRARY_PATH=$scratch TUNER_DB=tuner.db TUNER_CACHE=$scratch/cache TUNER_PATH=. TUNER_TOKEN=only-for-this-recording

# await PATH PART
await() {
    until curl -sS "$server_url$1" | grep -q "$2"; do sleep 0.1; done
}

tuner import "$root"/db/shipped/{scan,mask_iou}.jsonl
tuner pin scan --shape n=2^20
echo '{"budget": "5s", "families": ["reverse"]}' >plan.json
tuner nightly plan.json --state state || true

start_server tuner.db
curl -fsS "$server_url/v1/jobs" -H "Authorization: Bearer $TUNER_TOKEN" -d '{"family": "reverse", "l2": "warm"}'
await /v1/jobs/1 '"state":"failed"'
curl -fsS "$server_url/v1/best/scan?gpu=H100&n=1000"
await /v1/misses '"count":1'

tuner export --format jsonl --trials -o "$release/export.jsonl"
tuner export --family scan -o "$release/tuned.h.in"
rm -f "$release/tuner.db"
tuner backup "$release/tuner.db"

for path in misses jobs/1 reports/1 gpus trials/reverse history winners/mask_iou \
    'best/scan?gpu=H100&n='{1048576,16777216,3000000} 'best/scan?gpu=H200&cc=9.0&n=1024' 'best/reverse?gpu=H100&n=8'; do
    curl -fsS "$server_url/v1/$path" | sed "s|^|{\"path\":\"/v1/${path//&/\\&}\",\"body\":|; s|\$|}|"
done >"$release/responses.jsonl"
