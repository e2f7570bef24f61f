#!/usr/bin/env bash
# A bundle's entry point:
#   run tuner ARGUMENT...   the product
#   run tour [SECONDS]      what tools/quickstart does, in ./quickstart
#   run tests [NAME...]     the GPU tests, or the named ones
#   run bench ARGUMENT...   the benchmark
#   run bench-library FILE  the benchmark of libtuner
#   run bench-python        the benchmark of the Python package
set -euo pipefail
bundle=$(cd "$(dirname "$0")" && pwd)
export LD_LIBRARY_PATH=$bundle/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}

run_tests() {
    local name failed=()
    cd "$bundle"
    (($# > 0)) || set -- tests/gpu/*_test
    TEST_TMPDIR=$(mktemp -d)
    trap 'rm -rf "$TEST_TMPDIR"' EXIT
    export TEST_TMPDIR TUNER_REQUIRE_GPU=1

    for name in "$@"; do
        "tests/gpu/${name##*/}" || failed+=("${name##*/}")
    done
    echo "$(($# - ${#failed[@]})) of $# test programs passed${failed[*]:+; failed: ${failed[*]}}"
    ((${#failed[@]} == 0))
}

case ${1:-} in
tuner) exec "$bundle/tuner/cli/tuner" "${@:2}" ;;
tour) exec "$bundle/tools/tour.sh" "$bundle/tuner/cli/tuner" quickstart "${@:2}" ;;
tests) run_tests "${@:2}" ;;
bench) exec "$bundle/tools/benchmark/kernels/bench" "${@:2}" ;;
bench-library) exec "$bundle/tools/benchmark/library/bench" "${@:2}" ;;
bench-python) PYTHONPATH=$bundle/api/python exec python3 "$bundle/tools/benchmark/library/python_calls.py" "${@:2}" ;;
*)
    sed -nE 's/^#   (run )/usage: \1/p' "$0" >&2
    exit 2
    ;;
esac
