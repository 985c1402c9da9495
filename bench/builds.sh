#!/usr/bin/env bash
# Usage: bench/builds.sh PROGRAM [cmplog]
#
# Prints the path of PROGRAM as built from Debian's source with afl-clang-fast, and builds it the
# first time. Such a build is AFL++'s target, and the neutral judge of every fuzzer's coverage.
set -euo pipefail
# shellcheck source=bench/sources.sh
source "$(dirname "$(realpath "$0")")/sources.sh"

program=$1 variant=${2:+-$2}
export CC=afl-clang-fast CXX=afl-clang-fast++
export AFL_IGNORE_UNKNOWN_ENVS=1 # or each compilation pauses over AFL_BINUTILS
# A folder of results accepts only the build that it began with, so no build may hold its date.
export SOURCE_DATE_EPOCH=${SOURCE_DATE_EPOCH:-0}
[[ $variant != -cmplog ]] || export AFL_LLVM_CMPLOG=1

is_instrumented() {
    grep -qs __AFL_SHM_ID "$1"
}

# binutils PATH: as `package`, but from binutils-source, and all programs at once.
binutils() {
    local tarball folder
    install_packages afl binutils
    tarball=$(printf '%s\n' /usr/src/binutils/binutils-*.tar.xz | tail -n 1)
    folder=$(realpath -m -- "${AFL_BINUTILS:-$cache/afl-$(basename "$tarball" .tar.xz)}")$variant
    built=$folder/$1
    ! is_instrumented "$built" || return 0
    say "building binutils with afl-clang-fast in $folder; this takes some minutes, once"
    mkdir -p "$folder/source"
    cd "$folder"
    tar -xf "$tarball" -C source --strip-components=1
    quietly source/configure --disable-{shared,nls,werror,gdb,gas,ld,gold,gprof,gprofng}
    quietly make -j "$(nproc)" MAKEINFO=true all-binutils
}

# package SOURCE-PACKAGE PATH COMMAND...: sets `built` to PATH in the source, where COMMAND makes it.
package() {
    local folder=$cache/neutral/$1$variant
    built=$folder/$2
    ! is_instrumented "$built" || return 0
    say "building $program with afl-clang-fast in $folder"
    install_packages afl sources
    [[ -d $folder ]] ||
        fetch_source "$1" "$folder" "$(dpkg-query -S "/usr/bin/$program" | cut -d : -f 1)"
    cd "$folder"
    quietly "${@:3}"
}

# with_cmake TARGET OPTION...
with_cmake() {
    cmake -G Ninja -B out -DCMAKE_BUILD_TYPE=Release "${@:2}" && cmake --build out --target "$1"
}

# Each program has its own library linked in, so that the library's edges count.
case $program in
nm | strip) binutils "binutils/$program-new" ;;
objdump | readelf | size) binutils "binutils/$program" ;;
djpeg)
    package libjpeg-turbo out/djpeg-static \
        with_cmake djpeg-static -DENABLE_SHARED=OFF -DWITH_SIMD=OFF -DWITH_TURBOJPEG=OFF
    ;;
tiff2bw | tiffsplit)
    package tiff "out/tools/$program" with_cmake "$program" -DBUILD_SHARED_LIBS=OFF -Dcxx=OFF
    ;;
cmark) package cmark out/src/cmark with_cmake cmark_exe -DCMARK_SHARED=OFF -DCMARK_TESTS=OFF ;;
giftext) # Debian 12's clang ignores SOURCE_DATE_EPOCH
    package giflib giftext "$CC" -o giftext \
        -Wno-builtin-macro-redefined -D__DATE__='"Jan  1 1970"' -D__TIME__='"00:00:00"' \
        {giftext,getarg,qprintf,dgif_lib,gifalloc,gif_err,openbsd-reallocarray}.c
    ;;
pngcheck) package pngcheck pngcheck "$CC" -DUSE_ZLIB -o pngcheck pngcheck.c -lz ;;
*) die "there is no recipe for $program" ;;
esac
is_instrumented "$built" || die "$built is not instrumented; remove its build and try again"
echo "$built"
