#!/usr/bin/env bash
# check_includes.sh [ROOT]: refuses an include that points up the list of modules, a cycle between
# any folders, and a struct that two headers define.
set -euo pipefail
cd "${1:-$(dirname "$(realpath "$0")")/..}"

# Lowest first, as in docs/architecture.md.
modules='base abi truzz coverage model pt runtime crash_handler driver sandbox harness seeds exec
         fields translate instrument backends target grammar custom fuzz store sync html archive
         triage minimise compare report functions campaign cli library'

# FILE:LINE FOLDER INCLUDED-FOLDER, with each folder as an include spells it.
includes() {
    grep -rnE --include='*.[chS]' '^#include "' src pt | sed -E '
        s,^((src/)?([^:]*)/[^/:]*:[0-9]+):#include "(([^"]*)/)?[^/"]*".*,\1 \3 \5,'
}

status=0
includes | awk -v modules="$modules" '
    BEGIN { for (i = split(modules, names); i > 0; i--) rank[names[i]] = i }
    {
        from = $2; to = $3; sub("/.*", "", from); sub("/.*", "", to)
        if (to == "")
            problem = "name the header with its folder"
        else if (!(from in rank) || !(to in rank))
            problem = "add " (from in rank ? to : from) " to the modules in check_includes.sh"
        else if (rank[to] > rank[from])
            problem = from " lies below " to ", and may not include it"
        else
            next
        print $1 ": " problem
        failed = 1
    }
    END { exit failed }' >&2 || status=1

if ! loop=$(includes | awk 'NF == 3 { print $2, $3 }' | tsort 2>&1 >/dev/null); then
    printf 'these folders include one another:\n%s\n' "$(sed -n 's/^tsort: \([^ ]*\)$/  \1/p' <<<"$loop")" >&2
    status=1
fi

twice=$(grep -rhoE --include='*.h' '^(struct|union|enum) \w+ \{' src pt | cut -d ' ' -f 2 | sort | uniq -d)
if [[ $twice ]]; then
    echo "two headers define: ${twice//$'\n'/, }" >&2
    status=1
fi
exit "$status"
