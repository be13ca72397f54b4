#!/usr/bin/env bash
# Makes FOLDER/python: another platform's Python 3.11, emulated on x86-64 Debian 12.
#
#   foreign_python.sh aarch64 FOLDER PACKAGE...   needs qemu-user
#   foreign_python.sh windows FOLDER PACKAGE...   needs wine64 and micromamba
set -euo pipefail
platform=$1
mkdir -p "$2"
folder=$(realpath "$2")
shift 2

aarch64() {
    mkdir -p "$folder"/apt/{lists,archives}/partial
    : >"$folder/apt/status"
    local apt=(
        apt-get -qq -o APT::Architecture=arm64 -o APT::Architectures=arm64 -o Debug::NoLocking=1
        -o APT::Sandbox::User="$(id -un)" -o Dir::State="$folder/apt" -o Dir::Cache="$folder/apt"
        -o Dir::State::status="$folder/apt/status"
    )
    "${apt[@]}" update
    "${apt[@]}" install --download-only --no-install-recommends python3.11 libstdc++6 libgomp1
    for package in "$folder"/apt/archives/*.deb; do dpkg-deb -x "$package" "$folder/root"; done
    site=$folder/root/usr/lib/python3/dist-packages
    tags=(manylinux_2_{17,24,26,27,28,34}_aarch64 manylinux2014_aarch64)
    # With this script as its name, the interpreter starts its subprocesses through it too.
    launch="PYTHONHOME='$folder/root/usr' exec qemu-aarch64 -cpu cortex-a76 -L '$folder/root' \
-0 '$folder/python' '$folder/root/usr/bin/python3.11'"
}

windows() {
    micromamba create -qy -p "$folder/root" --platform win-64 -c conda-forge python=3.11
    # No downloads of add-ons, no debugger, and Microsoft's C runtime, since Wine's is incomplete.
    local wine="WINEPREFIX='$folder/wine' WINEDEBUG=-all WINEPATH='$folder/root/Library/bin' \
WINEDLLOVERRIDES='mscoree,mshtml,winedbg.exe=;ucrtbase=n,b' exec /usr/lib/wine/wine64"
    sh -c "$wine winecfg -v win10"
    site=$folder/root/Lib/site-packages
    tags=(win_amd64)
    also=(colorama tzdata)  # pip judges markers by the platform that it runs on
    launch="$wine '$folder/root/python.exe'"
}

also=()
case $platform in
aarch64 | windows) "$platform" ;;
*) echo "the platform must be aarch64 or windows, got $platform" >&2 && exit 2 ;;
esac
python3 -m pip install --quiet --upgrade --no-compile --only-binary :all: --python-version 3.11 \
    "${tags[@]/#/--platform=}" --target "$site" "$@" "${also[@]}"
printf '#!/bin/sh\n%s "$@"\n' "$launch" >"$folder/python"
chmod +x "$folder/python"
