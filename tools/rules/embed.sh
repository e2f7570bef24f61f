#!/usr/bin/env bash
# embed.sh ARRAY PREFIX FILE...: prints C source that defines ARRAY as base/embedded.h describes.
set -euo pipefail
array=$1
prefix=$2
shift 2

echo '#include "base/embedded.h"'
index=0
for file in "$@"; do
    echo "static const unsigned char file_${index}[] = {"
    od -An -v -tu1 "$file" | sed -E 's/ *([0-9]+)/\1,/g'
    echo '0};'
    index=$((index + 1))
done

echo "const embedded_file ${array}[] = {"
index=0
for file in "$@"; do
    echo "    {\"${file#*"$prefix"}\", (const char *)file_$index, sizeof file_$index - 1},"
    index=$((index + 1))
done
echo '    {NULL, NULL, 0}};'
