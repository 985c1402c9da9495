// Emulated sockets, held against real ones.
#include <signal.h>
#include <string.h>

#include "../system/command.h"
#include "abi/session.h"
#include "base/memory.h"

WORKSPACE_SUITE(network);

#define THEN   SESSION_SEPARATOR
#define TALKER GUEST("talker")
#define EVENTS GUEST("event_server")

enum {
    FOUND_A_CRASH = 3, // the exit status of --stop-on-crash
    MAX_WORDS = 7,
};

static struct result run_with(struct command command, const char *const *target)
{
    command_add(&command, "--");
    for (size_t i = 0; i < MAX_WORDS && target[i]; i++)
        command_add(&command, target[i]);
    return command_run(&command);
}

#define ON(target, ...) run_with((struct command){.words = {TRUZZ_PT, __VA_ARGS__}}, target)

static void expect_native_dialogue(const char *const *target, const char *words)
{
    struct result emulated = ON(target, "run", "-i", "seeds/seed");
    struct result native = ON(target, "run", "--native", "-i", "seeds/seed");
    cr_expect(strstr(native.out.bytes, words), "%s", native.out.bytes);
    cr_expect_str_eq(emulated.out.bytes, native.out.bytes, "%s %s: %s%s", target[1], target[2],
                     emulated.out.bytes, emulated.err.bytes);
    expect_success(emulated);
    expect_success(native);
}

// The crash needs the seed's second message changed, and counts only if a real socket confirms it.
static void expect_crash_in_place(const char *const *target)
{
    struct result result =
        ON(target, "-i", "seeds", "-o", "out", "-s", "1", "-E", "200000", "--stop-on-crash");
    cr_expect(!strstr(result.err.bytes, "a fork") && !strstr(result.err.bytes, "each run repeats"),
              "%s", result.err.bytes);
    expect_ending(result, FOUND_A_CRASH, "--reset restore");
    cr_expect_geq(campaign_statistic("stability"), 100);
    cr_expect_eq(campaign_statistic("total_rejected"), 0);
    expect_success(RUN("/bin/rm", "-rf", "out"));
}

Test(network, every_kind_of_socket_talks_as_a_real_one)
{
    static const char *const roles[] = {"server", "client"};
    static const char *const sockets[][2] = {
        {"stream", "127.0.0.1"}, {"stream", "::"},    {"stream", "socket"},   {"packet", "@name"},
        {"datagram", "0.0.0.0"}, {"datagram", "::1"}, {"datagram", "socket"},
    };
    write_text("seeds/seed", "one" THEN "two");
    for (size_t role = 0; role < COUNT_OF(roles); role++)
        for (size_t i = 0; i < COUNT_OF(sockets); i++)
            expect_native_dialogue(
                (const char *[]){TALKER, roles[role], sockets[i][0], sockets[i][1], NULL},
                "got two");
}

Test(network, every_style_of_waiting_is_restored_in_place)
{
    static const char *const styles[] = {"select",  "poll",      "epoll",
                                         "threads", "datagrams", "worker"};
    write_text("seeds/seed", "?" THEN "a longer one");
    for (size_t i = 0; i < COUNT_OF(styles); i++) {
        const char *const target[] = {EVENTS, styles[i], "", NULL};
        expect_native_dialogue(target, "< 12 bytes");
        expect_crash_in_place(target);
    }
}

Test(network, servers_that_fork_detach_and_change_user_are_restored_in_place)
{
    static const char *const targets[][MAX_WORDS] = {
        {TALKER, "server", "stream", "::", "forks"},
        {TALKER, "server", "stream", "0.0.0.0", "detaches", "jailed", "forks"},
        {TALKER, "server", "datagram", "0.0.0.0", "detaches", "naps"},
        {TALKER, "client", "stream", "192.0.2.1"},
    };
    write_text("seeds/seed", "login" THEN "boot");
    for (size_t i = 0; i < COUNT_OF(targets); i++) {
        expect_native_dialogue(targets[i], "got boot");
        expect_crash_in_place(targets[i]);
    }
}

// The kernel takes over the connection in mid-session, with the rest of a message unread.
Test(network, a_session_goes_on_over_a_real_socket_when_the_target_needs_the_kernel)
{
    const char *const target[] = {TALKER, "server", "stream", "0.0.0.0", "spawns", NULL};
    write_text("seeds/seed", "login" THEN "spawn" THEN "more");
    expect_native_dialogue(target, "< got spawn\n> more\n< got more");
    write_text("seeds/seed", "login" THEN "spawn" THEN "boom");
    expect_ending(ON(target, "run", "-i", "seeds/seed"), KILLED_BY(SIGSEGV), "");
}

Test(network, memory_that_was_to_be_shared_is_so_once_there_is_a_child)
{
    write_text("seeds/seed", "a" THEN "b");
    expect_native_dialogue((const char *[]){EVENTS, "poll", "counts", NULL}, "2 children");
}

Test(network, a_server_that_executes_itself_for_each_connection_is_followed)
{
    const char *const target[] = {EVENTS, "reexec", "", NULL};
    write_text("seeds/seed", "?" THEN "a longer one");
    expect_native_dialogue(target, "< 12 bytes");
    write_text("crash", "?" THEN "!");
    expect_ending(ON(target, "run", "-i", "crash"), KILLED_BY(SIGABRT), "");
}

Test(network, the_socket_is_named_and_can_be_chosen)
{
    const char *const target[] = {EVENTS, "poll", NULL};
    write_text("in", "abc");
    expect_ending(ON(target, "run", "-i", "in"), 0,
                  "a server on tcp:8000, so each input is a session there; --port can choose "
                  "udp:8001");
    expect_ending(ON(target, "run", "-i", "in", "--port", "8000"), 0, "server on tcp:8000");
    expect_ending(ON(target, "run", "-i", "in", "--port", "udp:8000"), 1,
                  "choose among udp:8001, tcp:8000");
    expect_ending(ON(target, "-i", "in", "-o", "out", "--port", "8001"), 1, "never took a message");
    expect_ending(TRUZZ("run", "-i", "in", "--port", "80", "--", "cat"), 1, "opens no socket");
}
