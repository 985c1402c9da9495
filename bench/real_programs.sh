#!/usr/bin/env bash
# Usage: bench/real_programs.sh [-t SECONDS] [-j JOBS] [PROGRAM...]
#
# Checks that Debian's parsers give their native output and status under `run` with each reset, then
# fuzzes them, and prints a Markdown table. Fails on a mismatch, a failed campaign or a false crash.
#
#   PROGRAM      a name from the table's first column (all of them)
#   -t SECONDS   for each campaign (20)
#   -j JOBS      programs at a time (1)
#
#   TRUZZ_PT     the fuzzer to measure (this checkout's, built first)
set -euo pipefail
# shellcheck source=bench/common.sh
source "$(dirname "$(realpath "$0")")/common.sh"
# shellcheck source=bench/real_seeds.sh
source "$root/bench/real_seeds.sh"

# The seed's extension, then the arguments. No program here runs its input as code: `perl -c` would,
# in a BEGIN block, so perl reads a document instead.
declare -A trials=(
    [bsdtar]='7z -xOf @@'
    [bzip2]='bz2 -dc @@'
    [cmark]='md @@'
    [cpio]='cpio -itv'
    [dtc]='dtb -I dtb -O dts @@'
    [dwebp]='webp -quiet @@ -ppm -o -'
    [ffprobe]='wav -v error -protocol_whitelist file -show_streams @@'
    [file]='png @@'
    [flac]='flac -sdc @@'
    [giftext]='gif @@'
    [gojq]='json . @@'
    [gzip]='gz -d @@'
    [hexyl]='txt @@'
    [iconv]='json -f UTF-8 -t UTF-16 @@'
    [jpegtran]='jpg -progressive @@'
    [jq]='json . @@'
    [luac5.4]='lua -p @@'
    [lz4]='lz4 -dc @@'
    [msgunfmt]='mo @@'
    [openssl]='der asn1parse -inform DER -in @@'
    [pdftotext]='pdf @@ -'
    [perl]='pod /usr/bin/pod2text @@'
    [pngcheck]='png -v @@'
    [python3]='py -m ast @@'
    [qpdf]='pdf --check @@'
    [rg]='txt -n l[a-z]+e.1 @@'
    [shfmt]='sh @@'
    [sqlite3]='db -readonly -safe @@ .dump'
    [tar]='tar -tvf @@'
    [tidy]='html -q @@'
    [tiffinfo]='tiff -D @@'
    [unzip]='zip -t @@'
    [xmllint]='xml --nonet @@'
    [xmlwf]='xml @@'
    [xz]='xz -dc @@'
    [zstd]='zst -dc @@'
)
mapfile -t known < <(printf '%s\n' "${!trials[@]}" | sort)

seconds=20 jobs=1
while getopts t:j:h option; do
    case $option in
    t) seconds=$OPTARG ;;
    j) jobs=$OPTARG ;;
    h) usage 0 ;;
    *) usage 2 ;;
    esac
done
shift $((OPTIND - 1))
(($#)) || set -- "${known[@]}"
require_count -t "$seconds"
require_count -j "$jobs"
require_programs "${known[*]}" "$@"

# natively FILE: runs `target` on it, without the fuzzer.
natively() {
    if [[ ${target[*]} == *@@* ]]; then
        timeout 20 "${target[@]/#@@/$1}" </dev/null
    else
        timeout 20 "${target[@]}" <"$1"
    fi
}

# observe NAME COMMAND...: runs it on a new copy of the seed, and keeps its stdout and status.
observe() {
    local status=0
    rm -rf trial && mkdir trial && cp "$seed" trial
    (cd trial && "${@:2}") >"$1.out" 2>"$1.err" </dev/null || status=$?
    echo "status $status" >>"$1.out"
    return "$status"
}

agrees_with_native() {
    local reset name=${seed##*/}
    observe native natively "$name" || { say "$program rejects its seed" && return 1; }
    for reset in fork restore; do
        observe "$reset" "$fuzzer" run -t 20000 --reset "$reset" -i "$name" -- "${target[@]}" || true
        cmp -s native.out "$reset.out" && continue
        say "$program differs from its native run under --reset $reset"
        return 1
    done
}

# Saved crashes that no native run repeats (for a heap fault, none under valgrind), and those that
# the campaign itself could not confirm.
count_false_crashes() {
    local crash status count
    count=$(statistic out saved_unconfirmed)
    for crash in out/default/crashes/id:*; do
        [[ -f $crash ]] || continue
        if [[ $crash == *,heap:* ]]; then
            heap_fault_is_real "$crash" || ((++count))
            continue
        fi
        if [[ $crash == *,oom,* ]]; then
            fills_memory "$crash" || ((++count))
            continue
        fi
        status=0
        seed=$crash observe crash natively "${crash##*/}" 2>/dev/null || status=$?
        is_crash_status "$crash" "$status" || ((++count))
    done
    echo "$count"
}

# Works in the program's own directory. Writes its row, and the file `passed` if it did.
examine() (
    program=$1
    mkdir "$program" && cd "$program"
    read -r extension words <<<"${trials[$program]}"
    read -ra target <<<"/usr/bin/$program $words"
    seed=$work/seed.$extension
    printf "| \`%s\` | " "$program $words" >row

    if ! agrees_with_native; then
        echo 'mismatch | | | | | |' >>row
    elif ! campaign out "$fuzzer" -i "$seed" -o out -V "$seconds" -- "${target[@]}"; then
        echo 'failed | | | | | |' >>row
    else
        false_crashes=$(count_false_crashes)
        printf '%s | %.0f | %s | %s | %s | %s |\n' "$(statistic out reset_mode)" \
            "$(statistic out execs_per_sec)" "$(statistic out stability)" \
            "$(statistic out edges_found)" "$(statistic out saved_crashes)" "$false_crashes" >>row
        ((false_crashes)) || touch passed
    fi
)

install_packages programs valgrind
find_fuzzer
enter_work_directory
make_seeds

started=0
for program; do
    ((started++ < jobs)) || wait -n || true
    say "$program"
    examine "$program" &
done
wait

echo '| Command | Reset | Executions a second | Stability | Edges | Crashes | False crashes |'
echo '|---|---|--:|--:|--:|--:|--:|'
failed=()
for program; do
    cat "$program/row"
    [[ -f $program/passed ]] || failed+=("$program")
done
((${#failed[@]} == 0)) || die "these did not pass: ${failed[*]}"
