#!/usr/bin/env bash
# deb.sh TARBALL FOLDER: makes a Debian package of the tarball, in the folder.
set -euo pipefail
tarball=$(realpath "$1")
folder=$(realpath "$2")
umask 022

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
mkdir -p debian tree/DEBIAN tree/usr/lib/python3/dist-packages
tar --extract --file="$tarball" --directory=tree/usr --strip-components=1 --no-same-owner
cp -R tree/usr/share/tuner/python/tuner tree/usr/lib/python3/dist-packages
ln -s LICENSE tree/usr/share/doc/tuner/copyright

# Python would take a folder that holds only its bytecode for the package, and dpkg removes only what it installed.
install -m 755 /dev/stdin tree/DEBIAN/prerm <<'SCRIPT'
#!/bin/sh
set -e
find "$DPKG_ROOT/usr/lib/python3/dist-packages/tuner" -name __pycache__ -prune -exec rm -rf {} +
SCRIPT

touch debian/control # dpkg-shlibdeps insists on one.
depends=$(dpkg-shlibdeps -O --warnings=0 tree/usr/bin/tuner tree/usr/lib/libtuner.so.0)
echo "activate-noawait ldconfig" >tree/DEBIAN/triggers
cat >tree/DEBIAN/control <<CONTROL
Package: tuner
Version: $(sed -n 's/^Version: //p' tree/usr/lib/pkgconfig/tuner.pc)
Architecture: $(dpkg --print-architecture)
Maintainer: The tuner project
Section: devel
Priority: optional
Installed-Size: $(du -sk tree/usr | cut -f 1)
Depends: ${depends#*=}
Suggests: g++, python3 (>= 3.10)
Description: autotuner for CUDA kernels
 Finds the fastest correct variant of a kernel for each shape and GPU, and
 serves it through a command line, REST, a C header, libtuner and Python.
 Tuning and running kernels also need the NVIDIA driver and NVRTC.
 Sources with host code need nvcc.
CONTROL

dpkg-deb --build --root-owner-group -Zgzip tree "$folder"
