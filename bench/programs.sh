#!/usr/bin/env bash
# Usage: bench/programs.sh [-t SECONDS] [PROGRAM...]
#
# Fuzzes the Truzz paper's programs as Debian ships them, without seeds. Fails unless, for each,
# coverage grows, stability is at least 99%, every crash also happens natively, and every queue
# entry gives the same stdout, stderr and exit status under `truzz-pt run` as natively. An entry on
# which native runs disagree among themselves (the program prints uninitialised memory, say) is
# counted as unsteady, and only its exit status is compared. A heap fault need not crash, and has to
# be confirmed by valgrind instead; so has a crash that depends on the heap's layout, which even the
# length of the input's path changes.
#
#   PROGRAM      nm, objdump, readelf, size, strip, djpeg, tiff2bw or tiffsplit (all of them)
#   -t SECONDS   for each campaign (60)
#
#   TRUZZ_PT     the fuzzer to check (this checkout's, built first)
set -euo pipefail
shopt -s nullglob
# shellcheck source=bench/common.sh
source "$(dirname "$(realpath "$0")")/common.sh"

least_stability=99 # percent
replay_limit=20    # seconds; far more than any queue entry may take
timed_out=124      # the status that timeout(1) gives
# Bytes, as in a campaign. Without it, a vast file would be cut short by the sandbox under `run` only.
file_limit=$((256 << 20))

seconds=60
while getopts t:h option; do
    case $option in
    t) seconds=$OPTARG ;;
    h) usage 0 ;;
    *) usage 2 ;;
    esac
done
shift $((OPTIND - 1))
(($#)) || set -- "${paper_programs[@]}"
require_count -t "$seconds"
require_programs "${paper_programs[*]}" "$@"

# replay NAME FILE COMMAND...: runs the command in a new directory that holds FILE as `input`.
# Leaves NAME.out, NAME.err and `status`.
replay() {
    rm -rf replay && mkdir replay && cp "$2" replay/input
    status=0
    # The outer redirection silences the shell's own report of a crash.
    { env -C replay prlimit --fsize="$file_limit" timeout "$replay_limit" "${@:3}" \
        >"$1.out" 2>"$1.err" </dev/null || status=$?; } 2>/dev/null
}

is_real_crash() {
    [[ $1 != *,heap:* ]] || { heap_fault_is_real "$1"; return; }
    [[ $1 != *,oom,* ]] || { fills_memory "$1"; return; }
    replay native "$1" "${target[@]/@@/input}"
    is_crash_status "$1" "$status" || valgrind_objects "$1"
}

prints_as_natively() {
    cmp -s native.out "$1.out" && cmp -s native.err "$1.err"
}

runs_as_natively() {
    replay native "$1" "${target[@]/@@/input}"
    local expected=$status
    replay traced "$1" "$fuzzer" run -i input -- "${target[@]}"
    ((status == expected && status != timed_out)) || return 1
    prints_as_natively traced && return
    for _ in {1..5}; do
        replay again "$1" "${target[@]/@@/input}"
        prints_as_natively again || { echo "$1" >>unsteady && return; }
    done
    return 1
}

row() {
    printf '%-10s %8s %7s %7s %7s %9s %7s %6s %6s %6s %8s  %s\n' "$@"
}

# Prints the program's row, and fails if it misses a criterion.
check_program() {
    set_command "$1"
    if ! fuzz_corpus "$1" "$seconds"; then
        row "$1" - - - - - - - - - - 'FAILED: campaign'
        return 1
    fi

    local crashes=("$1"/default/crashes/id*) queue=("$1"/default/queue/id*)
    local speed start middle end stability false_crashes different misses=
    speed=$(rate "$1") || misses+=' rate'
    read -r start middle end < <(edge_history "$1" "$seconds")
    stability=$(statistic "$1" stability)
    false_crashes=$(count_failures is_real_crash "${crashes[@]}")
    : >unsteady
    different=$(count_failures runs_as_natively "${queue[@]}")

    ((end > start)) || misses+=' coverage'
    [[ $stability =~ ^[0-9]+ ]] && ((BASH_REMATCH[0] >= least_stability)) || misses+=' stability'
    ((false_crashes == 0)) || misses+=' crashes'
    ((different == 0 && ${#queue[@]} > 0)) || misses+=' output'
    local verdict=${misses:+FAILED:$misses}
    row "$1" "${speed%.*}" "$start" "$middle" "$end" "$stability" "${#crashes[@]}" \
        "$false_crashes" "${#queue[@]}" "$different" "$(wc -l <unsteady)" "${verdict:-ok}"
    [[ -z $misses ]] && rm -rf "$1"
}

find_fuzzer
install_packages targets valgrind
enter_work_directory
ulimit -c 0

echo "start, middle, end: edges; false: crashes that are not confirmed; differ: queue entries"
row program execs/s start middle end stability crashes false queue differ unsteady verdict
check_programs "$@"
