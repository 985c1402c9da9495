#!/usr/bin/env bash
# Usage: bench/backends.sh [-t SECONDS] [-c DIR] [PROGRAM...]
#
# Fuzzes the Truzz paper's programs, and fails unless translate, pt-soft with libipt and pt-soft
# with the fast decoder give identical edges and hit counts over each corpus.
#
#   PROGRAM      nm, objdump, readelf, size, strip, djpeg, tiff2bw or tiffsplit (all of them)
#   -t SECONDS   for each campaign (10)
#   -c DIR       take the corpus in DIR/PROGRAM instead of fuzzing
#
#   TRUZZ_PT     the fuzzer to check (this checkout's, built first)
set -euo pipefail
# shellcheck source=bench/common.sh
source "$(dirname "$(realpath "$0")")/common.sh"

seconds=10
corpora=
while getopts t:c:h option; do
    case $option in
    t) seconds=$OPTARG ;;
    c) corpora=$(realpath -e -- "$OPTARG") ;;
    h) usage 0 ;;
    *) usage 2 ;;
    esac
done
shift $((OPTIND - 1))
(($#)) || set -- "${paper_programs[@]}"
require_count -t "$seconds"
require_programs "${paper_programs[*]}" "$@"

# edges NAME OPTION...: leaves the corpus's edges in NAME.edges, and the messages in NAME.log.
edges() {
    "$fuzzer" edges -i "$corpus" "${@:2}" -- "${target[@]}" >"$1.edges" 2>"$1.log"
}

# verdict PROGRAM DECODER. The messages must match too: one would tell of a fall-back to libipt.
verdict() {
    if edges "$1.$2" --trace pt-soft --decoder "$2" &&
        cmp -s "$1.translate.edges" "$1.$2.edges" && cmp -s "$1.translate.log" "$1.$2.log"; then
        echo identical
    else
        echo DIFFERENT
    fi
}

row() {
    printf '%-10s %7s %7s %12s %10s %10s\n' "$@"
}

# Prints the program's row, and fails if the back ends differ.
check_program() {
    local corpus=${corpora:+$corpora/$1} libipt fast
    set_command "$1"
    if [[ -z $corpus ]]; then
        fuzz_corpus "$1" "$seconds" || return
        corpus=$1/default/queue
    fi
    if ! edges "$1.translate" --trace translate || [[ ! -s $1.translate.edges ]]; then
        say "$1 gives no edges under translate; see $1.translate.log"
        return 1
    fi

    libipt=$(verdict "$1" libipt)
    fast=$(verdict "$1" fast)
    row "$1" "$(find "$corpus/" -type f | wc -l)" "$(wc -l <"$1.translate.edges")" \
        "$(awk '{ hits += $3 } END { printf "%.0f", hits }' "$1.translate.edges")" "$libipt" "$fast"
    [[ $libipt == identical && $fast == identical ]]
}

find_fuzzer
install_packages targets
enter_work_directory

echo "libipt, fast: the edges and hits of pt-soft with that decoder, against those of translate"
row program inputs edges hits libipt fast
check_programs "$@"
