# shellcheck shell=bash
# Where things are. The scripts of this folder source it.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
toolchain=${TUNER_TOOLCHAIN:-${XDG_CACHE_HOME:-$HOME/.cache}/tuner/toolchain}
export root toolchain

fail() {
    echo "tools/${0##*/}: $*" >&2
    exit 1
}

usage() {
    echo "usage: tools/${0##*/} $*" >&2
    exit 2
}

# Prints the toolkit that user.bazelrc names, if it names one.
recorded_cuda_home() {
    if [[ -f $root/user.bazelrc ]]; then
        sed -nE 's/^common --repo_env=CUDA_HOME="?([^"]*)"?$/\1/p' "$root/user.bazelrc" | tail -n 1
    fi
}

# Prints the folder of CUDA headers that the build takes, looking where tools/rules/cuda_repository.bzl does.
cuda_include() {
    local recorded home include
    recorded=$(recorded_cuda_home)
    for home in "${recorded:-${CUDA_HOME:-}}" "${CONDA_PREFIX:-}" /usr/local/cuda; do
        for include in "$home/include" "$home/targets/x86_64-linux/include"; do
            if [[ -n $home && -f $include/nvrtc.h ]]; then
                echo "$include"
                return
            fi
        done
    done
    return 1
}

# start_server DATABASE: starts the built `tuner serve` as a job, on a free port, and sets server_pid and server_url.
start_server() {
    local log=$1.log
    : >"$log"
    "$root/bazel-bin/tuner/cli/tuner" serve --db "$1" --listen 127.0.0.1:0 2>"$log" &
    server_pid=$!
    until server_url=$(sed -n 's/^listening on //p' "$log") && [[ -n $server_url ]]; do
        kill -0 "$server_pid" 2>/dev/null || fail "the server did not start: $(<"$log")"
        sleep 0.1
    done
}
