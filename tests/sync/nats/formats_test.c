// Everything that the cluster's code parses.
#include <criterion/criterion.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/random.h"
#include "exec/executor.h"
#include "keys.h"
#include "sync/nats/address.h"
#include "sync/nats/cursor.h"
#include "sync/nats/nkey.h"
#include "sync/nats/report.h"

static const struct build build = {0x1234, UINT64_MAX, "readelf"};

Test(address, has_defaults)
{
    struct nats_address address;
    struct error why;
    cr_assert(address_parse(&address, "nats://queen/", &why));
    cr_expect_str_eq(address.servers[0], "queen:4222");
    cr_expect_str_eq(address.campaign, "default");
    cr_expect(!address.needs_tls);
}

Test(address, takes_several_servers_and_a_campaign)
{
    struct nats_address address;
    struct error why;
    cr_assert(address_parse(&address, "nats://a.example:1,[::1]:2,tls://c/elf-2", &why));
    cr_expect_eq(address.server_count, 3);
    cr_expect_str_eq(address.servers[1], "[::1]:2");
    cr_expect_str_eq(address.campaign, "elf-2");
    cr_expect(address.needs_tls);
}

Test(address, refuses_the_rest)
{
    const char *urls[] = {"",
                          "queen:4222",
                          "http://a",
                          "nats://",
                          "nats://a:",
                          "nats://a:0",
                          "nats://a:1x",
                          "nats://a:65536",
                          "nats://a,",
                          "nats://a/b.c",
                          "nats://a/>",
                          "nats://a/b/c",
                          "nats://[::",
                          "nats://a,b,c,d,e,f,g,h,i"};
    for (size_t i = 0; i < COUNT_OF(urls); i++)
        cr_expect(!address_parse(&(struct nats_address){0}, urls[i], &(struct error){0}), "%s",
                  urls[i]);
}

Test(secrets, leave_the_url_and_the_environment)
{
    char url[] = "--cluster=nats://ann:p@ss,%2Fw:d@a,tls://ann:p@ss,%2Fw:d@b/c";
    char variable[] = "NATS_URL=nats://ann:p@ss,%2Fw:d@a", token[] = "NATS_TOKEN=unused";
    char argument[] = "--cluster=nats://the:targets@own";
    putenv(variable);
    putenv(token);
    struct secrets secrets = secrets_take((char *[]){url, "--", argument, NULL});
    cr_expect_str_eq(secrets.user, "ann");
    cr_expect_str_eq(secrets.password, "p@ss,/w:d");
    cr_expect_null(secrets.token);
    cr_expect_str_eq(url, "--cluster=nats://a,tls://b/c");
    cr_expect_null(memchr(url, '@', sizeof url));
    cr_expect(!getenv("NATS_URL") && !getenv("NATS_TOKEN") && !token[sizeof token - 2]);
    cr_expect_str_eq(argument, "--cluster=nats://the:targets@own");
    secrets_close(&secrets);
}

Test(secrets, leave_a_mistyped_url_too)
{
    char url[] = "s3cret@queen";
    struct secrets secrets = secrets_take((char *[]){"--cluster", url, NULL});
    cr_expect_str_eq(secrets.token, "s3cret");
    cr_expect_str_eq(url, "queen");
    secrets_close(&secrets);
}

Test(nkey, finds_a_seed_and_its_public_key)
{
    struct key key = key_make('U', 7);
    char *text = format_string("\xef\xbb\xbf# SUBJECT\r\n\r\n  %s\r\n", key.seed);
    struct nkey nkey;
    cr_assert(nkey_find(&nkey, text));
    cr_expect_str_eq(nkey.seed, key.seed);
    cr_expect_str_eq(nkey.public_key, key.public_key);
    free(text);

    key.seed[20] = key.seed[20] == 'A' ? 'B' : 'A';
    cr_expect(!nkey_find(&nkey, key.seed));
    cr_expect(!nkey_find(&nkey, key_make('A', 7).seed));
}

// The digest is what `printf abc | xxh128sum` prints.
Test(protocol, names_a_find_by_its_contents)
{
    const char *topic = "find.crash.06b05ab6733a618578af5f94892f3950";
    cr_expect_str_eq(find_topic(FIND_CRASH, "abc", 3).text, topic);
    cr_expect(find_check(topic, "abc", 3));
    cr_expect(!find_check(topic, "abd", 3));

    uint8_t *zeros = allocate(MAX_FIND_BYTES + 1, 1);
    const size_t sizes[] = {0, 1, MAX_FIND_BYTES, MAX_FIND_BYTES + 1};
    for (size_t i = 0; i < COUNT_OF(sizes); i++)
        cr_expect_eq(find_check(find_topic(FIND_INPUT, zeros, sizes[i]).text, zeros, sizes[i]),
                     i == 1 || i == 2);
    free(zeros);
}

Test(report, carries_the_figures_but_not_the_command_line)
{
    char *text =
        report_compose("execs_done : 42\ncommand_line : a b\nedges_found : 7", &build, true);
    struct worker_report report;
    cr_assert(report_parse(&report, text));
    cr_expect(report.running && build_equal(&report.build, &build));
    cr_expect(report.recorded.stats.execs == 42 && report.recorded.stats.edges_found == 7);
    cr_expect_null(strstr(text, "command_line"));
    free(text);
}

Test(cursor, starts_over_unless_it_is_whole)
{
    struct cluster_cursor cursor = cursor_parse("truzz-pt cluster 1\n1\n9\n3\n4\n5\n6\n7\n");
    cr_expect(cursor.anchor == 9 && cursor.judged == 4 && cursor.published[FIND_CRASH] == 6);
    cr_expect_eq(cursor_parse("truzz-pt cluster 1\n1\n9\n3\n4\n5\n6\n7").anchor, 0);
    cr_expect_eq(cursor_parse("truzz-pt cluster 2\n1\n9\n3\n4\n5\n6\n7\n").anchor, 0);
    cr_expect_eq(cursor_parse("truzz-pt cluster 1\n1\n2\n3\n4\n5\n6\n7\n").anchor, 0);
}

static bool is_plain(const char *name)
{
    return !name[strspn(name, NAME_CHARACTERS)];
}

static void parse_every_way(char *text)
{
    struct nats_address address;
    struct worker_report report;
    struct nkey nkey;
    if (address_parse(&address, text, &(struct error){0}))
        cr_assert(is_plain(address.campaign));
    if (report_parse(&report, text))
        cr_assert(is_plain(report.build.name));
    if (nkey_find(&nkey, text))
        cr_assert_eq(nkey.public_key[0], 'U');
    struct cluster_cursor cursor = cursor_parse(text);
    cr_assert(cursor.judged <= cursor.anchor);
    struct secrets secrets = secrets_take((char *[]){"--cluster", text, NULL});
    secrets_close(&secrets);
    cr_assert_null(strchr(text, '@'), "%s", text);
}

Test(parsers, survive_damaged_text)
{
    struct key key = key_make('U', 1);
    char *report = report_compose("execs_done : 42\n", &build, true);
    const char *originals[] = {"nats://a:1,[::1],tls://c/d", "tls://u:p%41@a,nats://t@b/c", report,
                               key.seed, "truzz-pt cluster 1\n1\n9\n3\n4\n5\n6\n7\n"};
    struct random random = {1};
    for (unsigned round = 0; round < 5000; round++) {
        char *text = format_string("%s", originals[round % COUNT_OF(originals)]);
        uint32_t length = (uint32_t)strlen(text);
        for (uint32_t changes = 1 + random_below(&random, 3); changes > 0; changes--)
            text[random_below(&random, length)] = "@:/,%\n 09A[.\xff"[random_below(&random, 14)];
        parse_every_way(text);
        free(text);
    }
    free(report);
}
