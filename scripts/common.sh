# shellcheck shell=bash
# What the scripts share: the Debian packages, and how to install and to build. Nothing here reads
# stdin or writes to stdout, which belong to the fuzzer.

root=$(dirname "$(dirname "$(realpath "${BASH_SOURCE[0]}")")")

# PACKAGE, or PACKAGE=COMMAND where that command will do wherever it came from.
declare -A packages=(
    [product]='gcc=gcc libc6-dev cmake=cmake ninja-build=ninja pkg-config=pkg-config
               libelf-dev libzydis-dev libipt-dev libxxhash-dev libopenblas0-serial zlib1g-dev
               libdw-dev libjansson-dev libnats-dev libssl-dev libseccomp-dev libpcap-dev'
    [tests]='chromium=chromium g++=g++ libcriterion-dev musl-tools=musl-gcc unzip=unzip
             afl++ libclang-rt-dev lld gnuplot-nox=gnuplot gdb=gdb
             nats-server openssl pngcheck groff-base=groff golang-go=go rustc=rustc
             python3-scipy python3-matplotlib'
    [package]='dpkg-dev file=file git=git util-linux=setpriv'
    [targets]='binutils libtiff-tools libjpeg-turbo-progs'
    [programs]='binutils bzip2 cmark cpio device-tree-compiler expat ffmpeg file flac
                gettext giflib-tools gojq gzip hexyl jq libarchive-tools
                libjpeg-turbo-progs libtiff-tools libxml2-utils lua5.4 lz4 openssl perl pngcheck
                poppler-utils python3 qpdf ripgrep shfmt sqlite3 tar tidy unzip webp xz-utils zip
                zstd
                b3sum clang dav1d graphicsmagick gron lbzip2 libavif-bin libjxl-tools
                libopenjp2-tools libvips-tools minify pbzip2 pigz pixz plzip tabix tarlz'
    [formats]='binutils gnutls-bin libavif-bin libheif-examples libopenjp2-tools libtiff-tools ffmpeg
               netpbm openssl unzip vorbis-tools wabt wavpack webp zip'
    [languages]='duktape jq mujs sqlite3'
    [threads]='clang gojq shfmt xz-utils zstd'
    [servers]='curl dcmtk dnsmasq-base iproute2=ip openssh-client=ssh-keygen'
    [perf]='linux-perf=perf'
    [pt_driver]='gcc=gcc make=make meson ninja-build=ninja pkg-config=pkg-config python3 patch=patch
                 dpkg-dev=dpkg-source xz-utils=xz libglib2.0-dev libpixman-1-dev zlib1g-dev
                 libattr1-dev libcap-ng-dev libfdt-dev seabios qemu-system-data busybox-static
                 util-linux=setpriv'
    [strace]='strace=strace'
    [valgrind]='valgrind=valgrind'
    [faults]='g++=g++ clang=clang libclang-rt-dev musl-tools=musl-gcc bzip2 cmark jq xz-utils'
    [pictures]='aha=aha chromium=chromium fonts-dejavu-core pngquant=pngquant tmux=tmux'
    [lint]='clang-format=clang-format clang-tidy=clang-tidy shellcheck=shellcheck mypy
            libxml2-dev libexpat1-dev libjpeg-dev libtiff-dev libsqlite3-dev libzstd-dev
            liblcms2-dev libpcap0.8-dev'
    [python]='python3'
    [statistics]='python3-scipy python3-matplotlib'
    [afl]='afl++ libclang-rt-dev'
    [binutils]='binutils-source make=make xz-utils=xz bison=bison flex=flex'
    [sources]='dpkg-dev=dpkg-source bzip2=bzip2 xz-utils=xz cmake=cmake ninja-build=ninja
               zlib1g-dev libjpeg-dev'
    [libraries]='libxml2-dev libexpat1-dev libjpeg-dev libtiff-dev libsqlite3-dev libzstd-dev
                 liblcms2-dev libpcap0.8-dev zstd=zstd'
    [peers]='clang=clang libclang-rt-dev llvm llvm-dev g++=g++ make=make nasm=nasm tcl=tclsh
             autoconf automake libtool bison=bison flex=flex libicu-dev liblzma-dev'
    [patches]='exif patch=patch'
    [ptt]='yasm=yasm'
    [held_out]='cmark giflib-tools pngcheck'
    [xz]='xz-utils=xz'
)

say() {
    printf 'truzz-pt: %s\n' "$*" >&2
}

die() {
    say "$@"
    exit 1
}

# Runs a command, and shows its output only if it fails.
quietly() {
    local output
    output=$("$@" 2>&1 </dev/null) && return
    printf '%s\n' "$output" >&2
    return 1
}

is_installed() {
    [[ $1 == *=* ]] && command -v "${1#*=}" >/dev/null && return
    [[ $(dpkg-query -W -f '${db:Status-Status}\n' "${1%=*}" 2>/dev/null) =~ (^|$'\n')installed ]]
}

# install_packages GROUP...: installs those that are missing.
install_packages() {
    local group entry missing=()
    for group; do
        for entry in ${packages[$group]}; do
            is_installed "$entry" || missing+=("${entry%=*}")
        done
    done
    ((${#missing[@]})) || return 0
    if ! command -v apt-get >/dev/null; then
        say "there is no apt here; if the build fails, install your system's ${missing[*]}"
        return
    fi

    local apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=120)
    local remedy="as root, run: apt-get install ${missing[*]}"
    if ((EUID != 0)); then
        command -v sudo >/dev/null || die "packages are missing and there is no sudo; $remedy"
        apt=(sudo "${apt[@]}")
    fi
    say "installing ${missing[*]}"
    # One unreachable source fails the update, yet the others may have all that we need.
    quietly "${apt[@]}" update || true
    quietly "${apt[@]}" install -y --no-install-recommends "${missing[@]}" ||
        die "cannot install the packages; $remedy"
}

# Whether the build directory was made by Ninja for this checkout, where it is now.
is_configured() {
    [[ -f $1/build.ninja ]] && grep -qsxF "CMAKE_HOME_DIRECTORY:INTERNAL=$root" "$1/CMakeCache.txt"
}

# configure PRESET DIRECTORY [CMAKE-OPTION...]
configure() {
    is_configured "$2" || rm -rf "$2/CMakeCache.txt" "$2/CMakeFiles"
    quietly cmake -S "$root" -B "$2" --preset "$1" "${@:3}" || die "cannot configure the build"
}

# Brings build/truzz-pt up to date. A build directory that has the tests keeps them.
build_product() (
    install_packages product
    mkdir -p "$root/build"
    exec 9<"$root/build"
    flock 9 # several fuzzers may be started at once
    [[ -x $root/build/truzz-pt ]] || say "building"
    is_configured "$root/build" || configure release "$root/build" -DTRUZZ_TESTS=OFF
    quietly cmake --build "$root/build" --target truzz-pt || die "the build failed"
)
