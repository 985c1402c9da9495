#!/usr/bin/env bash
# Usage: bench/libraries.sh LIBRARY VARIANT
#        bench/libraries.sh afl++ | mutator
#
# Prints the path of bench/harnesses/LIBRARY.c as built for one fuzzer, of AFL++'s folder, or
# of bench/replay_mutator.c as built. It builds each the first time, with as many jobs as there are
# cores unless MAKEFLAGS is set. The variants:
#
#   stock             a shared library that is linked to Debian's own, for truzz-pt
#   libfuzzer         a program with a static build of Debian's source, and no sanitizer
#   libfuzzer-replay  the same, with bench/replay_mutator.c
#   afl, cmplog       the same with afl-clang-fast, in persistent mode
set -euo pipefail
# shellcheck source=bench/sources.sh
source "$(dirname "$(realpath "$0")")/sources.sh"

name=$1 variant=${2:-}
builds=$cache/libraries
afl=$builds/aflplusplus-4.21c
folder=$builds/$name
harness=$root/bench/harnesses/$name.c
export MAKEFLAGS=${MAKEFLAGS:--j$(nproc)}
unset "${!AFL_@}"

# With PERFORMANCE, as its makefile recommends, and only the passes that are used here.
build_afl() (
    [[ ! -f $afl/libAFLDriver.a ]] || return 0
    say "building AFL++ in $afl; this takes some minutes, once"
    install_packages sources peers
    [[ -d $afl ]] || fetch_release_source aflplusplus "$afl" trixie
    cd "$afl"
    grep -qF '"++4.21c"' include/config.h || die "$afl is not AFL++ 4.21c"
    local make=(env CC=clang CXX=clang++ LLVM_CONFIG=llvm-config make)
    quietly "${make[@]}" PERFORMANCE=1 NO_PYTHON=1 afl-fuzz afl-showmap
    quietly "${make[@]}" -f GNUmakefile.llvm afl-cc afl-compiler-rt.o \
        SanitizerCoveragePCGUARD.so split-switches-pass.so \
        cmplog-{routines,instructions,switches}-pass.so
    quietly "${make[@]}" -C utils/aflpp_driver libAFLDriver.a
)

# Without instrumentation. AFL++ loads it, and libFuzzer's programs are linked to it.
build_mutator() {
    local built=$builds/replay_mutator.so source=$root/bench/replay_mutator.c
    mkdir -p "$builds"
    [[ $built -nt $source ]] || gcc -O2 -shared -fPIC "$source" -o "$built" || return
    echo "$built"
}

# Each library has a function that configures it in the current folder, as debian/rules does, and
# one that makes `archive` there.

with_cmake() {
    cmake -G 'Unix Makefiles' -DCMAKE_BUILD_TYPE=None -DCMAKE_C_FLAGS="$CFLAGS -DNDEBUG" "$@"
}

configure_libxml2() {
    autoreconf -fi "$sources" &&
        CFLAGS+=' -O3' "$sources/configure" --disable-shared --without-python --with-icu
}
make_libxml2() { make libxml2.la; }

# Debian's patches break its CMake build.
configure_expat() {
    (cd "$sources/expat" && ./buildconf.sh) &&
        "$sources/expat/configure" --disable-shared --without-{docbook,examples,tests,xmlwf}
}
make_expat() { make -C lib libexpat.la; }

configure_jpeg() {
    with_cmake "$sources" -DENABLE_SHARED=OFF -DWITH_TURBOJPEG=OFF -DREQUIRE_SIMD=ON
}
make_jpeg() { make jpeg-static; }

configure_tiff() {
    with_cmake "$sources" -DBUILD_SHARED_LIBS=OFF -D{cxx,tiff-{tools,tests,contrib,docs}}=OFF
}
make_tiff() { make tiff; }

# As one file, which is how SQLite advises that it be built, and faster than Debian's many.
configure_sqlite() {
    local definitions
    definitions=$(grep -o -- '-DSQLITE_[A-Z0-9_=]*' "$sources/debian/rules" | tr '\n' ' ')
    CFLAGS+=" -fno-strict-aliasing $definitions" "$sources/configure" \
        --disable-{shared,tcl,readline} --enable-{threadsafe,load-extension,fts4,fts5}
}
make_sqlite() { make libsqlite3.la; }

# Its makefile works only among the sources. The harness calls no compressor.
configure_zstd() { cp -r "$sources"/lib/. .; }
make_zstd() { make libzstd.a-release ZSTD_LIB_{COMPRESSION,DICTBUILDER}=0; }

configure_lcms() { "$sources/configure" --disable-shared --without-{jpeg,tiff}; }
make_lcms() { make -C src liblcms2.la; }

# What is left out serves only live captures.
configure_pcap() { "$sources/configure" --disable-{shared,dbus,rdma,bluetooth} --without-libnl; }
make_pcap() { make libpcap.a; }

# The source package, the binary one, the name for pkg-config, and the archive that is made. What
# the library itself needs, such as libtiff's codecs, is Debian's stock build for every fuzzer.
needs=''
case $name in
afl++)
    build_afl
    echo "$afl"
    exit
    ;;
mutator)
    build_mutator
    exit
    ;;
libxml2) recipe='libxml2 libxml2 libxml-2.0 .libs/libxml2.a' needs='-licuuc -llzma -lz' ;;
expat) recipe='expat libexpat1 expat lib/.libs/libexpat.a' ;;
jpeg) recipe='libjpeg-turbo libjpeg62-turbo libjpeg libjpeg.a' ;;
tiff)
    recipe='tiff libtiff6 libtiff-4 libtiff/libtiff.a'
    needs='-lwebp -lzstd -llzma -lLerc -ljbig -ljpeg -ldeflate -lz'
    ;;
sqlite) recipe='sqlite3 libsqlite3-0 sqlite3 .libs/libsqlite3.a' ;;
zstd) recipe='libzstd libzstd1 libzstd libzstd.a' ;;
lcms) recipe='lcms2 liblcms2-2 lcms2 src/.libs/liblcms2.a' ;;
pcap) recipe='libpcap libpcap0.8 libpcap libpcap.a' ;;
empty) recipe='' ;;
*) die "there is no recipe for $name" ;;
esac
read -r package binary_package module archive <<<"$recipe"
sources=$builds/$package-source

# afl-clang-fast defines this by itself. With it, some libraries skip checksums and random seeds.
case $variant in
stock) compiler=(gcc) ;;
libfuzzer | libfuzzer-replay)
    compiler=(clang -fsanitize=fuzzer-no-link -DFUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION)
    ;;
afl) compiler=(env AFL_QUIET=1 "$afl/afl-clang-fast") ;;
cmplog) compiler=(env AFL_QUIET=1 AFL_LLVM_CMPLOG=1 "$afl/afl-clang-fast") ;;
*) die "there is no variant '$variant'" ;;
esac

# use_compiler COMMAND...: makes CC stand for it.
use_compiler() {
    printf '#!/usr/bin/env bash\nexec %s "$@"\n' "${*@Q}" >"$CC"
    chmod +x "$CC"
}

# build_archive PATH: the library is configured once, and each variant is made in a copy of that.
build_archive() (
    [[ ! -f $1 ]] || return 0
    say "building $name for ${variant%-replay} in $folder"
    install_packages sources peers
    export CC=$folder/cc CFLAGS=-O2
    [[ -d $sources ]] || fetch_source "$package" "$sources" "$binary_package"
    rm -rf "$folder/work"
    if [[ ! -d $folder/configured ]]; then
        use_compiler clang
        mkdir "$folder/work"
        (cd "$folder/work" && quietly "configure_$name")
        mv "$folder/work" "$folder/configured"
    fi
    use_compiler "${compiler[@]}"
    cp -a "$folder/configured" "$folder/work"
    (cd "$folder/work" && quietly "make_$name")
    mv "$folder/work/$archive" "$1"
    rm -rf "$folder/work"
)

build_harness() {
    local flags=() inputs=("$harness") static=$folder/${variant%-replay}.a
    install_packages product libraries
    [[ ! $module ]] || read -ra flags < <(pkg-config --cflags "$module")
    case $variant in
    stock)
        [[ ! $module ]] || needs=$(pkg-config --libs "$module")
        flags+=(-shared -fPIC)
        ;;
    libfuzzer*)
        install_packages peers
        flags+=(-fsanitize=fuzzer)
        [[ $variant == libfuzzer ]] || inputs+=("$(build_mutator)")
        ;;
    afl | cmplog)
        build_afl
        inputs+=("$afl/libAFLDriver.a")
        ;;
    esac
    if [[ $archive && $variant != stock ]]; then
        build_archive "$static"
        inputs+=("$static" -lm)
    fi
    # shellcheck disable=SC2086 # a list of options
    quietly "${compiler[@]}" -O2 -g "${flags[@]}" "${inputs[@]}" $needs -o "$built.new"
    mv "$built.new" "$built"
}

mkdir -p "$folder"
built=$folder/$variant
[[ $variant != stock ]] || built=$folder/harness.so
[[ $built -nt $harness ]] || build_harness
echo "$built"
