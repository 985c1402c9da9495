#!/usr/bin/env bash
# Usage: bench/heap_check.sh [-t SECONDS] [-c DIR] [PROGRAM...]
#
# Holds the heap checker to valgrind, and measures what it costs. Each program is fuzzed without
# seeds, and its whole corpus is then run under the checker. Fails if valgrind does not confirm a
# report, or if the checker takes a tenth of a campaign of a minute or more. Its cost is shown twice:
# as its share of the timed campaign, and as the extra time that one -s/-E campaign takes over
# --heap-check off.
#
#   PROGRAM      nm, objdump, readelf, size, strip, djpeg, tiff2bw or tiffsplit (all of them)
#   -t SECONDS   for each of a program's three campaigns (60)
#   -c DIR       check the corpora in DIR/PROGRAM instead, and measure nothing
#
#   TRUZZ_PT     the fuzzer to check (this checkout's, built first)
set -euo pipefail
shopt -s nullglob
# shellcheck source=bench/common.sh
source "$(dirname "$(realpath "$0")")/common.sh"

cost_limit=10 # percent
# Seconds. The checker translates the program anew and checks every new entry whatever that costs,
# so its budget holds only once that is a small part of the campaign.
judged_from=60

seconds=60 corpora=
while getopts t:c:h option; do
    case $option in
    t) seconds=$OPTARG ;;
    c) corpora=$(realpath -e -- "$OPTARG") || exit 2 ;;
    h) usage 0 ;;
    *) usage 2 ;;
    esac
done
shift $((OPTIND - 1))
(($#)) || set -- "${paper_programs[@]}"
require_count -t "$seconds"
require_programs "${paper_programs[*]}" "$@"

# check_corpus NAME DIR: a campaign that ends after its seeds has checked each of them.
check_corpus() {
    campaign "$1" "$fuzzer" -i "$2" -o "$1" -E 1 -- "${target[@]}"
}

# Where nothing is reported, this shows that both tools would have spoken.
try_control() {
    cc -O0 -x c -o control - <<<'#include <stdio.h>
        #include <stdlib.h>
        int main(void) { char *block = calloc(9, 1); return block[getchar() == 33 ? 9 : 8]; }'
    target=("$work/control")
    mkdir control.seeds && printf . >control.seeds/clean && printf ! >control.seeds/faulty
    check_corpus control.out control.seeds
    local reports=(control.out/default/crashes/*',heap:'*)
    ((${#reports[@]} == 1)) && heap_fault_is_real "${reports[0]}" &&
        ! heap_fault_is_real control.seeds/clean
}

# milliseconds_for NAME MODE EXECS
milliseconds_for() {
    local start=${EPOCHREALTIME/./}
    campaign "$1" "$fuzzer" -o "$1" -s 1 -E "$3" --heap-check "$2" -- "${target[@]}" || return
    echo $(((${EPOCHREALTIME/./} - start) / 1000))
}

percent() {
    awk -v part="$1" -v whole="$2" 'BEGIN { printf "%.1f\n", 100 * part / whole }'
}

# Sets `share` and `extra`, in percent.
measure() {
    local execs without with
    fuzz_corpus "$1" "$seconds" || return
    share=$(percent "$(statistic "$1" heap_check_ms)" $((seconds * 1000)))
    execs=$(statistic "$1" execs_done)
    without=$(milliseconds_for "$1.off" off "$execs") || return
    with=$(milliseconds_for "$1.new" new "$execs") || return
    extra=$(percent $((with - without)) "$without")
}

row() {
    printf '%-10s %8s %8s %12s %8s %8s  %s\n' "$@"
}

# Prints the program's row, and fails if it misses a criterion.
check_program() {
    local share=- extra=- corpus=${corpora:+$corpora/$1} misses=
    set_command "$1"
    if ! { [[ $corpus ]] || measure "$1"; } ||
        ! check_corpus "$1.corpus" "${corpus:-$1/default/queue}"; then
        row "$1" - - - - - 'FAILED: campaign'
        return 1
    fi

    local reports=("$1"{,.new,.corpus}/default/crashes/*',heap:'*) checked unconfirmed
    checked=$(statistic "$1.corpus" heap_checks)
    unconfirmed=$(count_failures heap_fault_is_real "${reports[@]}")
    ((checked > 0)) || misses+=' unchecked'
    ((unconfirmed == 0)) || misses+=' reports'
    [[ $share == - ]] || ((seconds < judged_from || ${share%.*} < cost_limit)) || misses+=' cost'
    local verdict=${misses:+FAILED:$misses}
    row "$1" "$checked" "${#reports[@]}" "$unconfirmed" "$share" "$extra" "${verdict:-ok}"
    [[ -z $misses ]] && rm -rf "$1"{,.off,.new,.corpus}
}

find_fuzzer
install_packages product targets valgrind
enter_work_directory
ulimit -c 0

try_control || die "a planted overflow was not both reported and confirmed"
[[ $corpora ]] || ((seconds >= judged_from)) ||
    echo "the cost is shown, but judged only from -t $judged_from"
row program checked reports unconfirmed 'share %' 'extra %' verdict
check_programs "$@"
