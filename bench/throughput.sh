#!/usr/bin/env bash
# Usage: bench/throughput.sh [-t SECONDS] [-n TRIALS] [-c CORE] [-P] [PROGRAM...]
#
# Executions a second of AFL++, on binutils built from source with afl-clang-fast, and of truzz-pt,
# on Debian's stock binary. They take turns on one core, with files on tmpfs: first a campaign from
# the same seeds, then a replay of a sample of AFL++'s queue. Plain qemu-x86_64, started for each
# input of that sample, is the floor. MB is the peak memory of all of truzz-pt's processes.
#
#   PROGRAM      readelf (the default), nm, objdump, size or strip
#   -t SECONDS   for each campaign (60); a replay takes a sixth of that
#   -n TRIALS    for each program (3)
#   -c CORE      the core to use (the last one)
#   -P           hide the machine's linker plugins from both, instead of showing them to both
#
#   AFL_BINUTILS where the instrumented build is, or goes (~/.cache/truzz-pt/afl-binutils-VERSION)
#   TRUZZ_PT     the fuzzer to measure (this checkout's, built first)
set -euo pipefail
# shellcheck source=bench/common.sh
source "$(dirname "$(realpath "$0")")/common.sh"
# shellcheck source=bench/binutils.sh
source "$root/bench/binutils.sh"

seconds=60 trials=3 plugins=shown sample_size=200
core=$(sed -n 's/^Cpus_allowed_list:.*[^0-9]//p' /proc/self/status)
while getopts t:n:c:Ph option; do
    case $option in
    t) seconds=$OPTARG ;;
    n) trials=$OPTARG ;;
    c) core=$OPTARG ;;
    P) plugins=hidden ;;
    h) usage 0 ;;
    *) usage 2 ;;
    esac
done
shift $((OPTIND - 1))
(($#)) || set -- readelf
require_count -t "$seconds"
require_count -n "$trials"
require_programs "$binutils_programs" "$@"
if [[ ! $core =~ ^[0-9]+$ ]] || ! taskset -c "$core" true 2>/dev/null; then
    bad_usage "-c takes the number of a core that we may use, not '$core'"
fi

# binutils looks for plugins in ../lib from where the program is, so both builds run from copies.
install_programs() {
    local program folder
    mkdir -p {afl,stock}/{bin,lib}
    for program; do
        cp "$(instrumented "$program")" "afl/bin/$program"
        cp -L "/usr/bin/$program" "stock/bin/$program"
    done
    [[ $plugins == shown ]] || return 0
    for folder in {afl,stock}/lib/bfd-plugins; do
        mkdir "$folder"
        find /usr/lib/{,x86_64-linux-gnu/}bfd-plugins -mindepth 1 -exec ln -st "$folder" {} + \
            2>/dev/null || true
    done
}

# fuzz NAME TRIAL FUZZER: fuzzes `target` and prints the rate.
fuzz() {
    local options=(-i seeds -o "$1" -s "$2" -V "$seconds")
    campaign "$1" taskset -c "$core" "$3" "${options[@]}" -- "${target[@]}" || exit 1
    rate "$1"
}

# The kilobytes that a process and its descendants use, with shared pages counted once.
tree_memory() {
    local child total
    total=$(awk '/^Pss:/ { print $2 }' "/proc/$1/smaps_rollup" 2>/dev/null) || true
    for child in $(pgrep -P "$1"); do
        total=$((total + $(tree_memory "$child")))
    done
    echo $((total))
}

# Prints the peak, in MB, once the process has ended.
watch_memory() {
    local peak=0 now
    while kill -0 "$1" 2>/dev/null; do
        now=$(tree_memory "$1")
        ((now < peak)) || peak=$now
        sleep 2
    done
    echo $((peak / 1024))
}

# Fills `sample` with evenly spaced entries of a campaign's queue.
take_sample() {
    local queue=("$1"/default/queue/id*) i
    mkdir sample
    for ((i = 0; i < sample_size; i++)); do
        cp "${queue[i * ${#queue[@]} / sample_size]}" "sample/$i"
    done
}

# per_second COUNT COMMAND...: runs the command, and prints COUNT over the time that it took.
per_second() {
    local start=$EPOCHREALTIME
    "${@:2}" >/dev/null 2>&1 </dev/null || true # the status is the last input's
    awk -v count="$1" -v start="$start" -v end="$EPOCHREALTIME" \
        'BEGIN { printf "%.1f\n", count / (end - start) }'
}

# replay_afl RATE: replays as many copies of the sample as that rate would get through in time.
replay_afl() {
    local copies=$((${1%.*} * replay_seconds / sample_size + 1)) copy
    mkdir copies
    for ((copy = 0; copy < copies; copy++)); do
        cp -rl sample "copies/$copy"
    done
    per_second $((copies * sample_size)) \
        taskset -c "$core" afl-showmap -q -C -t 1000 -i copies -o map -- "${target[@]}"
    [[ -s map ]] || die "afl-showmap saw no edges"
}

run_under_qemu() {
    local input
    for input; do
        taskset -c "$core" qemu-x86_64 "${target[@]/@@/$input}" || true
    done
}

# measure PROGRAM TRIAL: prints a row.
measure() {
    local fuzzed_afl fuzzed replayed_afl replayed floor memory inputs
    set_command "$1" "$work/afl/bin/$1"
    fuzzed_afl=$(fuzz theirs "$2" /usr/bin/afl-fuzz)
    take_sample theirs
    replayed_afl=$(replay_afl "$fuzzed_afl")

    set_command "$1" "$work/stock/bin/$1"
    fuzz ours "$2" "$fuzzer" >our-rate &
    watch_memory $! >our-memory &
    wait $!
    fuzzed=$(<our-rate) memory=$(<our-memory)
    [[ -n $fuzzed ]] || exit 1
    replayed=$(taskset -c "$core" "$replayer" sample "$replay_seconds" "${target[@]}")
    inputs=(sample/*0)
    floor=$(per_second ${#inputs[@]} run_under_qemu "${inputs[@]}")

    rm -rf theirs ours sample copies map
    echo "$1 $2 $fuzzed_afl $fuzzed $replayed_afl $replayed $floor $memory"
}

print_table() {
    awk 'BEGIN { print "                 ------- campaign -------   -------- replay --------"
                 print "program  trial    AFL++  truzz-pt   ratio    AFL++  truzz-pt   ratio   qemu    MB" }
         { printf "%-8s %5d %8.0f %9.0f %7.2f %8.0f %9.0f %7.2f %6.0f %5d\n",
                  $1, $2, $3, $4, $4 / $3, $5, $6, $6 / $5, $7, $8
           fflush()
           campaigns += log($4 / $3); replays += log($6 / $5) }
         END { if (NR) printf "%-33s %7.2f %26.2f\n", "geometric mean", exp(campaigns / NR),
                              exp(replays / NR) }'
}

# taskset chooses the core, and the machine's tuning is the same for both fuzzers.
export AFL_NO_UI=1 AFL_NO_AFFINITY=1 AFL_SKIP_CPUFREQ=1 AFL_I_DONT_CARE_ABOUT_MISSING_CRASHES=1
replay_seconds=$(((seconds + 5) / 6))
find_fuzzer
install_packages product afl peers
replayer=$(dirname "$fuzzer")/bench_replay
quietly cmake --build "$(dirname "$fuzzer")" --target bench_replay ||
    die "cannot build bench_replay; TRUZZ_PT must be in a build directory"
find_binutils "$@"
enter_work_directory
make_seeds
install_programs "$@"

echo "AFL++ $(dpkg-query -W -f '${Version}' afl++), $(basename "$tarball" .tar.xz), ${seconds}s a" \
    "campaign, plugins $plugins, core $core of$(awk -F : '/^model name/ { print $2; exit }' /proc/cpuinfo)"
for program; do
    for ((trial = 1; trial <= trials; trial++)); do
        measure "$program" "$trial"
    done
done | print_table
