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
