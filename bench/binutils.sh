# shellcheck shell=bash
# binutils built from Debian's source with afl-clang-fast: AFL++'s target, and the neutral judge of
# coverage. It is built once, in $AFL_BINUTILS or ~/.cache/truzz-pt/afl-binutils-VERSION.

# shellcheck disable=SC2034 # the scripts use it
binutils_programs='readelf nm objdump size strip'

# Each of AFL++'s tools would take AFL_BINUTILS for a typing error, and pause for two seconds.
export AFL_IGNORE_UNKNOWN_ENVS=1

# The path of a program in the instrumented build.
instrumented() {
    case $1 in
    nm | strip) echo "$afl_build/binutils/$1-new" ;;
    *) echo "$afl_build/binutils/$1" ;;
    esac
}

is_built() {
    local program
    for program; do
        grep -qs __AFL_SHM_ID "$(instrumented "$program")" || return
    done
}

build_binutils() (
    say "building binutils with afl-clang-fast in $afl_build; this takes some minutes, once"
    mkdir -p "$afl_build/source"
    cd "$afl_build" || exit
    tar -xf "$tarball" -C source --strip-components=1
    quietly source/configure CC=afl-clang-fast CXX=afl-clang-fast++ --disable-shared \
        --disable-nls --disable-werror --disable-{gdb,gas,ld,gold,gprof,gprofng}
    quietly make -j "$(nproc)" MAKEINFO=true all-binutils
)

# find_binutils PROGRAM...: sets `tarball` and `afl_build`, and builds what is missing there.
find_binutils() {
    local cache
    install_packages afl
    tarball=$(printf '%s\n' /usr/src/binutils/binutils-*.tar.xz | tail -n 1)
    cache=${XDG_CACHE_HOME:-$HOME/.cache}/truzz-pt
    afl_build=$(realpath -m -- "${AFL_BINUTILS:-$cache/afl-$(basename "$tarball" .tar.xz)}")
    is_built "$@" || build_binutils
    is_built "$@" || die "the programs in $afl_build are not instrumented; remove it and try again"
}

# An object file and an executable, both small, as AFL++ asks of seeds.
make_seeds() {
    mkdir seeds
    cat >seed.c <<'END'
int counter = 1;
const char greeting[] = "hello";
int step(int by) { return counter += greeting[by]; }
void _start(void) { for (;;) step(1); }
END
    gcc -Os -c seed.c -o seeds/object
    gcc -Os -static -nostdlib -Wl,-z,noseparate-code seed.c -o seeds/executable
}

# covered_edges FOLDER: a line for each edge that its files cover in `target`, an instrumented build.
# It works in the current directory.
covered_edges() {
    local map
    map=$(mktemp -p .)
    # The status is that of the last input.
    afl-showmap -q -C -e -t 1000 -i "$1" -o "$map" -- "${target[@]}" >/dev/null 2>&1 </dev/null || true
    [[ -s $map ]] || die "afl-showmap saw no edges from the files in $1"
    cut -d : -f 1 "$map"
}

# neutral_edges PROGRAM FOLDER: how many edges the folder's files cover in the instrumented binutils.
neutral_edges() {
    local target
    set_command "$1" "$(instrumented "$1")"
    covered_edges "$2" | wc -l
}
