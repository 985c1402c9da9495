#include "seeds/sessions.h"

#include <zlib.h>

#include "../store/workspace.h"
#include "base/file.h"
#include "base/random.h"
#include "capture_builder.h"
#include "seeds/session_samples.h"

#define END        SESSION_SEPARATOR
#define TEXTS(...) ((const char *[]){__VA_ARGS__, NULL})

// What a file was read as.
struct reading {
    struct seed_list list;
    struct notes notes;
    struct error error;
    bool ok;
};

static struct endpoint server_at(int type, uint16_t port)
{
    return (struct endpoint){ENDPOINT_SERVER, type,
                             .address.ipv4 = {.sin_family = AF_INET, .sin_port = htons(port)}};
}

static struct reading read_file(const char *path, const void *bytes, size_t size,
                                struct endpoint endpoint)
{
    struct reading reading = {0};
    seeds_add(&reading.list, path, duplicate(bytes, size), size);
    reading.ok =
        seeds_make_sessions(&reading.list, &endpoint, NOTES_LOG(&reading.notes), &reading.error);
    return reading;
}

static struct reading read_capture(const struct capture *capture, struct endpoint endpoint)
{
    return read_file("a.pcap", capture->bytes, capture->size, endpoint);
}

// With no `note`, there must be none.
static void expect_sessions(struct reading reading, const char *note, const char *const *sessions)
{
    cr_assert(reading.ok, "%s", reading.error.message);
    size_t count = 0;
    for (; sessions[count]; count++) {
        cr_assert_lt(count, reading.list.count);
        const struct seed_file *seed = &reading.list.items[count];
        cr_expect(seed->size == strlen(sessions[count]) &&
                      memcmp(seed->data, sessions[count], seed->size) == 0,
                  "%.*s is not %s", (int)seed->size, seed->data, sessions[count]);
    }
    cr_expect_eq(reading.list.count, count);
    cr_expect(note ? !!strstr(reading.notes.text, note) : !*reading.notes.text, "%s",
              reading.notes.text);
    seeds_close(&reading.list);
}

static void expect_refusal(struct reading reading, const char *words)
{
    cr_expect(!reading.ok && strstr(reading.error.message, words), "%s", reading.error.message);
    seeds_close(&reading.list);
}

static void converse(struct capture *capture, uint16_t port)
{
    struct link link = tcp_open(capture, 40000, port);
    say(&link, SERVER, "hi");
    say(&link, CLIENT, "on");
    say(&link, SERVER, "");
    say(&link, CLIENT, "e");
    say(&link, SERVER, "ok");
    say(&link, CLIENT, "two");
}

#define CONVERSATION "one" END "two" END

Test(captures, every_format_link_type_and_ip_version_is_read)
{
    const int types[] = {DLT_EN10MB, DLT_NULL, DLT_LOOP, DLT_LINUX_SLL, DLT_LINUX_SLL2, DLT_RAW};
    for (size_t i = 0; i < 8 * COUNT_OF(types); i++) {
        struct capture capture;
        (i & 1 ? capture_open_pcapng : capture_open)(&capture, types[i / 8]);
        capture.is_ipv6 = i & 2;
        capture.has_vlan = i & 4;
        converse(&capture, 21);
        expect_sessions(read_capture(&capture, server_at(SOCK_STREAM, 21)), NULL,
                        TEXTS(CONVERSATION));
    }
}

Test(captures, a_client_gets_the_messages_of_the_server)
{
    struct capture capture;
    capture_open(&capture, DLT_RAW);
    converse(&capture, 21);
    struct endpoint client = server_at(SOCK_STREAM, 21);
    client.role = ENDPOINT_CLIENT;
    expect_sessions(read_capture(&capture, client), NULL, TEXTS("hi" END "ok" END));
}

Test(captures, segments_are_put_in_order_and_retransmissions_dropped)
{
    struct capture capture;
    capture_open(&capture, DLT_RAW);
    struct link link = tcp_open(&capture, 40000, 21);
    say(&link, SERVER, "hi");
    link.next[CLIENT] += 4;
    say(&link, CLIENT, "efg");
    link.next[CLIENT] -= 7;
    say(&link, CLIENT, "abcd");
    link.next[SERVER] -= 2;
    say(&link, SERVER, "hi");
    say(&link, CLIENT, "efgh");
    say(&link, SERVER, "ok");
    link.next[CLIENT] -= 2;
    say(&link, CLIENT, "ghij");
    expect_sessions(read_capture(&capture, server_at(SOCK_STREAM, 21)), NULL,
                    TEXTS("abcdefgh" END "ij" END));
}

Test(captures, each_connection_is_a_seed_even_without_a_handshake_or_on_the_same_ports)
{
    struct capture capture;
    capture_open(&capture, DLT_RAW);
    struct link old = {&capture, true, {40000, 8080}, {5, 5}};
    say(&old, SERVER, "late");
    say(&old, CLIENT, "old");
    struct link other = tcp_open(&capture, 40001, 8080);
    converse(&capture, 8080);
    converse(&capture, 80);
    say(&other, CLIENT, "other");
    expect_sessions(read_capture(&capture, server_at(SOCK_STREAM, 8080)), NULL,
                    TEXTS("old" END, "other" END, CONVERSATION));
}

Test(captures, each_datagram_is_a_message)
{
    struct capture capture;
    capture_open(&capture, DLT_EN10MB);
    converse(&capture, 53);
    struct link link = udp_open(&capture, 40000, 53);
    say(&link, SERVER, "late");
    say(&link, CLIENT, "a");
    say(&link, CLIENT, "");
    expect_sessions(read_capture(&capture, server_at(SOCK_DGRAM, 5353)),
                    "nothing for UDP port 5353; using its only one, 53", TEXTS("a" END END));
}

Test(captures, among_other_ports_only_a_unix_socket_chooses)
{
    struct capture capture;
    capture_open(&capture, DLT_RAW);
    struct link quiet = tcp_open(&capture, 40000, 21);
    say(&quiet, CLIENT, "a");
    converse(&capture, 80);
    tcp_open(&capture, 40000, 443);
    expect_refusal(read_capture(&capture, server_at(SOCK_STREAM, 25)),
                   "a.pcap has nothing for TCP port 25 (its server ports: TCP 80, TCP 21);");
    expect_refusal(read_capture(&capture, server_at(SOCK_DGRAM, 80)), "nothing for UDP port 80");
    struct endpoint local = {ENDPOINT_SERVER, SOCK_STREAM, .address.any.sa_family = AF_UNIX};
    expect_sessions(read_capture(&capture, local), "using TCP port 80", TEXTS(CONVERSATION));
    struct endpoint client = server_at(SOCK_STREAM, 21);
    client.role = ENDPOINT_CLIENT;
    expect_refusal(read_capture(&capture, client), "no message from a server on TCP port 21");
}

Test(captures, damage_is_named_and_what_is_whole_is_kept)
{
    struct endpoint server = server_at(SOCK_STREAM, 21);
    struct capture capture;
    capture_open(&capture, DLT_RAW);
    converse(&capture, 21);
    expect_sessions(read_file("a.pcap", capture.bytes, capture.size - 1, server),
                    "a.pcap is damaged or truncated at packet 8", TEXTS("one" END));
    expect_refusal(read_file("a.pcap", capture.bytes, 30, server), "truncated at packet 1");
    expect_refusal(read_file("a.pcap", capture.bytes, 10, server), "truncated in its header");
    capture_open(&capture, DLT_IEEE802_11);
    expect_refusal(read_capture(&capture, server), "frames of a type that cannot be read (802.11)");
}

Test(captures, a_stream_ends_at_a_packet_that_was_cut)
{
    struct capture capture;
    capture_open(&capture, DLT_RAW);
    struct link link = tcp_open(&capture, 40000, 21);
    say(&link, CLIENT, "whole");
    capture.cut = 1;
    say(&link, CLIENT, "cut");
    capture.cut = 0;
    say(&link, CLIENT, "later");
    expect_sessions(read_capture(&capture, server_at(SOCK_STREAM, 21)),
                    "missing, cut or fragmented packets in 1 of", TEXTS("whole" END));
}

static void compress_capture(struct capture *capture)
{
    struct capture plain = *capture;
    z_stream stream = {.next_in = plain.bytes,
                       .avail_in = (uInt)plain.size,
                       .next_out = capture->bytes,
                       .avail_out = sizeof capture->bytes};
    cr_assert_eq(deflateInit2(&stream, 1, Z_DEFLATED, MAX_WBITS + 16, 1, 0), Z_OK);
    cr_assert_eq(deflate(&stream, Z_FINISH), Z_STREAM_END);
    capture->size = stream.total_out;
    deflateEnd(&stream);
}

Test(captures, gzip_is_unpacked)
{
    struct capture capture;
    capture_open(&capture, DLT_RAW);
    converse(&capture, 21);
    compress_capture(&capture);
    expect_sessions(read_capture(&capture, server_at(SOCK_STREAM, 21)), NULL, TEXTS(CONVERSATION));
}

Test(captures, a_useless_one_among_other_seeds_is_skipped)
{
    struct capture capture;
    capture_open(&capture, DLT_RAW);
    struct reading reading = {0};
    struct endpoint server = server_at(SOCK_STREAM, 21);
    seeds_add(&reading.list, "plain", duplicate("a", 1), 1);
    seeds_add(&reading.list, "a.pcap", duplicate(capture.bytes, capture.size), capture.size);
    reading.ok =
        seeds_make_sessions(&reading.list, &server, NOTES_LOG(&reading.notes), &reading.error);
    expect_sessions(reading, "(its server ports: none)", TEXTS("a"));
}

static const char replayable[] = "\3\0\0\0one\3\0\0\0two";

static void expect_unchanged(const char *path, const void *bytes, size_t size)
{
    struct reading reading = read_file(path, bytes, size, server_at(SOCK_STREAM, 21));
    cr_assert(reading.ok && reading.list.count == 1 && reading.list.items->size == size, "%s",
              path);
    cr_expect_arr_eq(reading.list.items->data, bytes, size);
    seeds_close(&reading.list);
}

Test(replayable_files, they_must_end_with_a_message)
{
    const char *paths[] = {"id:000001,src:000000,op:havoc,rep:2",
                           "replayable-queue/id:000002,sync:b,src:000001"};
    for (size_t i = 0; i < COUNT_OF(paths); i++)
        expect_sessions(
            read_file(paths[i], replayable, sizeof replayable - 1, server_at(SOCK_STREAM, 21)),
            "AFLNet", TEXTS(CONVERSATION));
    expect_unchanged("long", replayable, sizeof replayable);
    expect_unchanged("short", replayable, sizeof replayable - 2);
    expect_unchanged("zeros", "\0\0\0\0", 4);
}

Test(session_files, findings_and_files_with_a_separator_are_no_other_format)
{
    struct capture capture;
    capture_open(&capture, DLT_RAW);
    expect_unchanged("id:000001,src:000000,time:1,execs:2,op:havoc", capture.bytes, capture.size);
    expect_unchanged("queue/id:000002,sync:b,src:000001", replayable, sizeof replayable - 1);
    expect_unchanged("ours", "\x09\0\0\0z" END, 13);
}

Test(session_files, one_that_looks_like_another_format_is_written_with_a_separator,
     .init = workspace_enter, .fini = workspace_leave)
{
    struct error error;
    cr_assert(
        session_save("a", (struct input){(const uint8_t *)"\1\0\0\0z", 5}, file_publish, &error));
    cr_assert(session_save("b", (struct input){(const uint8_t *)"z", 1}, file_publish, &error));
    char *a = get_file("a"), *b = get_file("b");
    cr_expect_str_eq(a + 4, "z" END);
    cr_expect_str_eq(b, "z");
    free(a);
    free(b);
}

static void spoil(struct capture *file, struct random *random)
{
    for (uint32_t changes = random_below(random, 8); changes-- > 0;)
        file->bytes[random_below(random, (uint32_t)file->size)] =
            (uint8_t)random_below(random, random_one_in(random, 2) ? 8 : 256);
    if (random_one_in(random, 4))
        file->size = random_below(random, (uint32_t)file->size);
}

Test(session_files, a_spoilt_file_gives_sessions_that_stay_as_they_are_or_a_message)
{
    static struct capture files[5];
    for (size_t i = 0; i < 4; i++) {
        (i & 1 ? capture_open_pcapng : capture_open)(&files[i], i ? DLT_EN10MB : DLT_LINUX_SLL2);
        files[i].is_ipv6 = files[i].has_vlan = i & 2;
        converse(&files[i], 21);
        say((struct link[]){udp_open(&files[i], 40000, 21)}, CLIENT, "datagram");
    }
    compress_capture(&files[3]);
    memcpy(files[4].bytes, replayable, files[4].size = sizeof replayable - 1);

    struct random random = {1};
    for (size_t i = 0; i < 10000; i++) {
        struct capture file = files[i % COUNT_OF(files)];
        spoil(&file, &random);
        struct reading reading =
            read_capture(&file, server_at(i & 1 ? SOCK_DGRAM : SOCK_STREAM, 21));
        bool is_sound = reading.ok ? reading.list.count > 0 : !!strchr(reading.error.message, ';');
        for (size_t s = 0; s < reading.list.count; s++)
            is_sound &= !session_looks_foreign(
                (struct input){reading.list.items[s].data, reading.list.items[s].size});
        if (!is_sound)
            cr_assert_fail("file %zu", i);
        seeds_close(&reading.list);
    }
}

static bool has_sample(struct endpoint endpoint, const char *name)
{
    struct seed_list list = {0};
    session_samples_add(&list, &endpoint);
    bool has = false;
    for (size_t i = 0; i < list.count; i++)
        has |= strcmp(list.items[i].name, name) == 0;
    seeds_close(&list);
    return has;
}

Test(session_samples, they_suit_the_role_and_the_type_of_socket)
{
    struct endpoint tcp = server_at(SOCK_STREAM, 1), udp = server_at(SOCK_DGRAM, 1), client = tcp;
    client.role = ENDPOINT_CLIENT;
    cr_expect(has_sample(tcp, "http_get") && !has_sample(udp, "http_get"));
    cr_expect(has_sample(udp, "dns_udp") && !has_sample(tcp, "dns_udp"));
    cr_expect(has_sample(client, "http_chunked") && !has_sample(client, "http_get"));
    cr_expect(has_sample(tcp, "lines") && has_sample(udp, "lines") && has_sample(client, "lines"));
}

// From message `first` on, each has a big-endian number at `at` that counts the bytes after it.
static void expect_lengths(const struct seed_list *list, const char *name, size_t first,
                           uint32_t at, uint32_t width)
{
    const struct seed_file *sample = list->items;
    while (strcmp(sample->name, name) != 0)
        sample++;
    struct session_message message;
    for (uint32_t offset = 0, index = 0;
         session_next(sample->data, sample->size, &offset, &message); index++) {
        uint32_t length = 0;
        for (uint32_t i = 0; i < width; i++)
            length = length << 8 | message.bytes[at + i];
        cr_expect(index < first || at + width + length == message.size, "%s, %u", name, index);
    }
}

Test(session_samples, their_lengths_are_right)
{
    struct seed_list list = {0};
    struct endpoint tcp = server_at(SOCK_STREAM, 1), udp = server_at(SOCK_DGRAM, 1), client = tcp;
    client.role = ENDPOINT_CLIENT;
    session_samples_add(&list, &tcp);
    session_samples_add(&list, &udp);
    session_samples_add(&list, &client);
    expect_lengths(&list, "packets", 0, 1, 2);
    expect_lengths(&list, "dns_tcp", 0, 0, 2);
    expect_lengths(&list, "dns_tcp_answer", 0, 0, 2);
    expect_lengths(&list, "mqtt3", 0, 1, 1);
    expect_lengths(&list, "mqtt5", 0, 1, 1);
    expect_lengths(&list, "ssh", 1, 0, 4);
    expect_lengths(&list, "tls", 0, 3, 2);
    expect_lengths(&list, "dicom", 0, 2, 4);
    expect_lengths(&list, "snmp", 0, 1, 1);
    seeds_close(&list);
}

Test(sessions, separators_that_end_in_crlf_are_named)
{
    static const char text[] = "one\r\n<=T1=>\r\ntwo";
    expect_sessions(read_file("login", text, strlen(text), server_at(SOCK_STREAM, 21)),
                    "login has a separator that ends in CRLF", TEXTS(text));
}
