#!/usr/bin/env bash
# check_links.sh ROOT: every relative link and anchor in ROOT/*.md and under ROOT/docs resolves.
set -euo pipefail
shopt -s globstar
cd "$1"

# prose PAGE: the page without its fenced code.
prose() {
    awk '/^```/ { fenced = !fenced } !fenced' "$1"
}

# anchors PAGE: those of its headings, as GitHub spells them.
anchors() {
    prose "$1" | sed -nE '/^#+ /{s/^#+ //; s/[^[:alnum:] _-]//g; s/ /-/g; s/.*/\L&/p}'
}

# resolves PAGE LINK
resolves() {
    local file=$1
    [[ $2 == '#'* ]] || file=$(dirname "$1")/${2%%#*}
    [[ -e $file ]] && { [[ $2 != *'#'* ]] || grep -qxF -- "${2#*#}" <(anchors "$file"); }
}

status=0
for page in *.md docs/**/*.md; do
    links=$(prose "$page" | awk -v RS='\\]\\(' -F ')' 'NR > 1 && $1 !~ /^[a-z]+:/ { print $1 }')
    while read -r link; do
        resolves "$page" "$link" && continue
        echo "$page: the link to $link is dead" >&2
        status=1
    done <<<"$links"
done
exit $status
