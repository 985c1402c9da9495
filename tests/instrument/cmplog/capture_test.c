// What the cmplog executor sees of stripped, optimised guests.
#include <string.h>

#include "base/memory.h"
#include "cmplog.h"
#include "tests/system/workspace.h"

WORKSPACE_SUITE(capture);

static const char *const dynamic_guests[] = {GUEST("compares"), GUEST("compares_fixed"),
                                             GUEST("compares_no_plt"), GUEST("compares_ibt"),
                                             GUEST("compares_far")};

struct bytes {
    const void *data;
    size_t size;
};

#define TEXT(literal)        ((struct bytes){literal, sizeof(literal) - 1})
#define NUMBER(value, width) ((struct bytes){&(uint64_t){value}, width})
#define NOTHING              TEXT("")

static bool holds(const uint8_t *side, size_t size, struct bytes bytes)
{
    return size == bytes.size && memcmp(side, bytes.data, size) == 0;
}

// Expects the last run to have logged these operands exactly once.
static struct operands seen(const struct cmplog *cmplog, enum operand_kind kind, struct bytes left,
                            struct bytes right)
{
    struct operands found = {0};
    size_t count = 0;
    for (size_t i = 0; i < cmplog->run.operands.count; i++) {
        const struct operands *item = &cmplog->run.operands.items[i];
        if (item->kind == kind && holds(item->left, item->left_size, left) &&
            holds(item->right, item->right_size, right)) {
            found = *item;
            count++;
        }
    }
    cr_expect_eq(count, 1, "%s logged '%.*s' and '%.*s' %zu times", cmplog->command[0],
                 (int)left.size, (const char *)left.data, (int)right.size, (const char *)right.data,
                 count);
    return found;
}

static size_t count_against(const struct cmplog *cmplog, struct bytes right)
{
    size_t count = 0;
    for (size_t i = 0; i < cmplog->run.operands.count; i++)
        count += holds(cmplog->run.operands.items[i].right,
                       cmplog->run.operands.items[i].right_size, right);
    return count;
}

static void open_guest(struct cmplog *cmplog, const char *program)
{
    cmplog_open(cmplog, program, NULL, &translate_back_end, RESET_RESTORE);
}

static void expect_integers(struct cmplog *cmplog)
{
    cmplog_run(cmplog, "iabcdefghijkl");
    cr_expect(seen(cmplog, OPERANDS_INTEGER, TEXT("abcd"), TEXT("IGAM")).constant);
    cr_expect(
        seen(cmplog, OPERANDS_INTEGER, TEXT("efghijkl"), NUMBER(0x0123456789abcdef, 8)).constant);

    cmplog_run(cmplog, "fabcdefghijklmnop");
    cr_expect(seen(cmplog, OPERANDS_INTEGER, TEXT("b"), NUMBER(0x91, 1)).constant);
    cr_expect(seen(cmplog, OPERANDS_INTEGER, TEXT("ef"), NUMBER(0x1992, 2)).constant);
    cr_expect(seen(cmplog, OPERANDS_INTEGER, TEXT("abcd"), NUMBER(0x0badcafe, 4)).constant);
    cr_expect_not(seen(cmplog, OPERANDS_INTEGER, TEXT("efgh"), TEXT("abcd")).constant);
    seen(cmplog, OPERANDS_INTEGER, TEXT("efgh"), NUMBER(0x11223393, 4));
    seen(cmplog, OPERANDS_INTEGER, TEXT("abcd"), NUMBER(0x11223394, 4));
    seen(cmplog, OPERANDS_INTEGER, NUMBER(0x04030200, 4), NUMBER(0, 4));
    seen(cmplog, OPERANDS_INTEGER, TEXT("abcdefgh"), NUMBER(0x1122334455667795, 8));
    seen(cmplog, OPERANDS_INTEGER, TEXT("ijklmnop"), NUMBER(0x1122334455667796, 8));
    cr_expect_eq(count_against(cmplog, NUMBER(0x11223397, 4)), 0);
    struct operands vector =
        seen(cmplog, OPERANDS_MEMORY, TEXT("abcdefghijklmnop"), TEXT("sixteen byte key"));
    cr_expect(vector.constant && vector.one_sided);
    cr_expect(seen(cmplog, OPERANDS_MEMORY, TEXT("abcdefgh"), TEXT("repeated")).constant);

    cmplog_run(cmplog, "s4");
    seen(cmplog, OPERANDS_SWITCH, NUMBER(4, 4), NUMBER(6, 4));
}

static void expect_library_calls(struct cmplog *cmplog)
{
    cmplog_run(cmplog, "csome text");
    struct operands call = seen(cmplog, OPERANDS_MEMORY, TEXT("some t"), TEXT("\x89MA\0GI"));
    cr_expect(call.constant && call.one_sided && !call.guessed);
    seen(cmplog, OPERANDS_STRING, TEXT("some text"), TEXT("keyword"));
    seen(cmplog, OPERANDS_STRING, TEXT("some t"), TEXT("Conten"));
    seen(cmplog, OPERANDS_STRING, TEXT("some text"), TEXT("needle"));
    seen(cmplog, OPERANDS_MEMORY, TEXT("some t"), TEXT("pin"));
    seen(cmplog, OPERANDS_STRING, TEXT("some text"), TEXT("constant first"));
    cr_expect(seen(cmplog, OPERANDS_STRING, TEXT("some text"), TEXT("by hand")).guessed);
}

static void expect_allocations(struct cmplog *cmplog)
{
    cmplog_run(cmplog, "a");
    const uint64_t sizes[] = {3000, 1001, 1002, 5000, 1003, 1004, UINT64_MAX};
    for (size_t i = 0; i < COUNT_OF(sizes); i++)
        seen(cmplog, OPERANDS_ALLOCATION, NUMBER(sizes[i], 8), NOTHING);
    const uint64_t rest = (100 - OPERANDS_PER_SITE + 1) * 10000UL;
    cr_expect_eq(seen(cmplog, OPERANDS_ALLOCATION, NUMBER(rest, 8), NOTHING).turn,
                 OPERANDS_PER_SITE - 1);
}

Test(capture, every_way_to_link_dynamically)
{
    for (size_t i = 0; i < COUNT_OF(dynamic_guests); i++) {
        struct cmplog cmplog;
        open_guest(&cmplog, dynamic_guests[i]);
        expect_integers(&cmplog);
        expect_library_calls(&cmplog);
        expect_allocations(&cmplog);
        cmplog_close(&cmplog);
    }
}

Test(capture, a_static_program_has_its_calls_guessed)
{
    struct cmplog cmplog;
    open_guest(&cmplog, GUEST("compares_static"));
    expect_integers(&cmplog);
    cmplog_run(&cmplog, "csome text");
    cr_expect(seen(&cmplog, OPERANDS_MEMORY, TEXT("some t"), TEXT("\x89MA\0GI")).guessed);
    cr_expect_geq(count_against(&cmplog, TEXT("keyword")), 1);
    cr_expect_geq(count_against(&cmplog, TEXT("needle")), 1);
    cr_expect_geq(count_against(&cmplog, TEXT("a long signature\0with a NUL in")), 1);
    cmplog_close(&cmplog);
}

Test(capture, string_objects_and_operator_new)
{
    struct cmplog cmplog;
    open_guest(&cmplog, GUEST("compares_objects"));
    cmplog_run(&cmplog, "text");
    seen(&cmplog, OPERANDS_STRING, TEXT("text"), TEXT("keyword"));
    seen(&cmplog, OPERANDS_ALLOCATION, NUMBER(1004, 8), NOTHING);
    cmplog_close(&cmplog);
}

Test(capture, a_site_keeps_its_id_and_learns_its_sides)
{
    struct cmplog cmplog;
    open_guest(&cmplog, GUEST("compares"));
    cmplog_run(&cmplog, "iabcd");
    struct operands first = seen(&cmplog, OPERANDS_INTEGER, TEXT("abcd"), TEXT("IGAM"));
    cr_expect(first.one_sided);
    cmplog_run(&cmplog, "iIGAM");
    cmplog.target.request.fresh = true;
    cmplog_run(&cmplog, "iabcd");
    struct operands later = seen(&cmplog, OPERANDS_INTEGER, TEXT("abcd"), TEXT("IGAM"));
    cr_expect(later.site == first.site && later.turn == 0 && !later.one_sided);
    cmplog_close(&cmplog);
}

Test(capture, a_loop_gives_its_first_turns)
{
    struct cmplog cmplog;
    open_guest(&cmplog, GUEST("compares"));
    cmplog_run(&cmplog, "labc");
    cr_expect_eq(count_against(&cmplog, NUMBER(0xa7, 1)), OPERANDS_PER_SITE);
    cr_expect_eq(seen(&cmplog, OPERANDS_INTEGER, TEXT("c"), NUMBER(0xa7, 1)).turn, 2);
    cmplog_close(&cmplog);
}

Test(capture, the_stack_protector_is_left_out)
{
    struct cmplog cmplog;
    open_guest(&cmplog, GUEST("compares"));
    cmplog_run(&cmplog, "iabcdefghijkl");
    size_t wide = 0;
    for (size_t i = 0; i < cmplog.run.operands.count; i++) {
        const struct operands *item = &cmplog.run.operands.items[i];
        wide += item->left_size == 8 && item->left[7];
    }
    cr_expect_eq(wide, 1, "only the magic number fills eight bytes");
    cmplog_close(&cmplog);
}

Test(capture, wild_pointers_are_passed_over)
{
    struct cmplog cmplog;
    open_guest(&cmplog, GUEST("compares"));
    cmplog_run(&cmplog, "w");
    cr_expect(cmplog.run.outcome == OUTCOME_EXIT && cmplog.run.code == 0);
    cr_expect_eq(count_against(&cmplog, TEXT("word")), 0);
    seen(&cmplog, OPERANDS_STRING, TEXT("edge"), TEXT("ledge"));
    cmplog_close(&cmplog);
}

Test(capture, a_crash_keeps_what_came_before)
{
    struct cmplog cmplog;
    open_guest(&cmplog, GUEST("compares"));
    cmplog_run(&cmplog, "!abcd");
    cr_expect(cmplog.run.outcome == OUTCOME_CRASH && cmplog.run.code == SIGSEGV);
    seen(&cmplog, OPERANDS_INTEGER, TEXT("abcd"), TEXT("IGAM"));
    cmplog_close(&cmplog);
}

Test(capture, each_run_of_a_batch_has_its_own_bounded_log)
{
    const char *texts[] = {"iabcd", "F", "iefgh", "F", "F", "!ijkl", "F", "imnop"};
    struct input inputs[COUNT_OF(texts)];
    struct run runs[COUNT_OF(texts)];
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        inputs[i] = text_input(texts[i]);

    for (enum reset_mode reset = RESET_RESTORE; reset <= RESET_FORK; reset++) {
        struct cmplog cmplog;
        cmplog_open(&cmplog, GUEST("compares"), NULL, &translate_back_end, reset);
        run_inputs(cmplog.target.cmplog, inputs, COUNT_OF(inputs), runs);
        for (size_t i = 0; i < COUNT_OF(texts); i++) {
            cmplog.run = runs[i];
            if (texts[i][0] == 'F') {
                cr_expect(runs[i].operands.count > 65000 && runs[i].operands.count <= 65536);
            } else {
                cr_expect_eq(count_against(&cmplog, TEXT("IGAM")), 1);
                seen(&cmplog, OPERANDS_INTEGER, (struct bytes){texts[i] + 1, 4}, TEXT("IGAM"));
            }
        }
        cmplog_close(&cmplog);
    }
}

Test(capture, only_traced_modules_are_watched)
{
    struct cmplog cmplog;
    open_guest(&cmplog, GUEST("compares"));
    cmplog_run(&cmplog, "s4"); // calls printf, which compares hundreds of times
    cr_expect_lt(cmplog.run.operands.count, 30);
    cmplog_close(&cmplog);
}

Test(capture, a_list_of_sites_mutes_the_others_until_it_is_lifted)
{
    struct cmplog cmplog;
    open_guest(&cmplog, GUEST("compares"));
    cmplog_run(&cmplog, "iabcdefghijkl");
    size_t all = cmplog.run.operands.count;
    uint32_t site = seen(&cmplog, OPERANDS_INTEGER, TEXT("abcd"), TEXT("IGAM")).site;
    cmplog.target.request.only_sites = (struct site_list){&site, 1, 0};
    cmplog_run(&cmplog, "iabcdefghijkl");
    cr_expect_eq(cmplog.run.operands.count, 1);
    seen(&cmplog, OPERANDS_INTEGER, TEXT("abcd"), TEXT("IGAM"));
    cmplog.target.request.only_sites = ALL_SITES;
    cmplog_run(&cmplog, "iabcdefghijkl");
    cr_expect(all > 1 && cmplog.run.operands.count == all);
    cmplog_close(&cmplog);
}
