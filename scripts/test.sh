#!/usr/bin/env bash
# Installs what is missing and runs every check: all tests on the release build, the unit tests
# again under ASan and UBSan, then the linters.
set -euo pipefail
# shellcheck source=scripts/common.sh
source "$(dirname "$(realpath "$0")")/common.sh"

# check PRESET DIRECTORY TARGET [CTEST-OPTION...]
check() {
    say "building and testing: $1 (at ${SECONDS}s)"
    configure "$1" "$2" -DTRUZZ_TESTS=ON
    quietly cmake --build "$2" --target "$3" || die "the build failed"
    CRITERION_VERBOSITY_LEVEL=1 ctest --test-dir "$2" --parallel "$(nproc)" --output-on-failure \
        --no-tests=error "${@:4}"

    # A test that skips or leaks counts as passed, and ctest shows neither. One that a filter
    # leaves to another of ctest's lines is only disabled.
    local log=$2/Testing/Temporary/LastTest.log
    sed -n '/is disabled$/d; /^\[SKIP\]/p' "$log" | sort -u
    if grep -aA 12 'ERROR: LeakSanitizer' "$log"; then
        die "a test leaks memory; $log has the details"
    fi
}

# Installing mostly waits for the network and the disk, so the product is built meanwhile.
install_packages product
install_packages tests targets lint &
build_product
wait "$!"
check release "$root/build" all
check sanitizers "$root/build-sanitizers" unit_tests --label-regex '^unit$'
say "linting (at ${SECONDS}s)"
"$root/scripts/lint.sh"
say "all checks passed in ${SECONDS}s"
