// What the spy sees of stripped, optimised guests.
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
static struct operands seen(const struct spy *spy, enum operand_kind kind, struct bytes left,
                            struct bytes right)
{
    struct operands found = {0};
    size_t count = 0;
    for (size_t i = 0; i < spy->run.operands.count; i++) {
        const struct operands *item = &spy->run.operands.items[i];
        if (item->kind == kind && holds(item->left, item->left_size, left) &&
            holds(item->right, item->right_size, right)) {
            found = *item;
            count++;
        }
    }
    cr_expect_eq(count, 1, "%s logged '%.*s' and '%.*s' %zu times", spy->command[0], (int)left.size,
                 (const char *)left.data, (int)right.size, (const char *)right.data, count);
    return found;
}

static size_t count_against(const struct spy *spy, struct bytes right)
{
    size_t count = 0;
    for (size_t i = 0; i < spy->run.operands.count; i++)
        count +=
            holds(spy->run.operands.items[i].right, spy->run.operands.items[i].right_size, right);
    return count;
}

static void open_guest(struct spy *spy, const char *program)
{
    spy_open(spy, program, NULL, TRACE_TRANSLATE, RESET_RESTORE);
}

static void expect_integers(struct spy *spy)
{
    spy_run(spy, "iabcdefghijkl");
    cr_expect(seen(spy, OPERANDS_INTEGER, TEXT("abcd"), TEXT("IGAM")).constant);
    cr_expect(
        seen(spy, OPERANDS_INTEGER, TEXT("efghijkl"), NUMBER(0x0123456789abcdef, 8)).constant);

    spy_run(spy, "fabcdefghijklmnop");
    cr_expect(seen(spy, OPERANDS_INTEGER, TEXT("b"), NUMBER(0x91, 1)).constant);
    cr_expect(seen(spy, OPERANDS_INTEGER, TEXT("ef"), NUMBER(0x1992, 2)).constant);
    cr_expect(seen(spy, OPERANDS_INTEGER, TEXT("abcd"), NUMBER(0x0badcafe, 4)).constant);
    cr_expect_not(seen(spy, OPERANDS_INTEGER, TEXT("efgh"), TEXT("abcd")).constant);
    seen(spy, OPERANDS_INTEGER, TEXT("efgh"), NUMBER(0x11223393, 4));
    seen(spy, OPERANDS_INTEGER, TEXT("abcd"), NUMBER(0x11223394, 4));
    seen(spy, OPERANDS_INTEGER, NUMBER(0x04030200, 4), NUMBER(0, 4));
    seen(spy, OPERANDS_INTEGER, TEXT("abcdefgh"), NUMBER(0x1122334455667795, 8));
    seen(spy, OPERANDS_INTEGER, TEXT("ijklmnop"), NUMBER(0x1122334455667796, 8));
    cr_expect_eq(count_against(spy, NUMBER(0x11223397, 4)), 0);
    struct operands vector =
        seen(spy, OPERANDS_MEMORY, TEXT("abcdefghijklmnop"), TEXT("sixteen byte key"));
    cr_expect(vector.constant && vector.one_sided);
    cr_expect(seen(spy, OPERANDS_MEMORY, TEXT("abcdefgh"), TEXT("repeated")).constant);

    spy_run(spy, "s4");
    seen(spy, OPERANDS_SWITCH, NUMBER(4, 4), NUMBER(6, 4));
}

static void expect_library_calls(struct spy *spy)
{
    spy_run(spy, "csome text");
    struct operands call = seen(spy, OPERANDS_MEMORY, TEXT("some t"), TEXT("\x89MA\0GI"));
    cr_expect(call.constant && call.one_sided && !call.guessed);
    seen(spy, OPERANDS_STRING, TEXT("some text"), TEXT("keyword"));
    seen(spy, OPERANDS_STRING, TEXT("some t"), TEXT("Conten"));
    seen(spy, OPERANDS_STRING, TEXT("some text"), TEXT("needle"));
    seen(spy, OPERANDS_MEMORY, TEXT("some t"), TEXT("pin"));
    seen(spy, OPERANDS_STRING, TEXT("some text"), TEXT("constant first"));
    cr_expect(seen(spy, OPERANDS_STRING, TEXT("some text"), TEXT("by hand")).guessed);
}

static void expect_allocations(struct spy *spy)
{
    spy_run(spy, "a");
    const uint64_t sizes[] = {3000, 1001, 1002, 5000, 1003, 1004, UINT64_MAX};
    for (size_t i = 0; i < COUNT_OF(sizes); i++)
        seen(spy, OPERANDS_ALLOCATION, NUMBER(sizes[i], 8), NOTHING);
    const uint64_t rest = (100 - OPERANDS_PER_SITE + 1) * 10000UL;
    cr_expect_eq(seen(spy, OPERANDS_ALLOCATION, NUMBER(rest, 8), NOTHING).turn,
                 OPERANDS_PER_SITE - 1);
}

Test(capture, every_way_to_link_dynamically)
{
    for (size_t i = 0; i < COUNT_OF(dynamic_guests); i++) {
        struct spy spy;
        open_guest(&spy, dynamic_guests[i]);
        expect_integers(&spy);
        expect_library_calls(&spy);
        expect_allocations(&spy);
        spy_close(&spy);
    }
}

Test(capture, a_static_program_has_its_calls_guessed)
{
    struct spy spy;
    open_guest(&spy, GUEST("compares_static"));
    expect_integers(&spy);
    spy_run(&spy, "csome text");
    cr_expect(seen(&spy, OPERANDS_MEMORY, TEXT("some t"), TEXT("\x89MA\0GI")).guessed);
    cr_expect_geq(count_against(&spy, TEXT("keyword")), 1);
    cr_expect_geq(count_against(&spy, TEXT("needle")), 1);
    cr_expect_geq(count_against(&spy, TEXT("a long signature\0with a NUL in")), 1);
    spy_close(&spy);
}

Test(capture, string_objects_and_operator_new)
{
    struct spy spy;
    open_guest(&spy, GUEST("compares_objects"));
    spy_run(&spy, "text");
    seen(&spy, OPERANDS_STRING, TEXT("text"), TEXT("keyword"));
    seen(&spy, OPERANDS_ALLOCATION, NUMBER(1004, 8), NOTHING);
    spy_close(&spy);
}

Test(capture, a_site_keeps_its_id_and_learns_its_sides)
{
    struct spy spy;
    open_guest(&spy, GUEST("compares"));
    spy_run(&spy, "iabcd");
    struct operands first = seen(&spy, OPERANDS_INTEGER, TEXT("abcd"), TEXT("IGAM"));
    cr_expect(first.one_sided);
    spy_run(&spy, "iIGAM");
    spy.harness.spy->refresh(spy.harness.spy);
    spy_run(&spy, "iabcd");
    struct operands later = seen(&spy, OPERANDS_INTEGER, TEXT("abcd"), TEXT("IGAM"));
    cr_expect(later.site == first.site && later.turn == 0 && !later.one_sided);
    spy_close(&spy);
}

Test(capture, a_loop_gives_its_first_turns)
{
    struct spy spy;
    open_guest(&spy, GUEST("compares"));
    spy_run(&spy, "labc");
    cr_expect_eq(count_against(&spy, NUMBER(0xa7, 1)), OPERANDS_PER_SITE);
    cr_expect_eq(seen(&spy, OPERANDS_INTEGER, TEXT("c"), NUMBER(0xa7, 1)).turn, 2);
    spy_close(&spy);
}

Test(capture, the_stack_protector_is_left_out)
{
    struct spy spy;
    open_guest(&spy, GUEST("compares"));
    spy_run(&spy, "iabcdefghijkl");
    size_t wide = 0;
    for (size_t i = 0; i < spy.run.operands.count; i++) {
        const struct operands *item = &spy.run.operands.items[i];
        wide += item->left_size == 8 && item->left[7];
    }
    cr_expect_eq(wide, 1, "only the magic number fills eight bytes");
    spy_close(&spy);
}

Test(capture, wild_pointers_are_passed_over)
{
    struct spy spy;
    open_guest(&spy, GUEST("compares"));
    spy_run(&spy, "w");
    cr_expect(spy.run.outcome == OUTCOME_EXIT && spy.run.code == 0);
    cr_expect_eq(count_against(&spy, TEXT("word")), 0);
    seen(&spy, OPERANDS_STRING, TEXT("edge"), TEXT("ledge"));
    spy_close(&spy);
}

Test(capture, a_crash_keeps_what_came_before)
{
    struct spy spy;
    open_guest(&spy, GUEST("compares"));
    spy_run(&spy, "!abcd");
    cr_expect(spy.run.outcome == OUTCOME_CRASH && spy.run.code == SIGSEGV);
    seen(&spy, OPERANDS_INTEGER, TEXT("abcd"), TEXT("IGAM"));
    spy_close(&spy);
}

Test(capture, each_run_of_a_batch_has_its_own_bounded_log)
{
    const char *texts[] = {"iabcd", "F", "iefgh", "F", "F", "!ijkl", "F", "imnop"};
    struct input inputs[COUNT_OF(texts)];
    struct run runs[COUNT_OF(texts)];
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        inputs[i] = text_input(texts[i]);

    for (enum reset_mode reset = RESET_RESTORE; reset <= RESET_FORK; reset++) {
        struct spy spy;
        spy_open(&spy, GUEST("compares"), NULL, TRACE_TRANSLATE, reset);
        run_inputs(spy.harness.spy, inputs, COUNT_OF(inputs), runs);
        for (size_t i = 0; i < COUNT_OF(texts); i++) {
            spy.run = runs[i];
            if (texts[i][0] == 'F') {
                cr_expect(runs[i].operands.count > 65000 && runs[i].operands.count <= 65536);
            } else {
                cr_expect_eq(count_against(&spy, TEXT("IGAM")), 1);
                seen(&spy, OPERANDS_INTEGER, (struct bytes){texts[i] + 1, 4}, TEXT("IGAM"));
            }
        }
        spy_close(&spy);
    }
}

Test(capture, only_traced_modules_are_watched)
{
    struct spy spy;
    open_guest(&spy, GUEST("compares"));
    spy_run(&spy, "s4"); // calls printf, which compares hundreds of times
    cr_expect_lt(spy.run.operands.count, 30);
    spy_close(&spy);
}

Test(capture, a_list_of_sites_mutes_the_others_until_it_is_lifted)
{
    struct spy spy;
    open_guest(&spy, GUEST("compares"));
    spy_run(&spy, "iabcdefghijkl");
    size_t all = spy.run.operands.count;
    uint32_t site = seen(&spy, OPERANDS_INTEGER, TEXT("abcd"), TEXT("IGAM")).site;
    spy.harness.spy->only_sites = (struct site_list){&site, 1};
    spy_run(&spy, "iabcdefghijkl");
    cr_expect_eq(spy.run.operands.count, 1);
    seen(&spy, OPERANDS_INTEGER, TEXT("abcd"), TEXT("IGAM"));
    spy.harness.spy->only_sites = ALL_SITES;
    spy_run(&spy, "iabcdefghijkl");
    cr_expect(all > 1 && spy.run.operands.count == all);
    spy_close(&spy);
}
