// Workers that share through a real server, whatever becomes of it and of them.
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/memory.h"
#include "exec/executor.h"
#include "server.h"
#include "store/instance.h"
#include "sync/nats/link.h"

WORKSPACE_SUITE(sharing);

static const char locks[] = GUEST("locks");

// A pattern or a path in a worker's folder; valid until the end of the statement.
struct path {
    char text[64];
};

static struct path in(const char *worker, const char *rest)
{
    struct path path;
    snprintf(path.text, sizeof path.text, "%s%s", worker, rest);
    return path;
}

// Makes the worker find this input, now or when it starts.
static void give(const char *worker, const char *input)
{
    write_text(in(in(worker, ".gifts/").text, input).text, input);
}

static struct job start(const char *worker, const struct server *server, const char *jobs)
{
    write_text("seed", "none");
    setenv("AFL_NO_AFFINITY", "1", true);
    struct path gifts = in(worker, ".gifts");
    struct command command = {{TRUZZ_PT, "-i", "seed", "-o", worker, "-F", gifts.text, "-t", "5000",
                               "--cluster", server->url},
                              .input = NULL};
    if (jobs)
        command_add(&command, jobs);
    command_add(&command, locks);
    return job_start(&command);
}

static void stop(const struct job *job)
{
    kill(job->pid, SIGINT);
    expect_success(job_finish(job));
}

static bool any_holds(const char *pattern, const char *input)
{
    glob_t files = find_files(pattern);
    bool found = false;
    for (size_t i = 0; i < files.gl_pathc; i++) {
        struct contents contents = read_contents(files.gl_pathv[i]);
        found |= strcmp(contents.bytes, input) == 0;
        free(contents.bytes);
    }
    globfree(&files);
    return found;
}

static bool has(const char *worker, const char *input)
{
    return any_holds(in(worker, "/default/queue/id*").text, input);
}

static bool all_have(const char *input)
{
    return has("a", input) && has("b", input) && has("c", input);
}

static struct link *connect_to(const struct server *server)
{
    struct link *link = link_open();
    struct error error;
    cr_assert(link_connect(link, &(struct cluster_access){.url = server->url}, &error) &&
                  link_provide(link, &error),
              "%s", error.message);
    return link;
}

static void expect_same_coverage(void)
{
    for (unsigned key = 0; key < 6; key++)
        give("all", (char[]){'k', 'e', 'y', (char)('0' + key), 0});
    give("all", "none");
    struct result whole = TRUZZ("edges", "-i", "all.gifts", "--", locks);
    expect_status(&whole, 0);
    for (const char *worker = "a\0b\0c\0"; *worker; worker += 2) {
        struct result own = TRUZZ("edges", "-i", in(worker, "/default/queue").text, "--", locks);
        cr_expect_str_eq(own.out.bytes, whole.out.bytes, "worker %s", worker);
        result_close(&own);
    }
    result_close(&whole);
}

Test(sharing, three_workers_end_alike_through_every_outage)
{
    struct server server = {0};
    server_start(&server, JETSTREAM);
    job_kill(&server.job);

    // The server is down at the start.
    give("a", "key0");
    give("b", "key1");
    struct job a = start("a", &server, NULL), b = start("b", &server, NULL);
    AWAIT(has("a", "key0") && has("b", "key1"));
    server_start(&server, JETSTREAM);
    AWAIT(has("a", "key1") && has("b", "key0"));

    // It is killed, and so is a worker that has found something since.
    job_kill(&server.job);
    give("a", "key2");
    give("b", "key3");
    AWAIT(has("a", "key2") && has("b", "key3"));
    job_kill(&b);
    expect_success(RUN("/bin/rm", "-r", "b.gifts"));
    server_start(&server, JETSTREAM);
    AWAIT(!instance_is_busy("b/default"));
    b = start("b", &server, NULL);
    AWAIT(has("a", "key3") && has("b", "key2"));
    cr_expect(!job_has_said(&a, "shared again") && !job_has_said(&b, "shared again"));

    // It comes back empty, and a third worker joins late.
    job_kill(&server.job);
    expect_success(RUN("/bin/rm", "-r", "store"));
    give("a", "key4");
    give("a", "boom");
    give("c", "key5");
    server_start(&server, JETSTREAM);
    struct job c = start("c", &server, NULL);
    AWAIT(all_have("key0") && all_have("key1") && all_have("key2") && all_have("key3") &&
          all_have("key4") && all_have("key5"));
    AWAIT(any_holds("b/default/crashes/id*sync:cluster*", "boom") &&
          any_holds("c/default/crashes/id*sync:cluster*", "boom"));
    stop(&a);
    stop(&b);
    stop(&c);
    expect_same_coverage();

    // Each once: the build, the seed, six keys and the crash.
    struct link *link = connect_to(&server);
    struct stream_state state;
    cr_assert(link_state(link, STREAM_FINDS, &state, &(struct error){0}));
    cr_expect_eq(state.last, 9);
    link_close(link);

    struct result status = TRUZZ("status", "--cluster", server.url);
    cr_expect(strstr(status.out.bytes, "0 running, of 3"), "%s", status.out.bytes);
    cr_expect(strstr(status.out.bytes, "corpus       7"), "%s", status.out.bytes);
    result_close(&status);
    job_kill(&server.job);
}

static void put(struct link *link, const char *topic, const void *data, size_t size)
{
    struct error error;
    cr_assert(link_put(link, topic, data, size, &error), "%s: %s", topic, error.message);
}

Test(sharing, believes_nothing_that_arrives)
{
    struct server server = {0};
    server_start(&server, JETSTREAM);
    struct link *link = connect_to(&server);
    put(link, TOPIC_BUILD, "\033[2J", 4);
    put(link, find_topic(FIND_INPUT, "other", 5).text, "key0", 4);
    put(link, find_topic(FIND_INPUT, "", 0).text, "", 0);
    put(link, "find.input./escaped", "key1", 4);
    put(link, "find.future.thing", "key2", 4);
    put(link, TOPIC_WORKER "liar", "execs_done : 5\n", 15);
    put(link, TOPIC_WORKER "$(odd)", "", 0);
    uint8_t *largest = allocate(MAX_FIND_BYTES, 1);
    memcpy(largest, "key3", 5);
    put(link, find_topic(FIND_INPUT, largest, MAX_FIND_BYTES).text, largest, MAX_FIND_BYTES);
    free(largest);
    put(link, find_topic(FIND_CRASH, "key4", 4).text, "key4", 4);
    link_close(link);

    struct job a = start("a", &server, NULL);
    AWAIT(has("a", "key4") && job_has_said(&a, "ignored: 4 so far"));
    stop(&a);
    cr_expect(has("a", "key3"));
    cr_expect(!has("a", "key0") && !has("a", "key1") && !has("a", "key2"));
    cr_expect_eq(count_files("a/default/crashes/id*"), 0);

    struct result status = TRUZZ("status", "--cluster", server.url);
    cr_expect(strstr(status.out.bytes, "0 running, of 1"), "%s", status.err.bytes);
    result_close(&status);
    job_kill(&server.job);
}

Test(sharing, large_finds_are_not_sent_and_the_user_is_told_once)
{
    static const char *const finds[] = {"a/default/queue/id:000000,orig:one",
                                        "a/default/queue/id:000001,orig:two"};
    for (size_t i = 0; i < COUNT_OF(finds); i++) {
        write_text(finds[i], "none");
        cr_assert_eq(truncate(finds[i], MAX_FIND_BYTES + 1), 0);
    }
    struct server server = {0};
    server_start(&server, JETSTREAM);
    struct job a = start("a", &server, NULL);
    AWAIT(job_has_said(&a, "not sent to the cluster"));
    kill(a.pid, SIGINT);
    struct result result = job_finish(&a);
    cr_expect_null(strstr(strstr(result.err.bytes, "not sent") + 1, "not sent"));
    expect_success(result);
    job_kill(&server.job);
}

Test(sharing, works_with_several_jobs_and_tells_of_another_build)
{
    struct server server = {0};
    server_start(&server, JETSTREAM);
    write_text("key", "key0");
    struct result first = TRUZZ("-i", "key", "-o", "first", "-E", "20", "--cluster", server.url,
                                "--", GUEST("locks_rebuilt"));
    cr_expect_null(strstr(first.err.bytes, "different"));
    expect_success(first);

    struct job a = start("a", &server, "-j2");
    AWAIT(has("a", "key0") && any_holds("a/default-2/queue/id*", "key0"));
    AWAIT(job_has_said(&a, "different target build than the cluster: the program differs"));
    stop(&a);

    struct result status = TRUZZ("status", "--cluster", server.url);
    cr_expect(strstr(status.out.bytes, "of 3"), "%s", status.out.bytes);
    expect_message(&status, "has a different target build");
    result_close(&status);
    job_kill(&server.job);
}
