# shellcheck shell=bash
# Debian's source packages, for the scripts that build other fuzzers and their targets. The lists of
# sources are our own, so the system's stay as they are.

# shellcheck source=scripts/common.sh
source "$(dirname "$(realpath "${BASH_SOURCE[0]}")")/../scripts/common.sh"

# shellcheck disable=SC2034 # for the scripts that read this one
cache=${XDG_CACHE_HOME:-$HOME/.cache}/truzz-pt

# source_apt FOLDER COMMAND...: runs apt-get or apt-cache with the lists in FOLDER.
source_apt() {
    "$2" -o "Dir::Etc::SourceList=$1/sources.list" -o Dir::Etc::SourceParts=- \
        -o "Dir::State::Lists=$1/lists" -o "Dir::Cache=$1" "${@:3}"
}

# update_lists FOLDER RELEASE FIELD: from those of apt's mirrors that have FIELD, as in `Label: X`.
update_lists() {
    mkdir -p "$1/lists/partial"
    apt-get indextargets --format "deb-src \$(REPO_URI) $2 \$(COMPONENT)" "$3" \
        'Identifier: Packages' | sort -u >"$1/sources.list"
    quietly source_apt "$1" apt-get update
}

# listed_versions LISTS PACKAGE: the newest first.
listed_versions() {
    source_apt "$1" apt-cache showsrc --only-source "$2" | sed -n 's/^Version: //p' | sort -urV
}

# unpack LISTS PACKAGE=VERSION FOLDER
unpack() (
    rm -rf "$1/download"
    mkdir "$1/download" && cd "$1/download" &&
        quietly source_apt "$1" apt-get -qq source --only-source "$2" && mv -T -- */ "$3"
)

# fetch_source PACKAGE FOLDER BINARY-PACKAGE: of the version that is installed, or else of the
# newest that apt's mirrors have.
fetch_source() {
    local lists=${2%/*}/apt installed version
    # shellcheck disable=SC2016 # apt expands it
    update_lists "$lists" '$(RELEASE)' 'Origin: Debian'
    installed=$(dpkg-query -W -f '${source:Version}\n' "$3" | head -n 1)
    for version in "$installed" $(listed_versions "$lists" "$1" | grep -vxF "$installed"); do
        unpack "$lists" "$1=$version" "$2" || continue
        [[ $version == "$installed" ]] || say "judging $1 $installed on the source of $version"
        return
    done
    die "apt's mirrors have no source of $1; it can be unpacked as $2 by hand"
}

# fetch_release_source PACKAGE FOLDER RELEASE: from another of Debian's releases.
fetch_release_source() {
    local lists=${2%/*}/apt-$3 version
    update_lists "$lists" "$3" 'Label: Debian'
    for version in $(listed_versions "$lists" "$1"); do
        ! unpack "$lists" "$1=$version" "$2" || return 0
    done
    die "apt's mirrors have no source of $1 in $3; it can be unpacked as $2 by hand"
}
