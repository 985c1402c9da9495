#!/usr/bin/env bash
# Usage: scripts/test-pt-driver.sh [--kernel stable|current] [--filters 0..4] [-- COMMAND...]
#
# Tests --trace pt against Linux's own Intel PT driver, on a machine that has no Intel PT. It boots
# Debian's kernels under a QEMU to which tests/pt_driver adds an emulated PT unit, and runs
# tests/pt_driver/checks.sh or COMMAND there. The machine has two CPUs and no network, and sees
# this one's files read-only. The first call builds QEMU, which later calls find in the cache.
set -euo pipefail
# shellcheck source=bench/sources.sh
source "$(dirname "$(realpath "$0")")/../bench/sources.sh"

here=$root/tests/pt_driver
cache+=/pt-driver
qemu=$cache/qemu-$(sha256sum <"$here/qemu-intel-pt.patch" | cut -c 1-16)
declare -A releases=([stable]=bookworm [current]=trixie-backports)
# These spare the emulator work, and keep a busy host from looking like a broken CPU.
lean_boot=(mitigations=off cryptomgr.notests init_on_alloc=0 nowatchdog no_timer_check tsc=reliable)

build_qemu() (
    say "building QEMU, which takes some four minutes of CPU time"
    fetch_release_source qemu "$cache/source" bookworm
    cd "$cache/source"
    quietly patch -p1 -i "$here/qemu-intel-pt.patch"
    quietly ./configure --target-list=x86_64-softmmu --without-default-features \
        --without-default-devices --with-devices-x86_64=pt --enable-virtfs --enable-attr \
        --enable-cap-ng --enable-fdt=system --disable-install-blobs --disable-debug-info \
        --disable-werror --extra-cflags=-O1
    quietly ninja -C build -j "$(nproc)" qemu-system-x86_64
    mv build/qemu-system-x86_64 "$qemu"
)

# fetch_kernel RELEASE FOLDER: unpacks the packages that hold the release's kernel and its modules.
fetch_kernel() (
    say "fetching the kernel of $1"
    local lists=$2/apt image
    mkdir -p "$lists/lists/partial"
    apt-get indextargets --format "deb \$(REPO_URI) $1 main" 'Label: Debian' 'Identifier: Packages' |
        sort -u >"$lists/sources.list"
    quietly source_apt "$lists" apt-get update
    image=$(source_apt "$lists" apt-cache depends linux-image-amd64 | grep -om 1 'linux-image-[0-9].*')
    cd "$2"
    { echo "$image" && source_apt "$lists" apt-cache depends "$image"; } |
        grep -oE 'linux-(image|binary|modules)-[0-9][^>]*amd64$' | sort -u |
        while read -r package; do
            quietly source_apt "$lists" apt-get download "$package"
            dpkg-deb --extract "$package"_*.deb files
        done
)

# prepare_kernel NAME: leaves in the cache its image, and the modules that 9p needs.
prepare_kernel() {
    local fetched=$work/$1 kernel=$work/$1/kernel
    fetch_kernel "${releases[$1]}" "$fetched"
    mkdir -p "$kernel/modules"
    find "$fetched/files" -type f -name 'vmlinuz*' -exec cp {} "$kernel/vmlinuz" \;
    find "$fetched/files" -regextype egrep -regex \
        '.*/(9p|9pnet|9pnet_virtio|netfs|fscache|virtio|virtio_ring|virtio_pci.*)\.ko(\.xz)?' \
        -exec cp -t "$kernel/modules" {} +
    find "$kernel/modules" -name '*.xz' -exec unxz {} +
    mv "$kernel" "$cache/$1"
}

# boot KERNEL COMMAND...: fails unless the command succeeds in the machine.
boot() {
    local files=$work/initramfs
    rm -rf "$files" "$work/status"
    mkdir "$files"
    cp -r "$cache/$1/modules" /bin/busybox "$files"
    cp "$here/init.sh" "$files/init"
    echo "$root" >"$files/checkout"
    printf '%q ' "${@:2}" >"$files/command"
    (cd "$files" && find . | busybox cpio -o -H newc 2>/dev/null) >"$work/initramfs.cpio"

    "$qemu" -nodefaults -no-reboot -display none -L /usr/share/seabios -L /usr/share/qemu \
        -accel tcg,thread=multi -smp 2 -m 3G \
        -cpu "Skylake-Client-v3,check=off,level=0x16,intel-pt=on,x-intel-pt-ranges=$filters" \
        -virtfs local,path=/,mount_tag=host,security_model=none,readonly=on,multidevs=remap \
        -kernel "$cache/$1/vmlinuz" -initrd "$work/initramfs.cpio" \
        -append "console=ttyS0 quiet panic=-1 ${lean_boot[*]}" \
        -serial stdio -serial "file:$work/status" </dev/null
    [[ $(tr -d '\r' <"$work/status") == 0 ]]
}

kernels=(stable current) filters=2
while (($#)); do
    case $1:${2-} in
    --kernel:stable | --kernel:current) kernels=("$2") ;;
    --filters:[0-4]) filters=$2 ;;
    --:?*) shift && break ;;
    *) die "usage: $0 [--kernel stable|current] [--filters 0..4] [-- COMMAND...]" ;;
    esac
    shift 2
done

install_packages pt_driver
mkdir -p "$cache"
work=$(mktemp -d)
trap 'rm -rf "$work" "$cache/source"' EXIT
[[ -x $qemu ]] || build_qemu
if (($# == 0)); then
    install_packages product tests targets perf
    configure release "$root/build" -DTRUZZ_TESTS=ON
    quietly cmake --build "$root/build" --target test_capture_live test_doctor || die "the build failed"
    set -- "$here/checks.sh"
fi
for kernel in "${kernels[@]}"; do
    [[ -d $cache/$kernel ]] || prepare_kernel "$kernel"
    boot "$kernel" "$@" || die "failed on the $kernel kernel"
done
say "passed with Linux's driver on an emulated CPU, in ${SECONDS}s"
