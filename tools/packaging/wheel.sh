#!/usr/bin/env bash
# wheel.sh TARBALL FOLDER: makes a Python wheel of the tarball, with the libraries that it needs, in the folder.
set -euo pipefail
tarball=$(realpath "$1")
folder=$(realpath "$2")
PATH=${TUNER_TOOLCHAIN:-${XDG_CACHE_HOME:-$HOME/.cache}/tuner/toolchain}/wheel/bin:$PATH
export SOURCE_DATE_EPOCH=946684800
umask 022

# What is compiled into the program, where ldd does not see it.
embedded_packages=(libjs-chart.js libmicrohttpd-dev libxxhash-dev uthash-dev)

# Prints the Debian packages of the libraries that these files load. The C library stays the host's.
packages_loaded_by() {
    ldd "$@" | awk '$3 ~ /^\// { n = split($3, names, "/"); print "*-linux-gnu/" names[n] }' | sort -u |
        xargs dpkg-query --search | cut -d : -f 1 | grep -vx libc6
}

# copy_licences FOLDER PACKAGE...: several are under the LGPL, which also asks that their sources can be found.
copy_licences() {
    local target=$1 package
    shift
    mkdir -p "$target"
    for package in "$@"; do
        cp "/usr/share/doc/$package/copyright" "$target/$package"
    done
    cp -RL /usr/share/common-licenses "$target"
    {
        echo "The wheel holds code of these packages of $(sed -n 's/^PRETTY_NAME=//p' /etc/os-release), unmodified."
        echo "Each has its licence in this folder. There, 'apt-get source NAME=VERSION' gives its source."
        dpkg-query --show --showformat='${source:Package}=${source:Version}\n' "$@" | sort -u
    } >"$target/SOURCES"
}

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
mkdir prefix tree
tar --extract --file="$tarball" --directory=prefix --strip-components=1 --no-same-owner
version=$(sed -n 's/^Version: //p' prefix/lib/pkgconfig/tuner.pc)
info=tree/tuner-$version.dist-info

cp -RL prefix/share/tuner/python/tuner tree
cp -R prefix/include tree/tuner
# shellcheck disable=SC2016 # $ORIGIN is for the dynamic linker.
find tree/tuner -maxdepth 1 -name '*.so' -exec patchelf --set-rpath '$ORIGIN/lib' {} \;

install -D --mode=644 prefix/share/doc/tuner/LICENSE "$info/licenses/LICENSE"
if command -v dpkg-query >/dev/null; then
    loaded=$(packages_loaded_by prefix/bin/tuner prefix/lib/libtuner.so.0)
    # shellcheck disable=SC2086 # One word for each package.
    copy_licences "$info/licenses/bundled" $loaded "${embedded_packages[@]}"
else
    echo "warning: without dpkg, the bundled libraries' licences are left out; do not pass this wheel on" >&2
fi

printf '[console_scripts]\ntuner = tuner.__main__:main\n' >"$info/entry_points.txt"
cat >"$info/WHEEL" <<WHEEL
Wheel-Version: 1.0
Generator: tuner
Root-Is-Purelib: false
Tag: cp310-abi3-linux_$(uname -m)
WHEEL
cat - prefix/share/doc/tuner/README.md >"$info/METADATA" <<METADATA
Metadata-Version: 2.1
Name: tuner
Version: $version
Summary: An autotuner for CUDA kernels
Classifier: License :: OSI Approved :: Apache Software License
Classifier: Typing :: Typed
Requires-Python: >=3.10
Requires-Dist: numpy
Provides-Extra: cu12
$(printf 'Requires-Dist: nvidia-cuda-%s-cu12>=12.4; extra == "cu12"\n' cccl cupti nvcc nvrtc runtime)
Provides-Extra: cu13
Requires-Dist: cuda-toolkit[cccl,crt,cudart,cupti,nvcc,nvrtc,nvvm]==13.*; extra == "cu13"
Description-Content-Type: text/markdown

METADATA

wheel pack tree >/dev/null
auditwheel repair --wheel-dir repaired ./*.whl 2>auditwheel.log || { cat auditwheel.log >&2 && false; }
cp repaired/*.whl "$folder"
echo "wrote $folder/$(basename repaired/*.whl)"
