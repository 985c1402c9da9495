#!/usr/bin/env bash
# Usage: bench/servers.sh NAME FOLDER
#
# Sets up one of Debian's network programs in FOLDER, with sessions for it in FOLDER/seeds, and
# prints its command line. NAME is dnsmasq, lighttpd, mosquitto, proftpd, storescp, sshd or curl.
#
# Each uses port 7000 of the loopback, and writes only to its working directory and to $TMPDIR,
# which must be set. Outside the fuzzer, run it in a network namespace of its own.
set -euo pipefail
# shellcheck source=bench/sources.sh
source "$(dirname "$(realpath "$0")")/sources.sh"
# shellcheck source=bench/seeds/sessions.sh
source "$root/bench/seeds/sessions.sh"

port=7000

# Prints the folder that has a package's files. Installing it would enable and start its service, so
# it is only unpacked, and the libraries that it needs are installed.
unpacked() (
    local tree=$cache/servers/$1
    mkdir -p "$tree"
    cd "$tree"
    exec 9<.
    flock 9
    if [[ ! -d root ]]; then
        rm -rf -- *.deb partial
        quietly apt-get -qq download "$1" || die "cannot download $1"
        dpkg-deb -x -- *.deb partial
        mv partial root
    fi
    packages[needed]=$(dpkg-deb -f -- *.deb Depends | tr , '\n' | awk '$1 ~ /^lib/ { print $1 }')
    install_packages needed
    echo "$tree/root"
)

set_up_dnsmasq() {
    cat >dnsmasq.conf <<END
port=$port
listen-address=127.0.0.1
bind-interfaces
no-resolv
no-hosts
local=/test/
host-record=a.test,192.0.2.1,2001:db8::1
cname=b.test,a.test
mx-host=test,a.test,10
txt-record=a.test,text
srv-host=_s._tcp.test,a.test,80
END
    command=(/usr/sbin/dnsmasq --no-daemon -C "$folder/dnsmasq.conf")
}

set_up_lighttpd() {
    tree=$(unpacked lighttpd)
    mkdir -p www/folder
    echo '<!DOCTYPE html><title>Index</title><p>A small page.' >www/index.html
    seq 20 >www/folder/numbers.txt
    cat >lighttpd.conf <<END
server.bind = "127.0.0.1"
server.port = $port
server.document-root = "$folder/www"
server.upload-dirs = (env.TMPDIR)
server.modules = ("mod_indexfile", "mod_dirlisting")
index-file.names = ("index.html")
dir-listing.activate = "enable"
END
    command=("$tree/usr/sbin/lighttpd" -D -m "$tree/usr/lib/lighttpd" -f "$folder/lighttpd.conf")
}

set_up_mosquitto() {
    tree=$(unpacked mosquitto)
    cat >mosquitto.conf <<END
listener $port 127.0.0.1
allow_anonymous true
set_tcp_nodelay true
user $(id -un)
END
    command=("$tree/usr/sbin/mosquitto" -c "$folder/mosquitto.conf")
}

# The password is `secret`, under DES, since a modern hash would take most of a session's time.
set_up_proftpd() {
    tree=$(unpacked proftpd-core)
    mkdir -p home/folder
    seq 20 >home/numbers.txt
    echo "user:$(perl -e 'print crypt "secret", "ab"'):$(id -u):$(id -g)::$folder/home:/bin/sh" >users
    chmod 600 users
    cat >proftpd.conf <<END
ServerName test
DefaultAddress 127.0.0.1
SocketBindTight on
Port $port
UseIPv6 off
UseReverseDNS off
User $(id -un)
Group $(id -gn)
PidFile %{env:TMPDIR}/proftpd.pid
ScoreboardFile off
DelayTable none
DelayEngine off
ControlsEngine off
WtmpLog off
TransferLog none
AuthOrder mod_auth_file.c
AuthUserFile $folder/users
RequireValidShell off
UseFtpUsers off
RootLogin on
END
    command=("$tree/usr/sbin/proftpd" --nodaemon -c "$folder/proftpd.conf")
}

set_up_storescp() {
    command=(/usr/bin/storescp --disable-host-lookup "$port")
}

# As root, sshd insists on the user and the empty folder that its package would have made.
set_up_sshd() {
    tree=$(unpacked openssh-server)
    if ((EUID == 0)); then
        id sshd &>/dev/null || useradd --system -N -g nogroup -d /run/sshd -s /usr/sbin/nologin sshd
        install -d /run/sshd
    fi
    [[ -f host_key ]] || ssh-keygen -q -t ed25519 -N '' -C '' -f host_key
    cat >sshd_config <<END
ListenAddress 127.0.0.1:$port
HostKey $folder/host_key
PidFile none
END
    command=("$tree/usr/sbin/sshd" -D -e -r -f "$folder/sshd_config")
}

set_up_curl() {
    command=(/usr/bin/curl -q --silent --noproxy 127.0.0.1 --location --max-redirs 3 --compressed
        --cookie /dev/null --output /dev/null "http://127.0.0.1:$port/")
}

(($# == 2)) || die "usage: bench/servers.sh NAME FOLDER"
declare -F "set_up_$1" >/dev/null || die "there is no server called $1"
install_packages servers
folder=$(realpath -m -- "$2")
mkdir -p "$folder/seeds"
cd "$folder"
"set_up_$1"
cd seeds
"${1}_sessions"
printf -v line '%q ' "${command[@]}"
echo "${line% }"
