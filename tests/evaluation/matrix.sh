#!/usr/bin/env bash
# bench/evaluate.sh from end to end, with a stand-in fuzzer and a real afl-showmap: it is killed,
# resumed and misused, and its tables must hold the figures that the known queues give.
set -euo pipefail
here=$(dirname "$(realpath "$0")")
tables=$here/../../bench/evaluation

for tool in afl-clang-fast gnuplot djpeg; do
    command -v "$tool" >/dev/null || { echo "[SKIP] evaluation: there is no $tool" && exit 77; }
done
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
export XDG_CACHE_HOME=$work TMPDIR=$work TRUZZ_PT=$here/fuzzer.sh STARTS=$work/starts
results="$work/it's here"
evaluate=("$here/../../bench/evaluate.sh" hosts -o "$results" -p djpeg -f 'auto,afl' -n 2 -t 10 -j 1)

fail() {
    echo "line ${BASH_LINENO[-2]}: $*" && cat log && exit 1
}

# expect STATUS WORDS [OPTION...]
expect() {
    local status=0
    "${evaluate[@]}" "${@:3}" >log 2>&1 || status=$?
    ((status == $1)) || fail "status $status, not $1"
    grep -qF -- "$2" log || fail "no '$2'"
}

expect_line() {
    grep -qxF -- "$2" "$1" || fail "no '$2' in $(cat "$1")"
}

await() {
    for _ in {1..1200}; do
        ! "$@" || return 0
        sleep 0.1
    done
    fail "gave up on: $*"
}

has_ended() {
    ! grep -qs '^State:.[^Z]' "/proc/$1/status"
}

test_mistakes() {
    expect 2 "'nn' is not among the programs" -p nn
    expect 2 'whole number' -t 5m
    expect 2 'too large' -t 99999999999999999999
    expect 2 'cannot go with' -E 5
    expect 0 '4 to run, of 4' --dry-run
    [[ ! -e $results ]] || fail 'a dry run wrote something'
    expect 1 'holds other files' -o "$work"
}

test_kill_and_resume() {
    STALL=2 "${evaluate[@]}" >log 2>&1 &
    await grep -qs ' 2$' starts
    kill -KILL $!
    await has_ended "$(awk '$3 == 2 { print $1 }' starts)"
    QUIT=2 expect 1 '2 campaigns are not done'
    expect_line "$results/failed/djpeg.auto.2.log" 'it ended before 10 seconds'
    expect 0 '2 to run, of 4'
    [[ $(grep -c ' 1$' starts) == 2 ]] || fail 'a finished trial ran again'
    [[ $(wc -l <"$results/report/trials.csv") == 5 ]] || fail 'there are not four trials'
    ! compgen -G 'truzz-evaluate.*' || fail 'a scratch folder is left'
}

test_report() {
    local report=$results/report seeds
    seeds=$(awk -F , 'NR == 2 { print $6 }' "$report/trials.csv")
    expect_line "$report/summary.csv" 'djpeg,afl,2,1,1,1,1,1,200'
    expect_line "$report/comparisons.csv" 'auto,afl,djpeg,2,1,100,1,0.3333333333,'
    expect_line "$report/coverage.csv" "djpeg,auto,0,$seeds,$seeds,$seeds"
    expect_line "$report/coverage.csv" "djpeg,auto,5$(printf ',%d' $((seeds + 1)){,,})"
    expect_line "$report/coverage.csv" "djpeg,auto,5.5$(printf ',%d' $((seeds + 2)){,,})"
    grep -q '>auto<' "$report/plots/djpeg.svg" || fail 'the plot has no curve for auto'
}

test_other_settings() {
    expect 2 "campaign '10 seconds', not '11 seconds'" -t 11
    { cat "$TRUZZ_PT" && echo '# rebuilt'; } >rebuilt
    chmod +x rebuilt
    TRUZZ_PT=rebuilt expect 2 'set TRUZZ_PT='
    TRUZZ_PT=$results/truzz-pt expect 0 '4 campaigns of 10 seconds'
}

# tabulate MATRIX MEASURE COMPARISON, from results on stdin.
tabulate() {
    awk -f "$tables/statistics.awk" -f "$tables/tables.awk" -v matrix="$1" -v measure="$2" \
        -v program_list='nm size' -v fuzzer_list="${3/:/ }" -v comparison_list="$3" \
        "$tables/paper.txt" - >log
}

test_beside_the_paper() {
    # Ratios of 1/4 and, with no new edges counting as one, 1.
    printf '%s 1 9 9 10 %s\n' 'nm afl' 15 'nm afl-plain' 30 'size afl' 11 'size afl-plain' 10 |
        tabulate ablation edges afl:afl-plain
    expect_line comparisons.csv 'afl,afl-plain,all,,,-50,0.5,1,'
    grep -qF '| +30.84% | **disagrees**, within noise |' log || fail 'no disagreement on nm'
    printf 'nm %s 1 200 %s 10 10\n' neuzz-bytes 50 neuzz-plain 20 |
        tabulate validity valid neuzz-bytes:neuzz-plain
    expect_line comparisons.csv 'neuzz-bytes,neuzz-plain,nm,25,10,15,1,1,32.56'
}

# Stand-ins for the two sources that put the time of their build into the program.
test_builds_have_no_date() {
    mkdir dated
    touch dated/{getarg,qprintf,dgif_lib,gifalloc,gif_err,openbsd-reallocarray}.c
    cat >dated/giftext.c <<'END'
#include <stdio.h>
int main(void) { puts(__DATE__ " " __TIME__); }
END
    cat >dated/CMakeLists.txt <<'END'
cmake_minimum_required(VERSION 3.16)
project(dated NONE)
string(TIMESTAMP day "%Y%m%d" UTC)
add_custom_target(djpeg-static echo ${day})
END
    # shellcheck disable=SC2016 # the inner shell expands it
    env -C dated -u SOURCE_DATE_EPOCH root="$here/../.." bash -ec '
        source "$root/bench/evaluation/programs.sh"
        compile djpeg && compile giftext && ./giftext' >log 2>&1 || fail 'a build failed'
    expect_line log 19700101
    expect_line log 'Jan  1 1970 00:00:00'
}

mkdir -p truzz-pt/neutral/libjpeg-turbo/out
AFL_QUIET=1 afl-clang-fast -O0 -o truzz-pt/neutral/libjpeg-turbo/out/djpeg-static "$here/judge.c"
test_mistakes
test_kill_and_resume
test_report
test_other_settings
test_builds_have_no_date
test_beside_the_paper
