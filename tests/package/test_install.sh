#!/usr/bin/env bash
# test_install.sh BUILD: installs into a prefix, moves it, and uses everything that is there.
set -euo pipefail

build=$1
here=$(dirname "$(realpath "$0")")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

# expect WHAT ACTUAL EXPECTED
expect() {
    [[ $2 == "$3" ]] && return
    printf '%s: expected\n%s\nbut got\n%s\n' "$1" "$3" "$2" >&2
    exit 1
}

# Naming the component spares the manifest of a real installation.
cmake --install "$build" --prefix "$work/first" --component Unspecified >/dev/null
mv first prefix
prefix=$work/prefix
PATH=$prefix/bin:$PATH
library=$(find "$prefix" -name libtruzz.so)
export PKG_CONFIG_PATH=${library%/*}/pkgconfig

test_library() {
    local flags plain truzz
    expect soname "$(objdump -p "$library" | awk '$1 == "SONAME" { print $2 }')" libtruzz.so.0
    expect exports "$(nm -D --defined-only "$library" | awk '$2 != "A" { print $3 }' |
        cut -d @ -f 1 | sort)" "$(grep -ohE '\btruzz_\w+\(' "$prefix"/include/truzz/*.h |
        tr -d '(' | sort -u)"

    read -ra flags < <(pkg-config --cflags --libs truzz)
    g++ -Wall -Wextra -pedantic -Werror "$here/user.cpp" "${flags[@]}" -o user
    LD_LIBRARY_PATH=${library%/*} ./user code.bin | sort >said
    expect "the C++ user" "$(sed 's|^error .*/absent.*|error|' said)" "$(printf '%s\n' \
        'edge 1000 1000 2' 'edge 1000 1002 1' error 'fitness 0.75' 'flaws 0' \
        "$(truzz-pt --version)")"

    cmake -S "$prefix/share/doc/truzz-pt/examples" -B example -G Ninja \
        -DCMAKE_PREFIX_PATH="$prefix" >/dev/null
    cmake --build example >/dev/null
    { read -r _ plain _ && read -r _ truzz _; } < <(example/small_fuzzer)
    expect "the example's $truzz valid mutants against $plain" $((truzz > 5 * plain)) 1
}

# completions WORD...: what Tab offers for the last word.
completions() {
    COMP_WORDS=(truzz-pt "$@") COMP_CWORD=$#
    _truzz_pt
    printf '%s\n' "${COMPREPLY[@]}" | sort | xargs
}

test_completion() {
    expect command "$(completions sta)" status
    expect choice "$(completions --reset '')" "auto fork restore"
    expect "choice after =" "$(completions edges --reset = f)" fork
    expect folder "$(completions -o pre)" prefix
    expect "option after a URL" "$(completions --cluster nats : //a : 1 --no-seed)" --no-seed-rank
    expect "option after an operand" "$(completions status out --js)" --json
    expect target "$(completions -V 5 -- truzz-p | tr ' ' '\n' | uniq)" truzz-pt
    expect "the target's option" "$(completions -- prog --rese)" ""
}

# Whatever --help lists, the man page and the completion have too.
test_against_help() {
    local page=$prefix/share/man/man1/truzz-pt.1 command options
    expect "groff's warnings" "$(groff -man -ww -z "$page" 2>&1)" ""
    truzz-pt --help | sed -n '/^Commands/,/^$/s/^  \([a-z]*\).*/\1/p' >commands
    expect commands "$(completions '')" "$(sort commands | xargs)"
    while read -r command; do
        options=$(truzz-pt "$command" --help | sed -n 's/^  \(-[^ ]*\).*/\1/p' | sort | xargs echo '')
        expect "completion of $command" " $(completions "$command" -)" "$options"
        expect "page of $command" "$(sed -n "/^\.SS $command\$/,/^\.S/s/^\.B //p" "$page" |
            tr -d '\134' | sort | xargs echo '')" "$options"
    done <commands
}

test_manual() {
    local manual=$prefix/share/doc/truzz-pt
    expect "the manual" "$(cd "$manual" && LC_ALL=C && echo * docs/*)" \
        "CHANGELOG.md README.md copyright docs examples docs/guides docs/images docs/reference.md docs/sessions.md"
    expect guides "$(ls "$manual/docs/guides")" "$(ls "$here/../../docs/guides")"
    "$here/../docs/check_links.sh" "$manual"
}

# shellcheck source=packaging/completion.bash
source "$prefix/share/bash-completion/completions/truzz-pt"
test_library
test_completion
test_against_help
test_manual
