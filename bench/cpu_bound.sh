#!/usr/bin/env bash
# Usage: bench/cpu_bound.sh [-n TRIALS]
#
# What translation costs in long runs, with edges counted: the wall time of `truzz-pt edges`, its
# start-up and translation included, over that of the program alone. Each is the best of its trials.
#
#   -n TRIALS    for each program (5)
#
#   TRUZZ_PT     the fuzzer to measure (this checkout's, built first)
set -euo pipefail
# shellcheck source=bench/common.sh
source "$(dirname "$(realpath "$0")")/common.sh"

trials=5
while getopts n:h option; do
    case $option in
    n) trials=$OPTARG ;;
    h) usage 0 ;;
    *) usage 2 ;;
    esac
done
((OPTIND > $#)) || usage 2
require_count -n "$trials"

microseconds() {
    local start=${EPOCHREALTIME/./}
    "$@" >/dev/null 2>log </dev/null || die "$* failed: $(<log)"
    echo $((${EPOCHREALTIME/./} - start))
}

# compare COMMAND...: the files are larger than an input may be, so they are plain arguments.
compare() {
    local trial native translated
    for ((trial = 0; trial < trials; trial++)); do
        native=$(microseconds "$@")
        translated=$(microseconds "$fuzzer" edges -t 600000 -i empty -- "$@")
        echo "$native $translated"
    done | awk -v name="$1 $2" '
        NR == 1 || $1 < native { native = $1 }
        NR == 1 || $2 < ours { ours = $2 }
        END { printf "%-12s %9.2f %9.2f %7.2f\n", name, native / 1e6, ours / 1e6, ours / native }'
}

find_fuzzer
install_packages targets peers
enter_work_directory
: >empty
cp -L /usr/lib/x86_64-linux-gnu/libc.so.6 large.so
cat /usr/lib/x86_64-linux-gnu/{libc.so.6,libm.so.6,libbfd-*.so} /usr/bin/{bash,readelf} | xz >part.xz
cat part.xz{,,,,,,,} >large.xz

printf '%-12s %9s %9s %7s\n' program native/s truzz-pt ratio
compare xz -dc "$work/large.xz"
compare objdump -D "$work/large.so"
