#!/usr/bin/env bash
# Checks that importing seeds and resuming a queue cost in proportion to their number.
#
#   bench/many_seeds.sh [-n SEEDS]
#
# Runs readelf on a tenth of SEEDS (default: 100000) and on all of them: once as seeds, of which
# only the novel ones are queued, and twice as a queue that holds every one, without a checkpoint
# and with it. Prints seconds, peak memory and the lines of progress shown. Fails if ten times the
# inputs cost over fifteen times the time or the memory, or if a long start shows no progress.
set -euo pipefail
# shellcheck source=bench/common.sh
source "$(dirname "$(realpath "$0")")/common.sh"

readonly worst_ratio=15
readonly silent_ms=3000 # a start may take this long without a word

count=100000
while getopts n:h option; do
    case $option in
    n) count=$OPTARG ;;
    h) usage 0 ;;
    *) usage 2 ;;
    esac
done
((OPTIND > $#)) || usage 2
require_count -n "$count"
((count >= 10)) || bad_usage "-n takes at least 10"

# make_inputs FOLDER COUNT: an ELF sample with three bytes changed, under AFL's names.
make_inputs() {
    mkdir -p "$1"
    od -An -v -tu1 sample/default/queue/*orig:elf64.o | awk -v folder="$1" -v count="$2" '
        { for (i = 1; i <= NF; i++) bytes[size++] = $i }
        END {
            for (id = 0; id < count; id++) {
                split("", changed)
                for (i = 0; id > 0 && i < 3; i++)
                    changed[int(rand() * size)] = int(rand() * 256)
                file = sprintf("%s/id:%06d,%s", folder, id, id ? "src:000000,op:havoc" : "orig:o")
                for (i = 0; i < size; i++)
                    printf "%c", (i in changed ? changed[i] : bytes[i]) + 0 >file
                close(file)
            }
        }'
}

# measure STEP INPUTS OPTION...: prints a row, and keeps the time and the memory under "STEP INPUTS".
measure() {
    local began=${EPOCHREALTIME/./} pid kb=0 key value lines took
    "$fuzzer" "${@:3}" -E 1 -- "${target[@]}" >"$1-$2.log" 2>&1 </dev/null &
    pid=$!
    while kill -0 "$pid" 2>/dev/null; do
        while read -r key value _; do
            [[ $key != VmHWM: ]] || kb=$value
        done 2>/dev/null <"/proc/$pid/status" || true
        sleep 0.02
    done
    wait "$pid" || die "$1 failed: $(tail -n 1 "$1-$2.log")"
    took=$(((${EPOCHREALTIME/./} - began) / 1000))
    ms["$1 $2"]=$took peak["$1 $2"]=$kb
    lines=$(grep -cE ': [0-9,]+ (of [0-9,]+, edges|so far)' "$1-$2.log" || true)
    printf '%-10s %8d %9d %9d %9d\n' "$1" "$2" "$took" "$kb" "$lines"
    ((lines > 0 || took < silent_ms)) || die "$1 showed no progress"
}

find_fuzzer
enter_work_directory
set_command readelf
campaign sample "$fuzzer" -o sample -E 1 -- "${target[@]}"
declare -A ms peak
few=$((count / 10))

printf '%-10s %8s %9s %9s %9s\n' step inputs ms peak_kb progress
for inputs in "$few" "$count"; do
    make_inputs "queue-$inputs/default/queue" "$inputs"
    measure import "$inputs" -i "queue-$inputs/default/queue" -o "seeds-$inputs"
    measure takeover "$inputs" -i - -o "queue-$inputs"
    measure resume "$inputs" -i - -o "queue-$inputs"
done

steep=()
for step in import takeover resume; do
    small="$step $few" large="$step $count"
    awk -v step="$step" -v worst=$worst_ratio \
        -v t="${ms[$small]}" -v T="${ms[$large]}" -v m="${peak[$small]}" -v M="${peak[$large]}" \
        'BEGIN {
            printf "%s: %.1f times the time, %.1f times the memory\n", step, T / t, M / m
            exit T > worst * t || M > worst * m
        }' || steep+=("$step")
done
((${#steep[@]} == 0)) || die "more than in proportion: ${steep[*]}"
