# shellcheck shell=bash disable=SC2154 # evaluate.sh shares its variables
# The folder of results: who may write to it, and what its trials must have in common.

results_format=1
lock_patience=15 # seconds; the trials of a run that was killed hold the lock until they have ended

# Trials inherit the lock, so taking it anew also waits for ours.
lock_results() {
    exec 9<"$results"
    flock -w "$lock_patience" 9 || die "another evaluation is running in $results; wait, or change -o"
}

remove_scratch() {
    local folder
    folder=$(readlink "$results/scratch") || return 0
    [[ ${folder##*/} != truzz-evaluate.?????? ]] || rm -rf -- "$folder"
    rm -rf "$results"/{scratch,incoming}
}

# Takes the folder, and sets `scratch` to a place for campaigns.
open_results() {
    mkdir -p "$results" || die "cannot make $results; change -o"
    lock_results
    if [[ ! -f $results/settings ]]; then
        [[ -z $(ls -A "$results") ]] || die "$results holds other files; change -o"
        : >"$results/settings"
    fi
    check_settings "$(scale_settings)"
    remove_scratch
    scratch=$(mktemp -d -p "$(realpath -- "${TMPDIR:-/dev/shm}")" truzz-evaluate.XXXXXX)
    ln -s "$scratch" "$results/scratch"
    trap remove_scratch EXIT
    mkdir -p "$results"/{trials,seeds,incoming} "$scratch"/{neutral,cmplog}
}

digest() {
    cat -- "$@" | sha256sum | cut -c 1-16
}

# A program's digest covers its libraries, where most of its code may be.
program_digest() {
    local libraries
    mapfile -t libraries < <(ldd "$1" | awk '$2 == "=>" && $3 ~ /^\// { print $3 }')
    digest "$1" "${libraries[@]}"
}

setting() {
    awk -F ': ' -v key="$1" '$1 == key { print $2 }' "$results/settings"
}

scale_settings() {
    printf '%s: %s\n' format "$results_format" matrix "$matrix" campaign "$limit $unit"
}

all_settings() {
    local name
    scale_settings
    echo "processor: $(awk -F ': ' '/^model name/ { print $2; exit }' /proc/cpuinfo)"
    [[ ${fuzzers[*]} == afl++ ]] || echo "truzz-pt: $(digest "$fuzzer")"
    echo "AFL++: $(dpkg-query -W -f '${Version}' afl++)"
    for name in "${fuzzers[@]}"; do
        echo "fuzzer $name: $(fuzzer_options "$name")"
    done
    for name in "${programs[@]}"; do
        echo "program $name: $(program_digest "/usr/bin/$name") ${arguments[$name]}"
        echo "seeds of $name: $(digest "$results/seeds/$name"/*)"
        echo "neutral $name: $(digest "${neutral[$name]}")"
        [[ ! -v cmplog[$name] ]] || echo "CmpLog $name: $(digest "${cmplog[$name]}")"
    done
}

has_trials() {
    local finished=("$results"/trials/*)
    ((${#finished[@]}))
}

# Refuses any of the `KEY: VALUE` lines that has another value in the results. New keys are welcome,
# so a matrix can be run a few programs or fuzzers at a time.
check_settings() {
    local line key old
    has_trials || return 0
    while IFS= read -r line; do
        key=${line%%: *}
        old=$(setting "$key")
        [[ -n $old && $old != "${line#*: }" ]] || continue
        say "the trials in $results were made with $key '$old', not '${line#*: }'"
        [[ $key != truzz-pt ]] || say "to go on with their fuzzer, set TRUZZ_PT=$results/truzz-pt"
        bad_usage "results of different settings are never mixed; restore the setting, or change -o"
    done <<<"$1"
}

# Fixes all that trials depend on. They run a copy of the fuzzer, which no rebuild can change.
record_settings() {
    local program settings incoming=$results/incoming
    for program in "${programs[@]}"; do
        ln -s "${neutral[$program]}" "$scratch/neutral/$program"
        [[ ! -v cmplog[$program] ]] || ln -s "${cmplog[$program]}" "$scratch/cmplog/$program"
        [[ ! -d $results/seeds/$program ]] || continue
        (cd "$incoming" && seed "$program")
        mv "$incoming/seeds" "$results/seeds/$program"
    done
    cp "$fuzzer" "$incoming/truzz-pt"
    settings=$(fuzzer=$incoming/truzz-pt all_settings)
    check_settings "$settings"
    has_trials || : >"$results/settings"
    awk '!seen[$0]++' "$results/settings" - <<<"$settings" >"$incoming/settings"
    printf '%s\n' "${unjudged[*]}" >"$incoming/unjudged"
    sync "$incoming/settings"
    mv "$incoming"/{truzz-pt,settings,unjudged} "$results"
}
