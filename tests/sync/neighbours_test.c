#include "sync/neighbours.h"

#include <sys/stat.h>

#include "../store/workspace.h"
#include "sync/inbox.h"

TestSuite(sync, .init = workspace_enter, .fini = workspace_leave);

struct reader {
    struct instance instance;
    struct log log;
    struct peer *peer;
};

static void open_reader(struct reader *reader, const char *const *foreign)
{
    struct error error;
    cr_assert(instance_open(&reader->instance, "out", "us", &error));
    cr_assert(instance_make_folder(&reader->instance, "queue", &error));
    reader->log = (struct log){0};
    reader->peer = neighbours_open(&reader->instance, foreign, &reader->log, &error);
    cr_assert(reader->peer, "%s", error.message);
}

static void close_reader(struct reader *reader)
{
    reader->peer->close(reader->peer);
    instance_close(&reader->instance);
}

// Polls once, and expects "PEER/ID=CONTENTS " for each input.
static void expect_offers(const struct reader *reader, const char *expected)
{
    char seen[256] = "";
    for (struct import import; reader->peer->next(reader->peer, &import);)
        snprintf(strchr(seen, '\0'), sizeof seen - strlen(seen), "%s%s/%u=%.*s ",
                 import.from_twin ? "twin " : "", import.peer, import.id, (int)import.input.size,
                 import.input.data);
    cr_expect_str_eq(seen, expected);
}

static void make_folder(const char *path)
{
    cr_assert_eq(run_tool((const char *[]){"mkdir", "-p", path, NULL}), 0);
}

Test(sync, each_entry_of_a_neighbour_is_offered_once_even_across_runs)
{
    make_folder("out/afl/queue/.state");
    put_file("out/afl/queue/id:000000,orig:a", "a");
    put_file("out/afl/queue/id:000001,sync:us,src:000004", "ours");
    put_file("out/afl/queue/id:000002,sync:elsewhere,src:000004", "c");
    struct reader reader;
    open_reader(&reader, NULL);
    put_file("out/us/queue/id:000000,orig:own", "own");
    expect_offers(&reader, "afl/0=a afl/2=c ");

    put_file("out/afl/queue/id:000000,orig:a", "trimmed");
    put_file("out/afl/queue/id:000003,src:000000", "d");
    expect_offers(&reader, "afl/3=d ");
    expect_offers(&reader, "");
    close_reader(&reader);

    put_file("out/afl/queue/id:000004,src:000000", "e");
    open_reader(&reader, NULL);
    expect_offers(&reader, "afl/4=e ");
    close_reader(&reader);
}

Test(sync, a_neighbour_that_started_afresh_is_read_from_the_start)
{
    make_folder("out/afl/queue");
    make_folder("out/us/.synced");
    put_bytes("out/us/.synced/afl", &(uint32_t){500}, sizeof(uint32_t));
    put_file("out/afl/queue/id:000000,orig:a", "a");
    struct reader reader;
    open_reader(&reader, NULL);
    expect_offers(&reader, "afl/0=a ");
    close_reader(&reader);
}

Test(sync, only_a_neighbour_with_our_target_is_a_twin)
{
    make_folder("out/other/queue");
    make_folder("out/us");
    put_file("out/other/queue/id:000000,orig:a", "a");
    put_file("out/other/target", "program 1\n");
    for (int same = 0; same <= 1; same++) {
        struct reader reader;
        put_file("out/us/target", same ? "program 1\n" : "program 2\n");
        unlink("out/us/.synced/other");
        open_reader(&reader, NULL);
        expect_offers(&reader, same ? "twin other/0=a " : "other/0=a ");
        close_reader(&reader);
    }
}

Test(sync, a_foreign_folder_offers_only_files_that_can_be_inputs)
{
    make_folder("corpus/nested");
    put_file("corpus/README.txt", "no");
    put_file("corpus/.hidden", "no");
    put_file("corpus/empty", "");
    put_file("corpus/huge", "");
    cr_assert(truncate("corpus/huge", INPUT_MAX_SIZE + 1) == 0 && mkfifo("corpus/pipe", 0600) == 0);
    struct reader reader;
    open_reader(&reader, (const char *[]){"corpus/", NULL});
    expect_offers(&reader, "");
    put_file("old", "moved");
    cr_assert_eq(rename("old", "corpus/any name"), 0);
    expect_offers(&reader, "corpus_0/0=moved ");

    struct error error;
    cr_expect_null(neighbours_open(&reader.instance, (const char *[]){"corpus/empty", NULL},
                                   &(struct log){0}, &error));
    cr_expect(strstr(error.message, "give -F a folder"));
    close_reader(&reader);
}

Test(sync, without_notices_a_folder_is_read_when_it_has_changed)
{
    make_folder("queue");
    put_file("queue/id:000000", "a");
    struct inbox inbox = {.path = format_string("queue"), .numbered = true};
    inbox_look(&inbox, -1);
    cr_expect_str_eq(inbox_take(&inbox), "id:000000");

    put_file("queue/id:000001", "b");
    const char *name;
    for (int looks = 0; !(name = inbox_take(&inbox)); looks++) {
        cr_assert_lt(looks, 60000);
        usleep(1000);
        inbox_look(&inbox, -1);
    }
    cr_expect_str_eq(name, "id:000001");
    cr_expect_null(inbox_take(&inbox));
    inbox_close(&inbox);
}
