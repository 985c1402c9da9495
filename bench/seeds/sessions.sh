# shellcheck shell=bash
# The seeds of bench/servers.sh, in the format of src/abi/session.h. Messages are put together in
# hexadecimal, where spaces do not count.

# session FILE HEX...: each HEX is a message.
session() {
    local message separator=
    for message in "${@:2}"; do
        printf %s "$separator"
        tr -d ' ' <<<"$message" | basenc --base16 -d
        separator=$'\n<=T1=>\n'
    done >"$1"
}

text() {
    printf %b "$1" | basenc --base16 -w0
}

crlf_lines() {
    text "$(printf '%s\\r\\n' "$@")"
}

# sized WIDTH HEX...: behind their length, which is big-endian and WIDTH bytes wide.
sized() {
    local body
    body=$(tr -d ' ' <<<"${*:2}")
    printf '%0*X%s' $(($1 * 2)) $((${#body} / 2)) "$body"
}

# string WIDTH TEXT
string() {
    sized "$1" "$(text "$2")"
}

# dns_query TYPE NAME [ADDITIONAL-RECORD]
dns_query() {
    local label
    printf '1234 0100 0001 0000 0000 %04X' $(($# - 2))
    for label in ${2//./ }; do
        string 1 "$label"
    done
    printf '00 %04X 0001 %s' "$1" "${3-}"
}

dnsmasq_sessions() {
    session address "$(dns_query 1 a.test)"
    session alias "$(dns_query 28 b.test '00 0029 04D0 00000000 0000')" "$(dns_query 1 none.test)"
    session records "$(dns_query 15 test)" "$(dns_query 33 _s._tcp.test)" \
        "$(dns_query 12 1.2.0.192.in-addr.arpa)"
}

# http_request METHOD-AND-PATH [HEADER...]
http_request() {
    crlf_lines "$1 HTTP/1.1" 'Host: a.test' "${@:2}" ''
}

lighttpd_sessions() {
    session get "$(http_request 'GET /?a=%62' 'Accept: */*')"
    session range "$(http_request 'HEAD /folder')" \
        "$(http_request 'GET /folder/numbers.txt' 'Range: bytes=2-9' 'Connection: close')"
    session post "$(http_request 'OPTIONS *')" \
        "$(http_request 'POST /none' 'Transfer-Encoding: chunked')$(crlf_lines 3 a=b 0 '')"
}

# http_response STATUS [LINE...]
http_response() {
    crlf_lines "HTTP/1.1 $1" "${@:2}"
}

curl_sessions() {
    session plain "$(http_response '200 OK' 'Content-Type: text/plain' 'Content-Length: 6' '' text)"
    session chunked "$(http_response '200 OK' 'Transfer-Encoding: chunked' '' 4 text 0 'A: b' '')"
    session redirect \
        "$(http_response '302 Found' 'Location: /a?b' 'Set-Cookie: c=d; Path=/' 'Content-Length: 0' '')" \
        "$(http_response '200 OK' 'Content-Encoding: gzip' 'Content-Length: 24' '')$(
            printf text | gzip -n | basenc --base16 -w0
        )"
}

# mqtt TYPE-AND-FLAGS HEX...
mqtt() {
    echo "$1$(sized 1 "${@:2}")"
}

mosquitto_sessions() {
    local protocol client topic connect
    protocol=$(string 2 MQTT) client=$(string 2 client) topic=$(string 2 a/b)
    connect=$(mqtt 10 "$protocol" 04 02 003C "$client")
    session subscribe "$connect" "$(mqtt 82 0001 "$(string 2 'a/#')" 00)" \
        "$(mqtt 30 "$topic" "$(text hello)")" "$(mqtt A2 0002 "$(string 2 'a/#')")" "$(mqtt E0)"
    session exactly-once "$connect" "$(mqtt 35 "$topic" 0001 "$(text kept)")" "$(mqtt 62 0001)" \
        "$(mqtt C0)"
    session version-5 \
        "$(mqtt 10 "$protocol" 05 06 003C "$(sized 1 21 000A)" "$client" 00 "$topic" "$(string 2 will)")" \
        "$(mqtt 32 "$topic" 0001 "$(sized 1 01 01)" "$(text hello)")"
}

# ftp_session FILE COMMAND...
ftp_session() {
    local line messages=()
    for line in "${@:2}"; do
        messages+=("$(crlf_lines "$line")")
    done
    session "$1" "${messages[@]}"
}

proftpd_sessions() {
    ftp_session anonymous SYST FEAT 'HELP SITE' QUIT
    ftp_session browse 'USER user' 'PASS secret' 'CWD folder' PWD CDUP QUIT
    ftp_session file 'USER user' 'PASS secret' 'TYPE I' 'SIZE numbers.txt' 'STAT numbers.txt' 'REST 2'
}

# dicom_element GROUP ELEMENT HEX: with an implicit type, little-endian, and of under 256 bytes.
dicom_element() {
    printf '%s%s%s%s%02X000000%s' "${1:2}" "${1::2}" "${2:2}" "${2::2}" $((${#3} / 2)) "$3"
}

# dicom_association SOP-CLASS
dicom_association() {
    local context
    context="01000000 3000$(string 2 "$1") 4000$(string 2 1.2.840.10008.1.2)"
    echo "0100$(sized 4 0001 0000 "$(text "$(printf %-16s SERVER CLIENT)")" "$(printf %064d 0)" \
        1000 "$(string 2 1.2.840.10008.3.1.1.1)" 2000 "$(sized 2 "$context")" \
        5000 "$(sized 2 5100 0004 00004000 5200 "$(string 2 1.2.3)")")"
}

# dicom_data FLAGS HEX...
dicom_data() {
    echo "0400$(sized 4 "$(sized 4 01 "$@")")"
}

# dicom_command SOP-CLASS COMMAND-FIELD MORE-ELEMENTS
dicom_command() {
    local body
    body=$(dicom_element 0000 0002 "$(text "$1")00")$(dicom_element 0000 0100 "$2")
    body+=$(dicom_element 0000 0110 0100)$3
    dicom_data 03 "$(dicom_element 0000 0000 "$(printf %02X000000 $((${#body} / 2)))")" "$body"
}

storescp_sessions() {
    local echo=1.2.840.10008.1.1 image=1.2.840.10008.5.1.4.1.1.7 release='0500 00000004 00000000'
    local instance store data
    session echo "$(dicom_association $echo)" \
        "$(dicom_command $echo 3000 "$(dicom_element 0000 0800 0101)")" "$release"
    instance=$(text 1.2.34)
    store=$(dicom_element 0000 0700 0000)$(dicom_element 0000 0800 0100)
    store+=$(dicom_element 0000 1000 "$instance")
    data=$(dicom_element 0008 0016 "$(text $image)00")$(dicom_element 0008 0018 "$instance")
    data+=$(dicom_element 0010 0010 "$(text A^Bc)")
    session store "$(dicom_association $image)" \
        "$(dicom_command $image 0100 "$store")$(dicom_data 02 "$data")" "$release"
}

ssh_packet() {
    local payload padding
    payload=$(tr -d ' ' <<<"$*")
    padding=$((11 - (${#payload} / 2 + 8) % 8))
    sized 4 "$(printf '%02X%s%0*d' "$padding" "$payload" $((padding * 2)) 0)"
}

# ssh_offer KEY-EXCHANGE CIPHER
ssh_offer() {
    local list lists=
    for list in "$1" ssh-ed25519 "$2" "$2" hmac-sha2-256 hmac-sha2-256 none none '' ''; do
        lists+=$(string 4 "$list")
    done
    ssh_packet 14 "$(printf %032d 0)" "$lists" 00 00000000
}

# What follows the exchange of keys is encrypted, so no fixed session can go further.
sshd_sessions() {
    local version
    version=$(crlf_lines SSH-2.0-client)
    session exchange "$version" "$(ssh_offer curve25519-sha256 aes128-ctr)" \
        "$(ssh_packet 1E "$(sized 4 09 "$(printf %062d 0)")")"
    session no-cipher "$version" "$(ssh_offer ecdh-sha2-nistp256 unknown)"
    session leave "$version" "$(ssh_packet 02 "$(string 4 ignored)")" \
        "$(ssh_packet 01 0000000B "$(string 4 bye)" 00000000)"
}
