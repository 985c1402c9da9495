# shellcheck shell=bash
# What the benchmarks share: the Truzz paper's programs, and a place to work.

# shellcheck source=scripts/common.sh
source "$(dirname "$(realpath "${BASH_SOURCE[0]}")")/../scripts/common.sh"
export LC_ALL=C

# shellcheck disable=SC2034 # the scripts use it
paper_programs=(nm objdump readelf size strip djpeg tiff2bw tiffsplit)

declare -A arguments=(
    [nm]='-C @@'
    [objdump]='-D @@'
    [readelf]='-a @@'
    [size]='@@'
    [strip]='-o tmp_file @@'
    [djpeg]='@@'
    [tiff2bw]='@@ /dev/null'
    [tiffsplit]='@@ part'
)

# Prints the comment at the top of the script, and exits with the given status.
usage() {
    sed -n '2,/^[^#]/s/^# \?//p' "$0" >&$(($1 ? 2 : 1))
    exit "$1"
}

bad_usage() {
    say "$@"
    exit 2
}

require_count() {
    [[ $2 =~ ^[1-9][0-9]*$ ]] || bad_usage "$1 takes a whole number above 0, not '$2'"
}

# require_programs 'KNOWN...' PROGRAM...
require_programs() {
    local program
    for program in "${@:2}"; do
        [[ $program != *' '* && " $1 " == *" $program "* ]] ||
            bad_usage "unknown program '$program'; choose from: $1"
    done
}

# Sets `fuzzer` to $TRUZZ_PT, or else to this checkout's build.
find_fuzzer() {
    [[ -n ${TRUZZ_PT:-} ]] || build_product
    fuzzer=$(realpath -e -- "${TRUZZ_PT:-$root/build/truzz-pt}")
    [[ -x $fuzzer ]] || die "$fuzzer is not a program; check TRUZZ_PT"
}

# Moves to a new directory on tmpfs, `work`. It is kept only if there is a failure to look into.
enter_work_directory() {
    work=$(mktemp -d -p /dev/shm truzz-bench.XXXXXX 2>/dev/null || mktemp -d)
    trap leave_work_directory EXIT
    cd "$work" || exit
}

leave_work_directory() {
    if (($? == 1)); then
        say "campaigns and logs are kept in $work"
    else
        rm -rf "$work"
    fi
}

# set_command PROGRAM [PATH]: sets the array `target` to the command line, with @@ in place.
set_command() {
    read -ra target <<<"${arguments[$1]}"
    target=("${2:-/usr/bin/$1}" "${target[@]}")
}

# campaign NAME FUZZER-COMMAND...: runs a fuzzer whose -o is NAME, with its messages in NAME.log.
campaign() {
    "${@:2}" >"$1.log" 2>&1 </dev/null && [[ -s $1/default/fuzzer_stats ]] && return
    tail -n 15 "$1.log" >&2
    say "the campaign $1 failed"
    return 1
}

# fuzz_corpus NAME SECONDS: fuzzes `target` without seeds, which fills NAME/default/queue.
fuzz_corpus() {
    campaign "$1" "$fuzzer" -o "$1" -V "$2" -- "${target[@]}"
}

# statistic NAME KEY: a value from the campaign's fuzzer_stats.
statistic() {
    awk -v key="$2" '$1 == key { print $3; found = 1 } END { exit !found }' \
        "$1/default/fuzzer_stats"
}

# The campaign's executions a second.
rate() {
    awk -v execs="$(statistic "$1" execs_done)" -v seconds="$(statistic "$1" run_time)" \
        'BEGIN { if (execs < 1 || seconds < 1) exit 1; printf "%.1f\n", execs / seconds }' ||
        die "the campaign $1 was too short to give a rate; raise -t"
}

# edge_history NAME SECONDS: the campaign's edges at its start, nearest to half-time, and at its end.
edge_history() {
    awk -F ', ' -v half=$(($2 / 2)) '
        /^#/ { next }
        { distance = ($1 - half) ^ 2; last = $13 }
        !rows++ { first = $13 }
        rows == 1 || distance < nearest { nearest = distance; middle = $13 }
        END { print first + 0, middle + 0, last + 0 }' "$1/default/plot_data"
}

# count_failures CHECK FILE...: names the files that fail the check, and prints how many do.
count_failures() {
    local file count=0
    for file in "${@:2}"; do
        "$1" "$file" && continue
        say "fails $1: $work/$file"
        count=$((count + 1))
    done
    echo "$count"
}

# Calls the script's own check_program for each, and fails at the end if any did.
check_programs() {
    local program failures=0
    for program; do
        check_program "$program" || failures=$((failures + 1))
    done
    ((failures == 0)) || die "$failures of $# programs failed"
}

# enter_trial FILE: moves to a new directory that holds a copy of FILE. Sets `name` to the copy's,
# and `stdin` to what `target` is to have there.
enter_trial() {
    name=input${1##*/} stdin=/dev/null
    name=${name//[^[:alnum:].]/_}
    [[ ${target[*]} == *@@* ]] || stdin=$name
    rm -rf trial && mkdir trial && cp "$1" "trial/$name" && cd trial || return
}

# valgrind_objects FILE: valgrind sees `target` misuse memory on it.
valgrind_objects() (
    enter_trial "$1" || exit
    # The outer redirection silences the shell's own report of a crash.
    {
        timeout 600 valgrind -q --undef-value-errors=no --partial-loads-ok=no \
            --suppressions="$root/bench/valgrind.supp" \
            --log-file=valgrind.log "${target[@]/@@/$name}" <"$stdin" || true
    } >/dev/null 2>&1
    grep -qE '== (Invalid (read|write|free)|Syscall param .* unaddressable)' valgrind.log
)

# checker_objects FILE: so does the heap checker.
checker_objects() (
    enter_trial "$1" || exit
    {
        "$fuzzer" run --heap-check all -t 60000 -i "$name" -- "${target[@]}" 2>checker.log || true
    } >/dev/null 2>&1
    grep -aqE 'truzz-pt: (heap overflow|use after free|double free|invalid free)' checker.log
)

heap_fault_is_real() {
    checker_objects "$1" && valgrind_objects "$1"
}

# fills_memory FILE: a native run of `target` on it comes near the sandbox's limit of 2,048 MB within
# a minute, and is then stopped.
fills_memory() (
    local near_limit=$((1900 << 10)) resident=0 polls pid # KiB
    enter_trial "$1" || exit
    "${target[@]/@@/$name}" <"$stdin" >/dev/null 2>&1 &
    pid=$!
    for ((polls = 0; polls < 3000 && resident < near_limit; polls++)); do
        sleep 0.02
        resident=$(awk '$1 == "VmHWM:" { print $2 }' "/proc/$pid/status" 2>/dev/null) || true
        [[ $resident ]] || exit 1
    done
    { kill -KILL "$pid" && wait "$pid"; } 2>/dev/null || true
    ((resident >= near_limit))
)

# is_crash_status FILE STATUS: a native run that ends so has repeated the crash that FILE is named for.
is_crash_status() {
    case ${1##*/} in
    *,panic,* | *,exit:*) (($2 != 0 && $2 != 124)) ;; # 124 is from timeout(1)
    *) (($2 > 128 && $2 <= 128 + 64)) ;;
    esac
}
