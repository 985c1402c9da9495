#!/usr/bin/env bash
# test_check_includes.sh CHECK: a sound tree passes, and each kind of mistake is named.
set -euo pipefail
check=$1
tree=$(mktemp -d)
trap 'rm -rf "$tree"' EXIT
cd "$tree"
mkdir -p pt src/{base,cli,fuzz/stages,novel}
printf '#include "base/a.h"\nstruct same {\n' >src/fuzz/a.h
echo '#include "fuzz/a.h"' >src/fuzz/stages/a.c
"$check" .

# refuses FILE TEXT WORDS
refuses() {
    echo "$2" >"$1"
    if output=$("$check" . 2>&1) || [[ $output != *"$3"* ]]; then
        echo "$1 with '$2' gave no '$3', but: $output" >&2
        exit 1
    fi
    rm "$1"
}

refuses src/base/b.c '#include "cli/a.h"' 'src/base/b.c:1: base lies below cli'
refuses pt/b.c '#include "fuzz/stages/a.h"' 'pt lies below fuzz'
refuses src/fuzz/b.c '#include "fuzz/stages/a.h"' 'include one another'
refuses src/base/b.c '#include "../cli/a.h"' 'add ..'
refuses src/base/b.c '#include "a.h"' 'with its folder'
refuses src/novel/b.c '#include "base/a.h"' 'add novel'
refuses src/cli/b.h 'struct same {' 'two headers define: same'
