#!/usr/bin/env bash
# embed.sh ARRAY PREFIX FILE...: prints C source that defines ARRAY as base/embedded.h describes.
set -euo pipefail
array=$1
prefix=$2
shift 2

echo '#include "base/embedded.h"'
index=0
for file in "$@"; do
    echo "static const char file_${index}[] ="
    od -An -v -to1 -w64 "$file" | tr ' ' '\134' | sed 's/.*/"&"/'
    echo '"";'
    index=$((index + 1))
done

echo "const embedded_file ${array}[] = {"
index=0
for file in "$@"; do
    echo "    {\"${file#*"$prefix"}\", file_$index, sizeof file_$index - 1},"
    index=$((index + 1))
done
echo '    {NULL, NULL, 0}};'
