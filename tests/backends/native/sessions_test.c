// Sessions over real sockets, against talker.c.
#include <arpa/inet.h>
#include <criterion/criterion.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "backends/native/inspection.h"
#include "backends/native/native.h"
#include "base/file.h"
#include "base/memory.h"
#include "exec/dialogue_text.h"
#include "exec/input/mode.h"
#include "exec/socket_driver.h"
#include "playground.h"
#include "sandbox/namespaces.h"

#define THEN          SESSION_SEPARATOR
#define TALKER(...)   ((char *[]){"talker", __VA_ARGS__, NULL})
#define TWO_MESSAGES  "one" THEN "two"
#define TWO_EXCHANGES "> one\n< got one\n> two\n< got two\n"
#define WHOLE_STREAM  "< hi\n> one\n< got one\n> two\n< got twobye\n"
#define CRASH         "login" THEN "boom"

enum {
    PORT = 700
};

// An ordinary user may not reach the build's folder.
static void enter(void)
{
    uint8_t *program;
    size_t size;
    struct error error;
    cr_assert(file_read(TALKER_PATH, 1 << 20, &program, &size, &error), "%s", error.message);
    playground_enter();
    cr_assert(file_replace("talker", program, size, &error) && chmod("talker", S_IRWXU) == 0);
    free(program);
}

TestSuite(sessions, .init = enter, .fini = playground_leave);

struct fixture {
    struct target_config config;
    struct program program;
    struct scratch scratch;
    struct executor_setup setup;
    struct request request;
    struct executor *executor;
};

static struct endpoint endpoint_of(char *const *command)
{
    const char *type = command[2], *text = command[3];
    struct endpoint endpoint = {*command[1] == 's' ? ENDPOINT_SERVER : ENDPOINT_CLIENT,
                                .type = *type == 's'   ? SOCK_STREAM
                                        : *type == 'd' ? SOCK_DGRAM
                                                       : SOCK_SEQPACKET};
    union socket_address *address = &endpoint.address;
    struct in6_addr ip;
    if (inet_pton(AF_INET, text, &ip) == 1) {
        address->ipv4 = (struct sockaddr_in){AF_INET, htons(PORT), .sin_addr = {ip.s6_addr32[0]}};
        endpoint.address_size = sizeof address->ipv4;
    } else if (inet_pton(AF_INET6, text, &ip) == 1) {
        address->ipv6 = (struct sockaddr_in6){AF_INET6, htons(PORT), .sin6_addr = ip};
        endpoint.address_size = sizeof address->ipv6;
    } else {
        address->local.sun_family = AF_UNIX;
        memcpy(address->local.sun_path, text, strlen(text));
        address->local.sun_path[0] = (char)(*text == '@' ? '\0' : *text);
        endpoint.address_size = (uint32_t)(sizeof(sa_family_t) + strlen(text));
    }
    return endpoint;
}

static void open_with(struct fixture *fixture, char **command, struct sandbox_options sandbox)
{
    struct error error;
    char *path = realpath("talker", NULL);
    *fixture = (struct fixture){.program = {path, .command = command, .executable = path},
                                .request = {.timeout_ms = 60000, .keeps_dialogue = true}};
    fixture->program.interpreter = "ld.so";
    fixture->setup = (struct executor_setup){&fixture->config, &fixture->program, &fixture->scratch,
                                             &socket_mode, .endpoint = endpoint_of(command)};
    struct scratch_options options = {.command = command, .sandbox = sandbox};
    cr_assert(scratch_open(&fixture->scratch, &options, &error), "%s", error.message);
    fixture->executor = native_open(&fixture->setup);
}

static void fixture_close(struct fixture *fixture)
{
    fixture->executor->close(fixture->executor);
    scratch_close(&fixture->scratch);
    free(fixture->program.path);
}

static void fixture_open(struct fixture *fixture, char **command)
{
    open_with(fixture, command, (struct sandbox_options){0});
    if (sandbox_has(&fixture->scratch.sandbox, MEANS_NAMESPACES))
        return;
    fixture_close(fixture);
    cr_skip_test("namespaces are refused here");
}

static struct input text(const char *session)
{
    return (struct input){(const uint8_t *)session, (uint32_t)strlen(session)};
}

static struct run play(struct fixture *fixture, const char *session, enum outcome outcome, int code)
{
    struct input input = text(session);
    struct run run;
    struct error error;
    cr_assert(executor_run(fixture->executor, fixture->request, &input, 1, &run, &error), "%s",
              error.message);
    char **command = fixture->program.command;
    cr_expect(run.outcome == outcome && run.code == code, "%s %s %s: outcome %d, code %d",
              command[1], command[2], command[3], run.outcome, run.code);
    return run;
}

static void expect_text(struct run run, const char *expected)
{
    char *shown = dialogue_text(run.dialogue);
    cr_expect_str_eq(shown, expected, "`%s` is not `%s`", shown, expected);
    free(shown);
}

static void expect_talk(char **command, const char *expected)
{
    struct fixture fixture;
    fixture_open(&fixture, command);
    expect_text(play(&fixture, TWO_MESSAGES, OUTCOME_EXIT, 0), expected);
    play(&fixture, CRASH, OUTCOME_CRASH, SIGSEGV);
    fixture_close(&fixture);
}

// The addresses off the loopback are those for documentation, and exist only in the sandbox.
static void expect_talks(char *const *addresses)
{
    for (; *addresses; addresses++) {
        expect_talk(TALKER("server", "stream", *addresses), WHOLE_STREAM);
        expect_talk(TALKER("client", "stream", *addresses), WHOLE_STREAM);
        expect_talk(TALKER("server", "datagram", *addresses), TWO_EXCHANGES);
        expect_talk(TALKER("client", "datagram", *addresses), "< hi\n" TWO_EXCHANGES);
    }
}

Test(sessions, go_over_ipv4)
{
    expect_talks((char *[]){"0.0.0.0", "127.0.0.2", "192.0.2.1", NULL});
}

Test(sessions, go_over_ipv6)
{
    if (!exists("/proc/net/if_inet6"))
        cr_skip_test("this kernel has no IPv6");
    expect_talks((char *[]){"::", "2001:db8::1", "::ffff:127.0.0.1", NULL});
}

Test(sessions, go_over_unix_sockets)
{
    expect_talks((char *[]){"socket", "@abstract", NULL});
    expect_talk(TALKER("server", "packet", "socket"), "< hi\n" TWO_EXCHANGES "< bye\n");
}

Test(sessions, follow_the_habits_of_servers)
{
    expect_talk(TALKER("server", "stream", "0.0.0.0", "forks"), WHOLE_STREAM);
    expect_talk(TALKER("server", "stream", "0.0.0.0", "detaches"), WHOLE_STREAM);
    expect_talk(TALKER("server", "stream", "0.0.0.0", "naps"), WHOLE_STREAM);
    expect_talk(TALKER("server", "stream", "0.0.0.0", "detaches", "jailed", "forks"), WHOLE_STREAM);
}

Test(sessions, a_crash_in_a_jailed_child_has_its_maps)
{
    struct fixture fixture;
    struct inspection inspection;
    struct error error;
    fixture_open(&fixture, TALKER("server", "stream", "0.0.0.0", "jailed", "forks"));
    cr_assert(
        inspection_open(&inspection, &fixture.setup, fixture.request, text(CRASH), false, &error));
    cr_assert(inspection.run.outcome == OUTCOME_CRASH && inspection.run.exits_anyway);
    cr_expect(memmem(inspection.dump->maps, inspection.dump->maps_size, "/talker", 7));
    inspection_close(&inspection);
    fixture_close(&fixture);
}

// The talker does not set SO_REUSEADDR.
Test(sessions, a_server_that_closes_first_can_bind_again)
{
    struct fixture fixture;
    fixture_open(&fixture, TALKER("server", "stream", "0.0.0.0"));
    for (int i = 0; i < 2; i++)
        expect_text(play(&fixture, "quit" THEN "more", OUTCOME_EXIT, 0), "< hi\n> quit\n");
    fixture_close(&fixture);
}

Test(sessions, only_a_stream_skips_empty_messages)
{
    struct fixture fixture;
    fixture_open(&fixture, TALKER("server", "stream", "0.0.0.0"));
    expect_text(play(&fixture, THEN THEN, OUTCOME_EXIT, 0), "< hibye\n");
    fixture_close(&fixture);
    fixture_open(&fixture, TALKER("server", "datagram", "0.0.0.0"));
    expect_text(play(&fixture, THEN, OUTCOME_EXIT, 0), "> \n< got \n");
    fixture_close(&fixture);
}

Test(sessions, a_message_may_exceed_the_sockets_buffer)
{
    enum {
        SIZE = 2 << 20
    };
    char *session = allocate(SIZE + sizeof THEN CRASH, 1);
    memcpy((char *)memset(session, 'x', SIZE) + SIZE, THEN CRASH, sizeof THEN CRASH);
    struct fixture fixture;
    fixture_open(&fixture, TALKER("server", "stream", "socket"));
    cr_expect_eq(play(&fixture, session, OUTCOME_CRASH, SIGSEGV).dialogue.size, MAX_DIALOGUE_BYTES);
    fixture_close(&fixture);
    free(session);
}

Test(sessions, a_busy_target_hangs_and_an_idle_one_does_not)
{
    struct fixture fixture;
    fixture_open(&fixture, TALKER("server", "stream", "0.0.0.0", "spins"));
    fixture.request.timeout_ms = 200;
    struct input input = text("spin");
    struct run run;
    cr_assert(executor_run(fixture.executor, fixture.request, &input, 1, &run, &(struct error){0}));
    cr_expect_eq(run.outcome, OUTCOME_HANG);

    struct error error;
    struct socket_driver *driver = socket_driver_open(&fixture.setup, input, &error);
    socket_driver_set_patience(driver, UINT32_MAX);
    cr_expect_not(socket_driver_step(driver, true));
    socket_driver_set_patience(driver, 0);
    cr_expect_not(socket_driver_step(driver, false));
    cr_expect(socket_driver_step(driver, true));
    socket_driver_close(driver);
    fixture_close(&fixture);
}

static bool read_network(void *status)
{
    return stat("/proc/self/ns/net", status) == 0;
}

Test(sessions, get_a_private_network_where_the_sandbox_has_none)
{
    struct fixture fixture;
    char **command = TALKER("server", "stream", "127.0.0.1");
    fixture_open(&fixture, command);
    fixture_close(&fixture);
    const struct sandbox_options loose[] = {{.allow_network = true}, {.off = true}};
    for (size_t i = 0; i < COUNT_OF(loose); i++) {
        struct stat ours, theirs;
        open_with(&fixture, command, loose[i]);
        expect_text(play(&fixture, TWO_MESSAGES, OUTCOME_EXIT, 0), WHOLE_STREAM);
        cr_assert(read_network(&ours) &&
                  spaces_call(&fixture.scratch.sandbox, read_network, &theirs));
        cr_expect_neq(ours.st_ino, theirs.st_ino);
        fixture_close(&fixture);
    }
}

static void expect_refusal(struct fixture *fixture, const char *words)
{
    struct error error;
    cr_assert_null(socket_driver_open(&fixture->setup, text(""), &error));
    expect_mention(error.message, words);
    fixture_close(fixture);
}

Test(sessions, are_refused_where_they_could_reach_another_program)
{
    struct fixture fixture;
    open_with(&fixture, TALKER("server", "stream", "127.0.0.1"),
              (struct sandbox_options){.without = MEANS_NAMESPACES});
    expect_refusal(&fixture, "needs a private network");
    char *outside = format_string("%s/socket", getenv("PLAYGROUND"));
    fixture_open(&fixture, TALKER("server", "stream", outside));
    expect_refusal(&fixture, "outside its scratch directory");
    free(outside);
}
