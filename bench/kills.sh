#!/usr/bin/env bash
# Kills a campaign at random moments, resumes it each time, and checks that nothing is lost.
#
#   bench/kills.sh [-n KILLS] [-j WORKERS] [-s SEED] [-- TARGET ARGS]
#
# Makes KILLS (default: 200) kills with SIGKILL, most within two seconds of the start and one in
# twenty around the first periodic checkpoint. The default target is readelf. After each kill, every
# finding of the earlier runs must be unchanged, ids must have no gaps, and the figures must not have
# gone back. Each resume must accept the saved state, and lose no edge.
set -euo pipefail
# shellcheck source=bench/common.sh
source "$(dirname "$(realpath "$0")")/common.sh"
shopt -s nullglob

readonly checkpoint_ms=5000

kills=200 workers=1 seed=1
while getopts n:j:s:h option; do
    case $option in
    n) kills=$OPTARG ;;
    j) workers=$OPTARG ;;
    s) seed=$OPTARG ;;
    h) usage 0 ;;
    *) usage 2 ;;
    esac
done
shift $((OPTIND - 1))
require_count -n "$kills"
require_count -j "$workers"
require_count -s "$seed"
set_command readelf
(($# == 0)) || target=("$(realpath -e -- "$(command -v "$1")")" "${@:2}")

check_files() {
    local folder
    [[ ! -s sums ]] || sha256sum --quiet -c sums || die "kill $1: a finding is lost or changed"
    for folder in out/*/{queue,crashes,hangs,unconfirmed}/; do
        find "$folder" -name 'id:*' -printf '%f %s\n' | sort |
            awk '{ if (substr($1, 4) + 0 != NR - 1 || $2 == 0) exit 1 }' ||
            die "kill $1: $folder has a gap or an empty file"
    done
    [[ ! -d out ]] || find out -name 'id:*' -exec sha256sum {} + >sums
}

check_figures() {
    local key value
    ! grep -E 'damaged|left out|has changed|cannot|another fuzzer' out.log ||
        die "kill $1: the resume before it complained"
    [[ -e out/default/fuzzer_stats ]] || return 0
    for key in "${!highest[@]}"; do
        value=$(statistic out "$key") || die "kill $1: fuzzer_stats lacks $key"
        ((value >= highest[$key])) || die "kill $1: $key went back from ${highest[$key]} to $value"
        highest[$key]=$value
    done
    awk -F ', ' 'NF != 13 { exit 1 }' out/default/plot_data || die "kill $1: plot_data is broken"
}

# await_fuzzing PID: checkpoints are timed from the end of the resume, however long that takes.
await_fuzzing() {
    until grep -q 'fuzzing with' out.log || ! kill -0 "$1" 2>/dev/null; do
        sleep 0.05
    done
}

find_fuzzer
enter_work_directory
declare -A highest=([execs_done]=0 [run_time]=0 [corpus_count]=0 [edges_found]=0
    [corpus_analysed]=0 [saved_crashes]=0 [saved_hangs]=0)
command=("$fuzzer" -o out -j "$workers")
RANDOM=$seed
fuzzing=0
for ((kill = 1; kill <= kills; kill++)); do
    ms=$((RANDOM % 2000))
    : >out.log
    "${command[@]}" -- "${target[@]}" >out.log 2>&1 </dev/null &
    if ((RANDOM % 20 == 0)); then
        await_fuzzing $!
        ms=$((checkpoint_ms - 500 + ms / 2))
    fi
    sleep "$((ms / 1000)).$(printf %03d $((ms % 1000)))"
    kill -KILL $! || die "kill $kill: the campaign had ended: $(tail -n 1 out.log)"
    wait $! 2>/dev/null || true
    for instance in out/*/; do
        flock -w 5 "$instance" true || die "kill $kill: a worker lives on in $instance"
    done
    ! grep -q 'fuzzing with' out.log || fuzzing=$((fuzzing + 1))
    check_files "$kill"
    check_figures "$kill"
done

campaign out "${command[@]}" -E 1000 -- "${target[@]}"
check_files last
check_figures last
echo "$kills kills ($fuzzing while fuzzing, the others while starting) lost nothing:" \
    "$(wc -l <sums) findings, ${highest[edges_found]} edges, ${highest[corpus_analysed]} analyses"
