#!/busybox sh
# shellcheck shell=dash
# The emulated machine's first process. It makes the host's files its root, runs /command in the
# checkout, and writes the exit status to the second serial port.
set -e
/busybox mkdir -p /bin /host /proc
/busybox mount -t proc proc /proc
/busybox --install -s /bin

for module in virtio virtio_ring virtio_pci_legacy_dev virtio_pci_modern_dev virtio_pci \
    netfs fscache 9pnet 9pnet_virtio 9p; do
    [ ! -e "/modules/$module.ko" ] || insmod "/modules/$module.ko"
done
mount -t 9p -o ro,trans=virtio,cache=loose,msize=512000 host /host

# The checkout may lie in /tmp, or in a home that other users cannot enter.
checkout=$(cat /checkout)
mkdir /kept
mount --bind "/host$checkout" /kept
for folder in /tmp /run /root /home; do
    mount -t tmpfs tmpfs "/host$folder"
done
mkdir -p "/host$checkout"
mount --move /kept "/host$checkout"

mount -t proc proc /host/proc
mount -t sysfs sysfs /host/sys
mount -t devtmpfs devtmpfs /host/dev
mkdir /host/dev/shm
mount -t tmpfs tmpfs /host/dev/shm
ln -s /proc/self/fd /host/dev/fd
ip link set lo up
stty -onlcr

# Not chroot, under which the sandbox could make no user namespace.
export PATH=/usr/sbin:/usr/bin:/sbin:/bin HOME=/root checkout
exec switch_root /host /bin/bash -c "(cd \"\$checkout\" && $(cat /command)) </dev/null 2>&1 | cat
    echo \${PIPESTATUS[0]} >/dev/ttyS1; busybox reboot -f"
