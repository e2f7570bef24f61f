#!/usr/bin/env bash
# tarball.sh OUTPUT FILE...: lays the files out as under a prefix, and packs them as the folder tuner-VERSION.
# The same files give the same bytes.
set -euo pipefail
output=$1
shift

# Prints where under the prefix a file goes.
place_of() {
    case $1 in
    *api/python/*) echo "share/tuner/python/${1#*api/python/}" ;;
    */tuner/cli/tuner) echo bin/tuner ;;
    */libtuner.so.*) echo "lib/${1##*/}" ;;
    api/c/*.h) echo "include/${1##*/}" ;;
    *.pc.in) echo lib/pkgconfig/tuner.pc ;;
    db/shipped/*) echo "share/tuner/${1#db/}" ;;
    tools/*) echo "share/tuner/${1#tools/}" ;;
    *) echo "share/doc/tuner/$1" ;;
    esac
}

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
prefix=$scratch/prefix
for file in "$@"; do
    mode=644
    [[ ! -x $file || $file == *.so.* ]] || mode=755
    install -D --mode="$mode" "$file" "$prefix/$(place_of "$file")"
done

tuner=$prefix/bin/tuner
version=$("$tuner" --version | cut -d ' ' -f 2)
strip --strip-debug "$tuner" "$prefix/lib/libtuner.so.0"
find "$prefix/share/tuner/python" -name '*.abi3.so' -exec strip --strip-debug {} +

# The Python package has its own command and library. Here they are links, which pip turns into copies.
for file in bin/tuner lib/libtuner.so.0; do
    mkdir -p "$prefix/share/tuner/python/tuner/${file%/*}"
    ln --symbolic --relative --force "$prefix/$file" "$prefix/share/tuner/python/tuner/$file"
done

ln -s libtuner.so.0 "$prefix/lib/libtuner.so"
sed -i "s/@VERSION@/$version/" "$prefix/lib/pkgconfig/tuner.pc"
"$tuner" --manual | gzip -9n | install -D --mode=644 /dev/stdin "$prefix/share/man/man1/tuner.1.gz"
"$tuner" --completion | install -D --mode=644 /dev/stdin "$prefix/share/bash-completion/completions/tuner"

mv "$prefix" "$scratch/tuner-$version"
tar --create --directory="$scratch" --sort=name --mtime=2000-01-01Z --owner=0 --group=0 --numeric-owner \
    --mode=go=u,go-w "tuner-$version" | gzip -n >"$output"
