# shellcheck shell=bash disable=SC2034,SC2154 # evaluate.sh shares its variables
# What each program needs to be evaluated: seeds, and a neutral build of Debian's source for it.

# shellcheck source=bench/binutils.sh
source "$root/bench/binutils.sh"

arguments+=([cmark]='@@' [giftext]='@@' [pngcheck]='-v @@')

# Debian's source package, and the program's path in a build of it.
declare -A sources=(
    [djpeg]='libjpeg-turbo out/djpeg-static'
    [tiff2bw]='tiff out/tools/tiff2bw'
    [tiffsplit]='tiff out/tools/tiffsplit'
    [cmark]='cmark out/src/cmark'
    [giftext]='giflib giftext'
    [pngcheck]='pngcheck pngcheck'
)
declare -A neutral=() cmplog=() # paths, by program

cmake_build() {
    cmake -G Ninja -B out -DCMAKE_BUILD_TYPE=Release "${@:2}" && cmake --build out --target "$1"
}

# compile PROGRAM, in its source folder. Its own library is linked in, so that its edges count.
# The date is fixed, for a folder of results takes only the build that it began with, bit for bit.
compile() {
    local -x CC=afl-clang-fast CXX=afl-clang-fast++ SOURCE_DATE_EPOCH=${SOURCE_DATE_EPOCH:-0}
    case $1 in
    djpeg) cmake_build djpeg-static -DENABLE_SHARED=OFF -DWITH_SIMD=OFF -DWITH_TURBOJPEG=OFF ;;
    tiff*) cmake_build "$1" -DBUILD_SHARED_LIBS=OFF -Dcxx=OFF ;;
    cmark) cmake_build cmark_exe -DCMARK_SHARED=OFF -DCMARK_TESTS=OFF ;;
    giftext) # Debian 12's clang ignores SOURCE_DATE_EPOCH
        "$CC" -Wno-builtin-macro-redefined -D__DATE__='"Jan  1 1970"' -D__TIME__='"00:00:00"' \
            -o giftext giftext.c getarg.c qprintf.c dgif_lib.c gifalloc.c gif_err.c \
            openbsd-reallocarray.c
        ;;
    pngcheck) "$CC" -DUSE_ZLIB -o pngcheck pngcheck.c -lz ;;
    esac
}

# fetch_source PACKAGE PROGRAM FOLDER: the source of the installed version, or else the newest to be
# had. It comes from apt's own mirrors, through lists of our own, so the system's stay as they are.
fetch_source() (
    local state=${3%/*}/apt installed versions version
    local options=(-o "Dir::Etc::SourceList=$state/sources.list" -o Dir::Etc::SourceParts=-
        -o "Dir::State::Lists=$state/lists" -o "Dir::Cache=$state")
    rm -rf "$state/download" && mkdir -p "$state"/{lists/partial,download} || exit
    cd "$state/download" || exit
    # shellcheck disable=SC2016 # apt expands these
    apt-get indextargets --format 'deb-src $(REPO_URI) $(RELEASE) $(COMPONENT)' 'Origin: Debian' \
        'Identifier: Packages' | sort -u >../sources.list
    quietly apt-get "${options[@]}" update
    installed=$(dpkg-query -W -f '${source:Version}' "$(dpkg-query -S "/usr/bin/$2" | cut -d : -f 1)")
    mapfile -t versions < <(apt-cache "${options[@]}" showsrc --only-source "$1" |
        awk -v tried="$installed" '$1 == "Version:" && $2 != tried { print $2 }' | sort -urV)
    for version in "$installed" "${versions[@]}"; do
        quietly apt-get -qq "${options[@]}" source --only-source "$1=$version" || continue
        [[ $version == "$installed" ]] || say "judging $1 $installed on the source of $version"
        mv -T -- */ "$3"
        exit
    done
    die "apt's mirrors have no source of $1; it can be unpacked as $3 by hand"
)

# Sets neutral[PROGRAM], after building it if need be.
find_neutral() {
    local package path folder=${XDG_CACHE_HOME:-$HOME/.cache}/truzz-pt/neutral
    read -r package path <<<"${sources[$1]}"
    folder+=/$package
    if [[ ! -x $folder/$path ]]; then
        say "building $1 with afl-clang-fast in $folder"
        (install_packages sources) || return
        [[ -d $folder ]] || fetch_source "$package" "$1" "$folder" || return
        (cd "$folder" && quietly compile "$1") || return
    fi
    grep -qs __AFL_SHM_ID "$folder/$path" && neutral[$1]=$folder/$path
}

# Fills `neutral` and `cmplog`, and moves the programs that have no neutral build to `unjudged`.
find_builds() {
    local program judged=()
    for program in "${programs[@]}"; do
        [[ -x /usr/bin/$program ]] || install_packages targets held_out
        if [[ ! -v sources[$program] ]]; then
            find_binutils "$program"
            neutral[$program]=$(instrumented "$program")
        elif ! find_neutral "$program"; then
            say "$program has no neutral build, so it is left out; the cause is above"
            unjudged+=("$program")
            continue
        fi
        if [[ " ${fuzzers[*]} " == *' afl++ '* ]]; then
            AFL_LLVM_CMPLOG=1 AFL_BINUTILS=$afl_build-cmplog find_binutils "$program"
            cmplog[$program]=$(instrumented "$program")
        fi
        judged+=("$program")
    done
    programs=("${judged[@]}")
}

# A 16 by 16 colour picture as PPM.
picture() {
    printf 'P6 16 16 255\n'
    seq 1000 | tr -d '\n' | tr 0-9 '\000\377\040\300\100\240\020\200\340\140' | cut -zb 1-767
}

# draw FORMAT: a small picture in seeds/.
draw() {
    gnuplot -e "set terminal $1 size 16,16; set output 'seeds/line'; unset tics;
                set margins 0,0,0,0; plot x notitle"
}

# seed PROGRAM: makes the folder `seeds`, of small valid files that owe nothing to any fuzzer.
seed() {
    [[ -v sources[$1] ]] || { make_seeds && return; }
    mkdir seeds
    case $1 in
    djpeg)
        picture | cjpeg >seeds/baseline
        picture | cjpeg -grayscale -progressive >seeds/progressive
        ;;
    tiff*)
        picture >picture.ppm
        ppm2tiff -c none picture.ppm seeds/plain
        ppm2tiff -c lzw picture.ppm seeds/lzw
        ;;
    cmark) printf '%s\n' '# Title' '' '- *a* [b](c)' '' '> quote' '' '    code' >seeds/text ;;
    giftext) draw gif ;;
    pngcheck) draw png ;;
    esac
}
