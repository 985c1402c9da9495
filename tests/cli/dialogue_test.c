// The forms in which `run` gives a dialogue.
#include "exec/dialogue.h"

#include <criterion/criterion.h>
#include <pcap/pcap.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "cli/pcap_export.h"
#include "exec/dialogue_text.h"

#define ADD(dialogue, is_from_target, text)                                                        \
    dialogue_add(dialogue, (struct dialogue_turn){is_from_target,                                  \
                                                  {(const uint8_t *)(text), sizeof(text) - 1}})

static struct input bytes_of(const struct dialogue *dialogue)
{
    return (struct input){dialogue->bytes, (uint32_t)dialogue->size};
}

Test(dialogue, is_shown_as_escaped_lines_or_in_hex)
{
    struct dialogue dialogue = {0};
    ADD(&dialogue, true, "220 \033[2J\\\r\n> forged\r\n");
    ADD(&dialogue, false, "\0\1\2\377abcdefghijklm");
    char *text = dialogue_text(bytes_of(&dialogue));
    cr_expect_str_eq(text,
                     "< 220 \\x1b[2J\\\\\\r\\n\n"
                     "  > forged\\r\\n\n"
                     "> 0000  00 01 02 ff 61 62 63 64 65 66 67 68 69 6a 6b 6c  |....abcdefghijkl|\n"
                     "  0010  6d                                               |m|\n");
    free(text);
    free(dialogue.bytes);
}

Test(dialogue, a_part_that_claims_too_much_is_cut)
{
    char *text = dialogue_text((struct input){(const uint8_t *)"\1\377\377\377\377ab", 7});
    cr_expect_str_eq(text, "< ab\n");
    free(text);
}

Test(dialogue, is_shortened_to_its_end)
{
    char *text = dialogue_text_shorten("> 1\n  1\n< 2\n> 3\n< 4\n> 5\n< 6\n> 7\n< 8\n"
                                       "> a\n  b\n  c\n  d\n");
    cr_expect_str_eq(text, "...\n< 2\n> 3\n< 4\n> 5\n< 6\n> 7\n< 8\n> a\n  b\n  ...\n");
    free(text);
}

// Counts the frames of a server's capture that pass a filter of tcpdump's.
static int count_frames(const struct endpoint *endpoint, const char *filter)
{
    struct dialogue dialogue = {0};
    struct error error;
    char path[32], why[PCAP_ERRBUF_SIZE];
    int file = memfd_create("capture", MFD_CLOEXEC), count = 0;
    snprintf(path, sizeof path, "/proc/self/fd/%d", file);
    ADD(&dialogue, false, "ask");
    ADD(&dialogue, true, "answer");
    cr_assert(pcap_export(path, endpoint, bytes_of(&dialogue), &error), "%s", error.message);
    free(dialogue.bytes);

    struct bpf_program program;
    pcap_t *capture = pcap_open_offline(path, why);
    cr_assert(capture && pcap_compile(capture, &program, filter, 1, PCAP_NETMASK_UNKNOWN) == 0);
    struct pcap_pkthdr record;
    for (const u_char *frame; (frame = pcap_next(capture, &record));)
        count += pcap_offline_filter(&program, &record, frame) != 0;
    pcap_freecode(&program);
    pcap_close(capture);
    close(file);
    return count;
}

Test(dialogue, is_exported_as_a_tcp_connection)
{
    struct endpoint server = {ENDPOINT_SERVER, SOCK_STREAM,
                              .address.ipv4 = {AF_INET, .sin_port = htons(21)}};
    cr_expect_eq(count_frames(&server, "host 127.0.0.1 and tcp port 21"), 10);
    cr_expect_eq(count_frames(&server, "tcp[tcpflags] & tcp-syn != 0"), 2);
    cr_expect_eq(count_frames(&server, "src port 21 and tcp[4:4] = 1 and tcp[8:4] = 4 and "
                                       "tcp[20] = 97 and tcp[16:2] = 0xa320 and ip[10:2] = 0x3cc8"),
                 1);
    server.role = ENDPOINT_CLIENT;
    cr_expect_eq(count_frames(&server, "dst port 21 and tcp[21] = 110"), 1);
}

Test(dialogue, is_exported_as_datagrams)
{
    struct endpoint server = {ENDPOINT_SERVER, SOCK_DGRAM,
                              .address.ipv6 = {AF_INET6, .sin6_port = htons(53)}};
    cr_expect_eq(count_frames(&server, "host ::1 and udp port 53"), 2);
    cr_expect_eq(count_frames(&server, "dst port 53 and ip6[46:2] = 0x5efc"), 1);
    server.address = (union socket_address){.local = {AF_UNIX, "socket"}};
    cr_expect_eq(count_frames(&server, "host 127.0.0.1 and udp port 49151"), 2);
}
