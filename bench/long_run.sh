#!/usr/bin/env bash
# Checks that a campaign's memory stays flat, apart from its corpus.
#
#   bench/long_run.sh [-t SECONDS] [PROGRAM]
#
# Fuzzes PROGRAM (default: readelf) for SECONDS (default: 3600), and prints twelve samples of the
# fuzzer's private memory, of its corpus, of the processes below it, and of its open files. Fails if,
# after the first quarter, memory grew by more than the corpus explains, or descriptors leaked.
set -euo pipefail
# shellcheck source=bench/common.sh
source "$(dirname "$(realpath "$0")")/common.sh"

readonly samples=12
# An entry holds its bytes, a probability for each, and a record with its name and perhaps its edges.
readonly copies=2 entry_kb=2
readonly slack_kb=4096 slack_files=4 # translations, the allocator's spare room, a file being written

seconds=3600
while getopts t:h option; do
    case $option in
    t) seconds=$OPTARG ;;
    h) usage 0 ;;
    *) usage 2 ;;
    esac
done
shift $((OPTIND - 1))
(($# <= 1)) || usage 2
program=${1:-readelf}
require_count -t "$seconds"
((seconds >= samples)) || bad_usage "-t takes at least $samples seconds"
require_programs "${paper_programs[*]}" "$program"

private_kb() {
    awk '$1 == "RssAnon:" { kb = $2 } END { print kb + 0 }' "/proc/$1/status" 2>/dev/null || echo 0
}

# The private memory of all that descends from a process.
descendants_kb() {
    local child children=() total=0
    read -ra children 2>/dev/null <"/proc/$1/task/$1/children" || true
    for child in "${children[@]}"; do
        total=$((total + $(private_kb "$child") + $(descendants_kb "$child")))
    done
    echo "$total"
}

find_fuzzer
enter_work_directory
set_command "$program"
"$fuzzer" -o out -V $((seconds + 60)) -- "${target[@]}" >out.log 2>&1 </dev/null &
pid=$!

printf '%8s %12s %8s %10s %10s %10s %10s %6s\n' \
    seconds executions entries corpus_kb fuzzer_kb beyond_kb target_kb files
for ((sample = 1; sample <= samples; sample++)); do
    sleep $((seconds / samples))
    kill -0 "$pid" 2>/dev/null || die "the campaign ended early: $(tail -n 1 out.log)"
    read -r entries corpus_kb < <(find out/default/queue -type f -printf '%s\n' |
        awk '{ bytes += $1 } END { print NR, int(bytes / 1024) }')
    fuzzer_kb=$(private_kb "$pid")
    beyond_kb=$((fuzzer_kb - copies * corpus_kb - entry_kb * entries))
    files=$(find "/proc/$pid/fd" -mindepth 1 | wc -l)
    printf '%8d %12d %8d %10d %10d %10d %10d %6d\n' $((sample * (seconds / samples))) \
        "$(statistic out execs_done)" "$entries" "$corpus_kb" "$fuzzer_kb" "$beyond_kb" \
        "$(descendants_kb "$pid")" "$files"
    if ((sample == samples / 4)); then
        early_kb=$beyond_kb early_files=$files
    fi
done
kill "$pid"
wait "$pid" || die "the campaign failed: $(tail -n 1 out.log)"

echo "beyond the corpus, memory changed by $((beyond_kb - early_kb)) KB after the first quarter"
((beyond_kb - early_kb <= slack_kb)) || die "memory is not flat"
((files - early_files <= slack_files)) || die "descriptors leak"
