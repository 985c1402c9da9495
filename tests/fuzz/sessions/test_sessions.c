// Commands and whole campaigns on a server with a login of several steps.
#include <signal.h>

#include "../../seeds/capture_builder.h"
#include "system/command.h"

WORKSPACE_SUITE(sessions);

enum {
    FOUND_A_CRASH = 3, // the exit status of --stop-on-crash
    PORT = 2121,       // the guest's
};

static void expect_login(const char *protocol)
{
    expect_ending(TRUZZ("-o", "out", "-s", "1", "-E", "400000", "--stop-on-crash", "--",
                        GUEST("login"), protocol),
                  FOUND_A_CRASH, "built-in samples");
}

Test(sessions, a_campaign_without_seeds_logs_in_to_a_text_server)
{
    expect_login("text");
}

Test(sessions, a_campaign_without_seeds_logs_in_to_a_binary_server)
{
    expect_login("binary");
}

// Two connections that log in. The first then gives this command.
static void write_capture(const char *path, const char *command)
{
    struct capture capture;
    capture_open(&capture, DLT_EN10MB);
    for (uint16_t i = 0; i < 2; i++) {
        struct link link = tcp_open(&capture, 40000 + i, PORT);
        say(&link, CLIENT, "WHOAMI admin\r\n");
        say(&link, SERVER, "331\r\n");
        say(&link, CLIENT, "SECRET tr0ub4dor&3\r\n");
        say(&link, SERVER, "230\r\n");
        say(&link, CLIENT, i == 0 ? command : "BYE\r\n");
    }
    write_bytes(path, capture.bytes, capture.size);
}

Test(sessions, commands_for_one_file_take_the_first_connection_of_a_capture)
{
    write_capture("crash.pcap", "DO meltdown\r\n");
    expect_ending(TRUZZ("run", "-i", "crash.pcap", "--", GUEST("login")), KILLED_BY(SIGABRT),
                  "the capture has 2 connections; using the first");
    expect_ending(TRUZZ("bytes", "-i", "crash.pcap", "--", GUEST("login")), 0,
                  "crash.pcap#1 crashes");
    expect_success(TRUZZ("tmin", "-i", "crash.pcap", "-o", "small", "--", GUEST("login")));
    cr_expect(file_holds("small", "WHOAMI admin\nSECRET tr0ub4dor&3\nDO meltdown\n"));
}

Test(sessions, each_connection_of_a_capture_is_a_seed)
{
    write_capture("seeds/login.pcap", "DO nothing\r\n");
    expect_success(TRUZZ("cmin", "-i", "seeds", "-o", "kept", "--", GUEST("login")));
    cr_expect_eq(count_files("kept/login.pcap#[12]"), 2);
    expect_success(TRUZZ("-i", "seeds", "-o", "out", "-s", "1", "-E", "1", "--", GUEST("login")));
    cr_expect_eq(count_files("out/default/queue/*orig:login.pcap_[12]"), 2);
}
