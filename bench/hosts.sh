#!/usr/bin/env bash
# Usage: bench/hosts.sh [-t SECONDS] [-H 'HOST...'] [-n] [PROGRAM...]
#
# Each host fuzzes each program from the built-in samples, with Truzz and without it, side by side.
# Fails unless every campaign ends with more edges than it had after the dry run.
#
#   PROGRAM      any of the Truzz paper's (readelf and djpeg)
#   -t SECONDS   for each campaign (60)
#   -H HOSTS     the hosts to try (the paper's six)
#   -n           also judge binutils' queues on the neutral build, as bench/coverage.sh does
#
#   TRUZZ_PT     the fuzzer to measure (this checkout's, built first)
set -euo pipefail
# shellcheck source=bench/common.sh
source "$(dirname "$(realpath "$0")")/common.sh"
# shellcheck source=bench/binutils.sh
source "$root/bench/binutils.sh"

seconds=60 hosts=(afl aflfast mopt fuzzfactory neuzz greyone) judged=''
while getopts t:H:nh option; do
    case $option in
    t) seconds=$OPTARG ;;
    H) read -ra hosts <<<"$OPTARG" ;;
    n) judged=$binutils_programs ;;
    h) usage 0 ;;
    *) usage 2 ;;
    esac
done
shift $((OPTIND - 1))
(($#)) || set -- readelf djpeg
require_count -t "$seconds"
require_programs "${paper_programs[*]}" "$@"

# fuzz NAME HOST [OPTION...]
fuzz() {
    campaign "$1" "$fuzzer" -o "$1" -s 1 -V "$seconds" --host "${@:2}" -- "${target[@]}"
}

# report PROGRAM HOST on|off: prints a row, and counts a campaign that did not grow.
report() {
    local name=$1-$2-$3 start middle end neutral=- verdict=grew
    read -r start middle end < <(edge_history "$name" "$seconds")
    if ((end <= start)); then
        verdict=FLAT
        failures=$((failures + 1))
    fi
    [[ " $judged " != *" $1 "* ]] || neutral=$(neutral_edges "$1" "$name/default/queue")
    row "$@" "$(statistic "$name" execs_done)" "$start" "$middle" "$end" "$neutral" "$verdict"
}

row() {
    printf '%-9s %-11s %-5s %10s %6s %6s %6s %7s  %s\n' "$@"
}

export AFL_NO_UI=1
find_fuzzer
install_packages targets
[[ -z $judged ]] || find_binutils readelf
enter_work_directory

failures=0
row program host Truzz executions start half end neutral coverage
for program; do
    set_command "$program"
    for host in "${hosts[@]}"; do
        fuzz "$program-$host-on" "$host" &
        plain_status=0
        fuzz "$program-$host-off" "$host" --no-byte-analysis --no-seed-rank || plain_status=$?
        wait $! || exit 1
        ((plain_status == 0)) || exit 1
        report "$program" "$host" on
        report "$program" "$host" off
    done
done
((failures == 0)) || die "coverage did not grow in $failures campaigns"
