#!/usr/bin/env bash
# check_options.sh PROGRAM REFERENCE: the reference has every command and option of the man page.
set -euo pipefail

reference=$2
page=$("$1" --generate man | tr -d '\134' | sed -n '/^\.SH COMMANDS/,/^\.SH OPTIONS/p')
commands=$(grep -oP '^\.SS \K.*' <<<"$page")
options=$(grep -oP '^\.B \K-.*' <<<"$page" | sort -u)

status=0
missing() {
    echo "$reference lacks $1" >&2
    status=1
}
for command in $commands; do
    grep -qx "### $command" "$reference" || missing "a section on $command"
done
for option in $options; do
    grep -qE -- "\`${option}[ \`]" "$reference" || missing "the option $option"
done
exit $status
