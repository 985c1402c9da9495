#include "seeds/session_samples.h"

#include "base/memory.h"

// clang-format off: a line is a message, or a part of one

#define NEXT     SESSION_SEPARATOR
#define END_LINE "\r\n" NEXT
#define ZEROS_4  "\0\0\0\0"
#define ZEROS_16 ZEROS_4 ZEROS_4 ZEROS_4 ZEROS_4
#define ZEROS_64 ZEROS_16 ZEROS_16 ZEROS_16 ZEROS_16
#define NONCE_16 "0123456789abcdef"
#define NONCE_32 NONCE_16 NONCE_16
#define MAIL     "From: a@example.com\r\nSubject: b\r\n\r\nHello\r\n"

static const char lines[] = "HELLO world" END_LINE "SET name 42" END_LINE "QUIT\r\n";

static const char packets[] = "\x01\0\x05"
                              "hello" NEXT "\x02\0\x04\0\0\0\x2a";

// For servers.

#define HOST " HTTP/1.1\r\nHost: localhost\r\n"

static const char http_get[] =
    "GET /index.html?a=1&b=%20" HOST "Accept-Encoding: gzip\r\nRange: bytes=0-3,5-\r\n"
    "Cookie: c=d\r\nIf-Modified-Since: Sat, 01 Jan 2000 00:00:00 GMT\r\n" END_LINE "HEAD /" HOST
    "Authorization: Basic YTpi\r\nIf-None-Match: \"e\"\r\n" END_LINE "OPTIONS *" HOST
    "Connection: close\r\n\r\n";

static const char http_post[] =
    "POST /" HOST "Content-Type: application/x-www-form-urlencoded\r\nContent-Length: 7\r\n\r\n"
    "a=1&b=2" NEXT "PUT /a.txt" HOST
    "Transfer-Encoding: chunked\r\nExpect: 100-continue\r\n" END_LINE "5\r\nhello\r\n0\r\n" END_LINE
    "DELETE /a.txt" HOST "\r\n";

#define DNS_QUESTION                                                                               \
    "\x07"                                                                                         \
    "example"                                                                                      \
    "\x03"                                                                                         \
    "com"                                                                                          \
    "\0"                                                                                           \
    "\0\x01\0\x01"
#define DNS_QUERY                                                                                  \
    "\x12\x34\x01\0"                                                                               \
    "\0\x01\0\0\0\0\0\0" DNS_QUESTION
#define DNS_REVERSE                                                                                \
    "\x12\x35\x01\x20"                                                                             \
    "\0\x01\0\0\0\0\0\x01"                                                                         \
    "\x01"                                                                                         \
    "1"                                                                                            \
    "\x01"                                                                                         \
    "0"                                                                                            \
    "\x01"                                                                                         \
    "0"                                                                                            \
    "\x03"                                                                                         \
    "127"                                                                                          \
    "\x07"                                                                                         \
    "in-addr"                                                                                      \
    "\x04"                                                                                         \
    "arpa"                                                                                         \
    "\0"                                                                                           \
    "\0\x0c\0\x01"                                                                                 \
    "\0\0\x29\x04\xd0" ZEROS_4 "\0\0" // EDNS

static const char dns_udp[] = DNS_QUERY NEXT DNS_REVERSE;
static const char dns_tcp[] = "\0\x1d" DNS_QUERY NEXT "\0\x33" DNS_REVERSE;

static const char mqtt3[] = "\x10\x0e\0\x04"
                            "MQTT"
                            "\x04\x02\0\x3c\0\x02"
                            "id" NEXT // CONNECT
                            "\x82\x08\0\x01\0\x03"
                            "a/#"
                            "\x01" NEXT // SUBSCRIBE
                            "\x32\x09\0\x03"
                            "a/b"
                            "\0\x02"
                            "hi" NEXT     // PUBLISH
                            "\xc0\0" NEXT // PINGREQ
                            "\xa2\x07\0\x03\0\x03"
                            "a/#" NEXT // UNSUBSCRIBE
                            "\xe0\0";  // DISCONNECT

static const char mqtt5[] = "\x10\x14\0\x04"
                            "MQTT"
                            "\x05\x02\0\x3c\x05\x11\0\0\0\x0a\0\x02"
                            "id" NEXT // CONNECT
                            "\x34\x0c\0\x03"
                            "a/b"
                            "\0\x01\x02\x01\x01"
                            "hi" NEXT         // PUBLISH
                            "\x62\x02\0\x01"; // PUBREL

static const char ftp[] = "USER anonymous" END_LINE "PASS a@example.com" END_LINE "SYST" END_LINE
                          "FEAT" END_LINE "PWD" END_LINE "CWD /" END_LINE "TYPE I" END_LINE
                          "SIZE a.txt" END_LINE "MKD b" END_LINE "STAT ." END_LINE "QUIT\r\n";

static const char smtp[] =
    "EHLO localhost" END_LINE "MAIL FROM:<a@example.com> SIZE=50" END_LINE
    "RCPT TO:<postmaster@localhost>" END_LINE "DATA" END_LINE MAIL "." END_LINE "QUIT\r\n";

static const char pop3[] = "CAPA" END_LINE "USER user" END_LINE "PASS password" END_LINE
                           "LIST" END_LINE "RETR 1" END_LINE "DELE 1" END_LINE "QUIT\r\n";

static const char imap[] =
    "a CAPABILITY" END_LINE "b LOGIN user \"password\"" END_LINE "c LIST \"\" *" END_LINE
    "d SELECT INBOX" END_LINE "e FETCH 1:* (FLAGS BODY[HEADER])" END_LINE "f LOGOUT\r\n";

#define TWICE(text) text text

static const char ssh[] =
    "SSH-2.0-sample" END_LINE "\0\0\0\xa4\x06\x14" NONCE_16 // KEXINIT
    "\0\0\0\x11"
    "curve25519-sha256"
    "\0\0\0\x18"
    "ssh-ed25519,rsa-sha2-256" TWICE("\0\0\0\x0a"
                                     "aes128-ctr") TWICE("\0\0\0\x0d"
                                                         "hmac-sha2-256") TWICE("\0\0\0\x04"
                                                                                "none")
        TWICE(ZEROS_4) "\0" ZEROS_4 "pad..." NEXT "\0\0\0\x2c\x06\x1e\0\0\0\x20" NONCE_32
                       "pad..." NEXT // KEX_ECDH_INIT
                       "\0\0\0\x0c\x0a\x15"
                       "padding..."; // NEWKEYS

static const char tls[] =
    "\x16\x03\x01\0\xa9"
    "\x01\0\0\xa5"
    "\x03\x03" NONCE_32 "\0" // ClientHello
    "\0\x0a\x13\x01\x13\x02\xc0\x2b\xc0\x2f\0\x9c"
    "\x01\0"
    "\0\x72" // ciphers, compression
    "\0\0\0\x0e\0\x0c\0\0\x09"
    "localhost" // server name
    "\0\x0a\0\x06\0\x04\0\x1d\0\x17"
    "\0\x0b\0\x02\x01\0"                                 // groups, point formats
    "\0\x0d\0\x0a\0\x08\x04\x03\x08\x04\x04\x01\x08\x07" // signature algorithms
    "\0\x10\0\x0b\0\x09\x08"
    "http/1.1"                                     // ALPN
    "\0\x2b\0\x05\x04\x03\x04\x03\x03"             // versions
    "\0\x33\0\x26\0\x24\0\x1d\0\x20" NONCE_32 NEXT // key share
    "\x14\x03\x03\0\x01\x01";                      // ChangeCipherSpec

#define DICOM_VERIFICATION "1.2.840.10008.1.1"

static const char dicom[] =
    "\x01\0\0\0\0\xa6"
    "\0\x01\0\0" // A-ASSOCIATE-RQ
    "ANY-SCP         "
    "SAMPLE          " TWICE(ZEROS_16) "\x10\0\0\x15"
                                       "1.2.840.10008.3.1.1.1"
                                       "\x20\0\0\x2e\x01\0\0\0"
                                       "\x30\0\0\x11" DICOM_VERIFICATION "\x40\0\0\x11"
                                       "1.2.840.10008.1.2"
                                       "\x50\0\0\x13"
                                       "\x51\0\0\x04\0\0\x40\0"
                                       "\x52\0\0\x07"
                                       "1.2.3.4" NEXT "\x04\0\0\0\0\x4a"
                                       "\0\0\0\x46\x01\x03" // C-ECHO-RQ
                                       "\0\0\0\0\x04\0\0\0\x38\0\0\0"
                                       "\0\0\x02\0\x12\0\0\0" DICOM_VERIFICATION "\0"
                                       "\0\0\0\x01\x02\0\0\0\x30\0"
                                       "\0\0\x10\x01\x02\0\0\0\x01\0"
                                       "\0\0\0\x08\x02\0\0\0\x01\x01" NEXT
                                       "\x05\0\0\0\0\x04" ZEROS_4; // A-RELEASE-RQ

#define SIP_REQUEST(method, number)                                                                \
    method " sip:b@127.0.0.1 SIP/2.0\r\nVia: SIP/2.0/UDP 127.0.0.1;rport;branch=z9hG4bK" number    \
           "\r\nFrom: <sip:a@127.0.0.1>;tag=1\r\nTo: <sip:b@127.0.0.1>\r\nCall-ID: "               \
           "c\r\nCSeq: " number " " method                                                         \
           "\r\nMax-Forwards: 70\r\nContact: <sip:a@127.0.0.1>\r\n"

static const char sip[] =
    SIP_REQUEST("REGISTER", "1") "Expires: 60\r\nContent-Length: 0\r\n" END_LINE SIP_REQUEST(
        "INVITE",
        "2") "Content-Type: application/sdp\r\nContent-Length: 87\r\n\r\n"
             "v=0\r\no=a 1 1 IN IP4 127.0.0.1\r\ns=-\r\nc=IN IP4 127.0.0.1\r\nt=0 0\r\n"
             "m=audio 4000 RTP/AVP 0" END_LINE SIP_REQUEST("BYE", "3") "Content-Length: 0\r\n\r\n";

#define RTSP_STREAM " rtsp://127.0.0.1/stream RTSP/1.0\r\nCSeq: "

static const char rtsp[] = "OPTIONS" RTSP_STREAM "1\r\n" END_LINE "DESCRIBE" RTSP_STREAM
                           "2\r\nAccept: application/sdp\r\n" END_LINE "SETUP" RTSP_STREAM
                           "3\r\nTransport: RTP/AVP/TCP;unicast;interleaved=0-1\r\n" END_LINE
                           "PLAY" RTSP_STREAM "4\r\nSession: 1\r\nRange: npt=0-\r\n" END_LINE
                           "TEARDOWN" RTSP_STREAM "5\r\nSession: 1\r\n\r\n";

static const char redis[] =
    "*3\r\n$3\r\nSET\r\n$1\r\na\r\n$2\r\n10" END_LINE "*2\r\n$4\r\nINCR\r\n$1\r\na" END_LINE
    "RPUSH b c d" END_LINE "LRANGE b 0 -1\r\n";

#define DHCP_HEADER                                                                                \
    "\x01\x01\x06\0"                                                                               \
    "\x12\x34\x56\x78" ZEROS_4 ZEROS_16 "\x02\0\0\0\0\x01\0\0" TWICE(ZEROS_4) ZEROS_64             \
    TWICE(ZEROS_64) "\x63\x82\x53\x63"

static const char dhcp[] = DHCP_HEADER "\x35\x01\x01"
                                       "\x37\x03\x01\x03\x06"
                                       "\x0c\x04"
                                       "host"
                                       "\xff" NEXT // DISCOVER
                                           DHCP_HEADER "\x35\x01\x03"
                                       "\x32\x04\x7f\0\0\x02"
                                       "\x36\x04\x7f\0\0\x01"
                                       "\xff"; // REQUEST

static const char tftp[] = "\0\x01"
                           "a.txt\0octet\0blksize\0"
                           "512\0tsize\0"
                           "0\0" NEXT        // RRQ
                           "\0\x04\0\0" NEXT // ACK
                           "\0\x02"
                           "b.txt\0netascii\0" NEXT // WRQ
                           "\0\x03\0\x01"
                           "hello"; // DATA

static const char ntp[] = "\x23\0\x06\xec" TWICE(ZEROS_16) ZEROS_4
    "\xe0\0\0\0\0\0\0\x01" NEXT      // a client's request
    "\x16\x02\0\x01" TWICE(ZEROS_4); // control: read variables

#define SNMP_REQUEST(version, type)                                                                \
    "\x30\x26\x02\x01" version "\x04\x06"                                                          \
    "public" type "\x19\x02\x01\x01\x02\x01\0\x02\x01\0"                                           \
    "\x30\x0e\x30\x0c\x06\x08\x2b\x06\x01\x02\x01\x01\x01\0\x05\0"

static const char snmp[] = SNMP_REQUEST("\x01", "\xa0") NEXT // get, in version 2c
    SNMP_REQUEST("\0", "\xa1");                              // get next, in version 1

// For clients.

#define HTTP_OK "HTTP/1.1 200 OK\r\nContent-Type: text/html; charset=utf-8\r\n"

static const char http_plain[] =
    HTTP_OK "Date: Sat, 01 Jan 2000 00:00:00 GMT\r\nSet-Cookie: a=b; Path=/; Max-Age=60\r\n"
            "ETag: \"c\"\r\nContent-Length: 17\r\n\r\n<a href=\"d\">e</a>";

static const char http_chunked[] = "HTTP/1.1 100 Continue\r\n" END_LINE HTTP_OK
                                   "Transfer-Encoding: chunked\r\nTrailer: A\r\n" END_LINE
                                   "5;b=c\r\nhello" END_LINE "0\r\nA: d\r\n\r\n";

static const char http_redirect[] =
    "HTTP/1.1 302 Found\r\nLocation: /a/../b?c=%20#d\r\nContent-Length: 0\r\n" END_LINE
    "HTTP/1.1 401 Unauthorized\r\nContent-Length: 0\r\n"
    "WWW-Authenticate: Digest realm=\"a\", nonce=\"b\", qop=\"auth\"\r\n" END_LINE
    "HTTP/1.1 206 Partial Content\r\nContent-Range: bytes 0-1/5\r\nConnection: close\r\n\r\nhe";

static const char http_gzip[] = HTTP_OK "Content-Encoding: gzip\r\nContent-Length: 25\r\n\r\n"
                                        "\x1f\x8b\x08\0" ZEROS_4 "\0\x03"
                                        "\x01\x02\0\xfd\xff"
                                        "hi"
                                        "\xac\x2a\x93\xd8\x02\0\0\0";

static const char ftp_replies[] =
    "220-Welcome\r\n220 Ready" END_LINE "331 Password" END_LINE "230 Logged in" END_LINE
    "257 \"/\"" END_LINE "229 Passive (|||2000|)" END_LINE "200 OK" END_LINE "213 5" END_LINE
    "150 Opening (5 bytes)" END_LINE "226 Done" END_LINE "221 Bye\r\n";

static const char smtp_replies[] =
    "220 localhost ESMTP" END_LINE
    "250-localhost\r\n250-SIZE 1000\r\n250-AUTH PLAIN LOGIN\r\n250 8BITMIME" END_LINE
    "250 OK" END_LINE "250 OK" END_LINE "354 Go on" END_LINE "250 Queued" END_LINE "221 Bye\r\n";

static const char pop3_replies[] =
    "+OK Ready <1.2@localhost>" END_LINE "+OK\r\nUSER\r\nUIDL\r\n." END_LINE "+OK" END_LINE
    "+OK Logged in" END_LINE "+OK 42 octets\r\n" MAIL "." END_LINE "+OK Bye\r\n";

static const char imap_replies[] =
    "* OK Ready" END_LINE "* CAPABILITY IMAP4rev1\r\nA001 OK Done" END_LINE
    "A002 OK Logged in" END_LINE
    "* 1 EXISTS\r\n* OK [UIDVALIDITY 1]\r\nA003 OK [READ-WRITE] Done" END_LINE
    "* 1 FETCH (BODY[] {42}\r\n" MAIL ")\r\nA004 OK Done" END_LINE "* BYE\r\nA005 OK Done\r\n";

#define DNS_ANSWER                                                                                 \
    "\x12\x34\x81\x80"                                                                             \
    "\0\x01\0\x02\0\0\0\0" DNS_QUESTION "\xc0\x0c\0\x05\0\x01\0\0\0\x3c\0\x06\x03"                 \
    "www"                                                                                          \
    "\xc0\x0c"                                         /* CNAME */                                 \
    "\xc0\x29\0\x01\0\x01\0\0\0\x3c\0\x04\x7f\0\0\x01" /* A */

static const char dns_udp_answer[] = DNS_ANSWER;
static const char dns_tcp_answer[] = "\0\x3f" DNS_ANSWER;

// clang-format on

enum use {
    STREAM_SERVER = 1 << 0,
    DATAGRAM_SERVER = 1 << 1,
    STREAM_CLIENT = 1 << 2,
    DATAGRAM_CLIENT = 1 << 3,
    ANY_USE = STREAM_SERVER | DATAGRAM_SERVER | STREAM_CLIENT | DATAGRAM_CLIENT,
};

#define SAMPLE(name, uses)                                                                         \
    {                                                                                              \
#name, name, sizeof(name) - 1, uses                                                        \
    }

static const struct {
    const char *name, *bytes;
    size_t size;
    unsigned uses; // of enum use
} samples[] = {
    SAMPLE(lines, ANY_USE),
    SAMPLE(packets, ANY_USE),
    SAMPLE(http_get, STREAM_SERVER),
    SAMPLE(http_post, STREAM_SERVER),
    SAMPLE(dns_udp, DATAGRAM_SERVER),
    SAMPLE(dns_tcp, STREAM_SERVER),
    SAMPLE(mqtt3, STREAM_SERVER),
    SAMPLE(mqtt5, STREAM_SERVER),
    SAMPLE(ftp, STREAM_SERVER),
    SAMPLE(smtp, STREAM_SERVER),
    SAMPLE(pop3, STREAM_SERVER),
    SAMPLE(imap, STREAM_SERVER),
    SAMPLE(ssh, STREAM_SERVER | STREAM_CLIENT),
    SAMPLE(tls, STREAM_SERVER),
    SAMPLE(dicom, STREAM_SERVER),
    SAMPLE(sip, STREAM_SERVER | DATAGRAM_SERVER),
    SAMPLE(rtsp, STREAM_SERVER),
    SAMPLE(redis, STREAM_SERVER),
    SAMPLE(dhcp, DATAGRAM_SERVER),
    SAMPLE(tftp, DATAGRAM_SERVER),
    SAMPLE(ntp, DATAGRAM_SERVER),
    SAMPLE(snmp, DATAGRAM_SERVER),
    SAMPLE(http_plain, STREAM_CLIENT),
    SAMPLE(http_chunked, STREAM_CLIENT),
    SAMPLE(http_redirect, STREAM_CLIENT),
    SAMPLE(http_gzip, STREAM_CLIENT),
    SAMPLE(ftp_replies, STREAM_CLIENT),
    SAMPLE(smtp_replies, STREAM_CLIENT),
    SAMPLE(pop3_replies, STREAM_CLIENT),
    SAMPLE(imap_replies, STREAM_CLIENT),
    SAMPLE(dns_udp_answer, DATAGRAM_CLIENT),
    SAMPLE(dns_tcp_answer, STREAM_CLIENT),
};

static enum use use_of(const struct endpoint *endpoint)
{
    if (endpoint->role == ENDPOINT_SERVER)
        return endpoint->type == SOCK_DGRAM ? DATAGRAM_SERVER : STREAM_SERVER;
    return endpoint->type == SOCK_DGRAM ? DATAGRAM_CLIENT : STREAM_CLIENT;
}

void session_samples_add(struct seed_list *list, const struct endpoint *endpoint)
{
    for (size_t i = 0; i < COUNT_OF(samples); i++)
        if (samples[i].uses & use_of(endpoint))
            seeds_add(list, samples[i].name, duplicate(samples[i].bytes, samples[i].size),
                      samples[i].size);
}
