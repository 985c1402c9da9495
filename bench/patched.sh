#!/usr/bin/env bash
# Usage: bench/patched.sh PACKAGE PATCH
#
# Prints the path of a folder with two builds of the library in one of Debian's source packages, and
# makes them the first time: older/ has the package's patches before PATCH, and newer/ that one too.
# Both are stripped. Beside them are the newer one with its symbols, the changed lines, and a
# program that uses the library.
set -euo pipefail
# shellcheck source=bench/sources.sh
source "$(dirname "$(realpath "$0")")/sources.sh"

package=$1 patch=$2
source=$cache/patched/$package folder=$cache/patched/$package-${patch%.patch}
export CFLAGS='-g -O2 -fstack-protector-strong -D_FORTIFY_SOURCE=2' # Debian's

# The newest that the mirrors have, since patches come with updates.
fetch_newest() {
    local lists=${source%/*}/apt version
    # shellcheck disable=SC2016 # apt expands it
    update_lists "$lists" '$(RELEASE)' 'Origin: Debian'
    for version in $(listed_versions "$lists" "$package"); do
        ! unpack "$lists" "$package=$version" "$source" || return 0
    done
    die "apt's mirrors have no source of $package; it can be unpacked as $source by hand"
}

# configure FOLDER OPTION...
configure() {
    [[ -e made/build.ninja ]] || quietly cmake -S "$1" -B made -G Ninja -DCMAKE_SKIP_RPATH=ON "${@:2}"
}

# Sets `library` to the file that it makes, and `program` to one that uses it.
build() {
    case $package in
    expat)
        library=made/libexpat.so.1 program=made/xmlwf/xmlwf
        configure expat -DEXPAT_BUILD_{DOCS,EXAMPLES,TESTS}=OFF
        sed -i 's/define XML_DTD$/& 1/' made/expat_config.h # as autotools would
        quietly cmake --build made --target xmlwf
        ;;
    libexif)
        library=made/libexif.so.12 program=/usr/bin/exif
        mkdir -p made/libexif
        echo '#include <stdint.h>' >made/libexif/_stdint.h
        echo '#define GETTEXT_PACKAGE "libexif-12"' >made/config.h
        # shellcheck disable=SC2086 # several flags
        quietly gcc $CFLAGS -shared -fPIC -Imade -I. -Wl,-soname,libexif.so.12 -o $library \
            libexif/*.c libexif/*/*.c -lm
        ;;
    tiff)
        library=made/libtiff/libtiff.so.6 program=made/tools/tiff2rgba
        configure . -D{tiff-docs,tiff-tests,cxx,jbig,lerc,libdeflate,lzma,webp,zstd}=OFF
        quietly cmake --build made --target tiff2rgba
        ;;
    *) die "there is no recipe for $package" ;;
    esac
}

undo() {
    quietly patch -p1 -R -i "debian/patches/$1"
    undone=("$1" "${undone[@]}")
}

redo_all() {
    local name
    for name in "${undone[@]}"; do
        quietly patch -p1 -i "debian/patches/$name"
    done
}

keep_stripped() {
    mkdir -p "$folder/$1"
    strip -o "$folder/$1/${library##*/}" "$library"
}

if [[ ! -e $folder/lines.diff ]]; then
    say "building $package with and without $patch in $folder"
    [[ -d $source ]] || fetch_newest
    cd "$source"
    [[ -e debian/patches/$patch ]] || die "this version of $package has no $patch"
    undone=()
    trap redo_all EXIT
    for later in $(sed 's/#.*//' debian/patches/series | tac); do
        [[ $later != "$patch" ]] || break
        undo "$later"
    done
    build
    keep_stripped newer
    cp "$library" "$folder/symbols.so"
    strip -o "$folder/program" "$program"

    mapfile -t files < <(sed -n 's|^+++ [^/]*/\([^[:space:]]*\.[ch]\)\b.*|\1|p' "debian/patches/$patch")
    cp --parents "${files[@]}" "$folder"
    undo "$patch"
    build
    keep_stripped older
    for file in "${files[@]}"; do
        diff -U0 "$file" "$folder/$file" || true
    done >"$folder/lines.diff"
fi
echo "$folder"
