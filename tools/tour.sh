#!/usr/bin/env bash
# tour.sh TUNER FOLDER [SECONDS]: the main job from end to end, with a binary that is already built.
set -euo pipefail
tuner=$1
folder=$2
seconds=${3:-60}
export TUNER_DB=$folder/tuner.db
mkdir -p "$folder"

say() {
    printf '\n== %s\n' "$*"
}

show() {
    echo "\$ tuner $*"
    "$tuner" "$@"
}

# The GPU may be small or busy, so the shapes are modest.
tune() {
    say "Tuning on this machine's GPU for about $seconds s"
    show tune sum --shape n=1638400 --shape n=26214400 --budget "$((150 * seconds))ms"
    show tune scan --shape n=2^18 --shape n=2^22 --shape n=2^26 --budget "$((350 * seconds))ms"
    show tune qr --shape batch=20,n=32 --shape batch=40,n=352 --budget "$((500 * seconds))ms"
}

compile() {
    say "No GPU was found, so nothing is measured here. Compiling variants with NVRTC"
    show check scan
}

query() {
    local log=$folder/server.log address='' tries
    : >"$log"
    "$tuner" serve --listen 127.0.0.1:0 >>"$log" 2>&1 &
    server=$!
    trap 'kill "$server" 2>/dev/null' EXIT

    for ((tries = 0; tries < 300 && ${#address} == 0; tries++)); do
        sleep 0.1
        address=$(grep -om 1 'http://127\.0\.0\.1:[0-9]*' "$log") || kill -0 "$server" || break
    done
    [[ -n $address ]] || { cat "$log" >&2 && exit 1; }

    say "Asking the server"
    echo "\$ curl --get '$address/v1/best/scan?n=4194304' --data-urlencode 'gpu=$1'"
    curl --silent --show-error --fail-with-body --noproxy '*' --get "$address/v1/best/scan?n=4194304" \
        --data-urlencode "gpu=$1"

    kill "$server"
    wait "$server"
    trap - EXIT
}

diagnosis=$("$tuner" doctor)
echo "$diagnosis"
if [[ $diagnosis == *"can tune"* ]]; then
    tune
    query "$(sed -nE 's/^gpu +ok +0: (.*), compute capability.*/\1/p' <<<"$diagnosis")"
else
    compile
    query "NVIDIA H100 80GB HBM3"
fi

say "Writing the winners as a C header"
show export -o "$folder/tuned.h"
grep -E '^static inline tuner_match tuner_\w+_best' "$folder/tuned.h" | sed -E 's/.* (tuner_\w+_best).*/  \1()/'

say "To serve these results, with a dashboard at http://127.0.0.1:8080"
printf '%q serve --db %q\n' "$tuner" "$TUNER_DB"
