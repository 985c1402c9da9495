#!/usr/bin/env bash
# Usage: tests/pt_driver/checks.sh [CHECK[:root|:user]...]
#
# What scripts/test-pt-driver.sh runs in the emulated machine: each check as root and as an ordinary
# user. It changes the kernel's settings, so it is not for a real machine.
set -euo pipefail

self=$(realpath "$0")
root=${self%/tests/*}
truzz=$root/build/truzz-pt
guests=$root/build/tests/guests

# The programs of the Truzz paper: the seeds, then the command.
papers_programs=('elf-set nm -C @@' 'elf-set objdump -D @@' 'elf-set readelf -a @@' 'elf-set size @@'
    'elf-set strip -o tmp_file @@' 'jpeg-set djpeg @@' 'tiff-set tiff2bw @@ /dev/null'
    'tiff-set tiffsplit @@ part')

fail() {
    echo "$*" >&2
    exit 1
}

# statistic CAMPAIGN NAME
statistic() {
    sed -n "s/^$2 *: //p" "$(find "$1" -name fuzzer_stats)"
}

# The unit itself, judged by perf's decoder: it must count the turns of a loop that we know.
check_perf() {
    local event turns
    printf h >input
    for event in intel_pt//u intel_pt/noretcomp/u; do
        perf record -q -BN --no-bpf-event -e "$event" --per-thread -o perf.data "$guests/hot_loop" input >turns
        perf script -i perf.data --itrace=be -F ip,addr >branches
        ! grep -m 3 error branches || fail "perf cannot decode $event"
        turns=$(awk '$1 == $3 && $1 != 0' branches | uniq -c | awk '{ n += $1 } END { print n + 1 }')
        echo "$event: $(wc -l <branches) branches, $turns turns"
        [[ $turns == "$(<turns)" ]] || fail "the loop made $(<turns) turns"
    done
}

check_suites() {
    "$root/build/tests/pt/capture/test_capture_live" --filter live/hardware 2>&1 | tee log
    "$root/build/tests/backends/pt/test_doctor" --filter live/pt 2>&1 | tee -a log
    ! grep SKIPPED log || fail "a test was skipped"
}

check_doctor() {
    "$truzz" doctor >report
    grep 'auto takes pt' report
}

# same_edges INPUT COMMAND...
same_edges() {
    local back_end
    for back_end in translate pt; do
        "$truzz" edges --trace "$back_end" -t 3000000 -i "$1" -- "${@:2}" >"$back_end.txt"
    done
    [[ -s pt.txt ]] || fail "$2 has no edges"
    cmp translate.txt pt.txt
    awk -v name="$2" '{ n += $3 } END { printf "%s: %d edges, %.0f hits\n", name, NR, n }' pt.txt
}

check_programs() {
    local program words
    for program in "${papers_programs[@]}"; do
        read -ra words <<<"$program"
        same_edges "$seeds/${words[0]}" "${words[@]:1}"
    done
}

check_long_trace() {
    local input=/usr/bin/bash size
    same_edges $input objdump -d @@
    "$truzz" record --trace pt -t 3000000 -i $input -o trace -- objdump -d @@
    size=$(stat -c %s trace) && rm trace
    ((size > 100000000)) || fail "the trace has only $size bytes"
}

# campaign EXECUTIONS SEEDS COMMAND...
campaign() {
    local runs lost
    rm -rf out
    "$truzz" --trace pt -s 1 -t 2000 -E "$1" -i "$2" -o out -- "${@:3}" >log 2>&1 || fail "$(<log)"
    runs=$(statistic out execs_done) lost=$(statistic out total_lost)
    echo "${3##*/}: $runs runs, $lost lost, $(statistic out corpus_count) entries"
    ((runs >= $1 && 100 * lost < runs)) || fail "$(<log)"
}

check_campaigns() {
    campaign 500 "$seeds/elf-set" readelf -a @@
    campaign 500 "$seeds/elf-set" objdump -D @@
}

check_faults() {
    mkdir in
    printf ahcd >in/seed
    campaign 600 in "$guests/three_faults" @@
    grep -rl '^Cr' out --include='*sig:11*'
    grep -ral '^.hr' out --include='*sig:06*'
    grep -rl '^Lo' "$(find out -name hangs)"
}

if [[ ${1-} == --one ]]; then
    cd "$(mktemp -d)"
    "check_$2"
    exit
fi

(($#)) || set -- perf doctor suites programs long_trace campaigns faults
export seeds=/tmp/seeds
mkdir -p $seeds
for kind in elf-set jpeg-set tiff-set; do
    "$root/bench/seeds/make.sh" $kind $seeds/$kind
done
chmod -R a+rX $seeds
as_user=(setpriv --reuid nobody --regid nogroup --clear-groups env HOME=/tmp)

echo "== Linux $(uname -r), on an emulated CPU"
if (($(</proc/sys/kernel/perf_event_paranoid) > 2)); then
    "${as_user[@]}" "$truzz" doctor | grep 'No --trace pt: perf_event_paranoid'
    echo 2 >/proc/sys/kernel/perf_event_paranoid
fi

# run CHECK WHO [PREFIX...]
run() {
    echo "== $1:$2 (at ${SECONDS}s)"
    "${@:3}" "$self" --one "$1" || failed+=("$1:$2")
}

failed=()
for check; do
    [[ $check == *:user ]] || run "${check%:*}" root
    [[ $check == *:root ]] || run "${check%:*}" user "${as_user[@]}"
done
((${#failed[@]} == 0)) || fail "failed: ${failed[*]}"
