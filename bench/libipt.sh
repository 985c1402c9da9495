#!/usr/bin/env bash
# Usage: bench/libipt.sh
#
# Fetches Debian's source of libipt, builds its test compiler as build/bin/pttc, and prints the
# source's folder.
set -euo pipefail
# shellcheck source=bench/sources.sh
source "$(dirname "$(realpath "$0")")/sources.sh"

folder=$cache/libipt/source
install_packages sources ptt
[[ -d $folder ]] || fetch_source intel-processor-trace "$folder" libipt2
quietly cmake -S "$folder" -B "$folder/build" -G Ninja -DPTTC=ON -DBUILD_SHARED_LIBS=OFF
quietly cmake --build "$folder/build" --target pttc
echo "$folder"
