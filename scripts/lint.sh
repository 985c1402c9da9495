#!/usr/bin/env bash
# Runs clang-format, clang-tidy, shellcheck, ruff and mypy on the whole project, or on the given
# paths, and checks which way includes point.
set -euo pipefail
# shellcheck source=scripts/common.sh
source "$(dirname "$(realpath "$0")")/common.sh"

paths=()
for path; do
    paths+=("$(realpath -e --relative-base="$root" -- "$path")")
done
cd "$root"
((${#paths[@]})) || paths=(.)

# files FIND-TEST...: the matching files.
files() {
    find "${paths[@]}" \( -path './build*' -o -path ./.git -o -path ./.cache \) -prune -o \
        -type f \( "$@" \) -print0
}

# A line for each folder's files, longest first so that parallel jobs end together. Starting
# clang-tidy takes a quarter as long as checking a file, but one process cannot take the files of
# several folders: it filters a file's last finding by the next file's .clang-tidy.
by_folder() {
    tr '\0' '\n' | awk '
        { folder = $0; sub("[^/]*$", "", folder); line[folder] = line[folder] " " $0 }
        END { for (folder in line) print length(line[folder]) line[folder] }' |
        sort -rn | cut -d ' ' -f 2-
}

# Keeps each folder's findings together, and drops the count of those in system headers. The
# analyser gives up on a function after 10,000 steps; its default of 225,000 takes twenty times as long.
tidy() {
    quietly clang-tidy -p build --quiet --extra-arg=-Wno-unknown-warning-option \
        --extra-arg=-Wno-ignored-optimization-argument --extra-arg=-Qunused-arguments \
        --extra-arg={-Xclang,-analyzer-config,-Xclang,max-nodes=10000} "$@"
}
export -f tidy quietly

# Puts ruff on PATH, if it can be had. Debian 12 has no package of it, and conda-forge does.
find_ruff() {
    local prefix=${XDG_CACHE_HOME:-$HOME/.cache}/truzz-pt/ruff
    PATH+=:$prefix/bin
    if ! command -v ruff >/dev/null && command -v micromamba >/dev/null; then
        say "installing ruff in $prefix"
        quietly micromamba create -y -p "$prefix" -c conda-forge --no-deps 'ruff=0.16' ||
            die "cannot install ruff; put it on PATH"
    fi
    command -v ruff >/dev/null
}

lint_python() {
    if find_ruff; then
        ruff check --quiet "$@" || failed+=('ruff check')
        ruff format --check --quiet "$@" || failed+=('ruff format')
    else
        echo '[SKIP] ruff: put ruff on PATH, or micromamba, with which this script installs it'
    fi
    quietly /usr/bin/python3 -m mypy || failed+=(mypy) # pyproject.toml names its files
}

install_packages product tests lint
configure release "$root/build" -DTRUZZ_TESTS=ON

failed=()
files -name '*.[ch]' -o -name '*.cpp' | xargs -0r clang-format --dry-run --Werror ||
    failed+=(clang-format)
files -name '*.sh' -o -name '*.bash' -o -name '*.sbatch' -o -path '*/.ci/run' -o -path '*bench/run' |
    xargs -0r shellcheck --external-sources || failed+=(shellcheck)
scripts/check_includes.sh || failed+=(check_includes.sh)
mapfile -d '' python_files < <(files -name '*.py')
((${#python_files[@]} == 0)) || lint_python "${python_files[@]}"
files -name '*.c' | by_folder | xargs -r -L 1 -P "$(nproc)" bash -c 'tidy "$@"' tidy ||
    failed+=(clang-tidy)
((${#failed[@]} == 0)) || die "findings from ${failed[*]}"
