// Both decoders on streams that libipt's encoder builds packet by packet.
#include <stdlib.h>

#include "base/memory.h"
#include "tests/pt/fixture.h"

// It lies at 1000 and 5000, which are traced, and at 7000, which is not.
static const char code[] = "\x90"                     // 00 nop
                           "\x74\x03"                 // 01 jz 06
                           "\xff\xd0"                 // 03 call rax
                           "\xc3"                     // 05 ret
                           "\x0f\x05"                 // 06 syscall
                           "\xff\xe0"                 // 08 jmp rax
                           "\xe8\x03\x00\x00\x00"     // 0a call 12
                           "\x75\xf9"                 // 0f jnz 0a
                           "\xc3"                     // 11 ret
                           "\xc3"                     // 12 ret
                           "\xe9\xe8\x0f\x00\x00"     // 13 jmp 1000 bytes on
                           "\x0f\x84\xe2\x0f\x00\x00" // 18 jz 1000 bytes on
                           "\xeb\xfe"                 // 1e jmp 1e
                           "\xe2\xfe"                 // 20 loop 20
                           "\x3e\x41\xff\xe0"         // 22 notrack jmp r8
                           "\xc7\xf8\x00\x00\x00\x00" // 26 xbegin 2c
                           "\xc3"                     // 2c ret
                           "\xe8\x00\x00\x00\x00"     // 2d call 32
                           "\x74\x05"                 // 32 jz 39
                           "\xe8\xf9\xff\xff\xff"     // 34 call 32
                           "\xc3";                    // 39 ret

#define START "psb psbend mode "

struct example {
    const char *script, *edges;
    unsigned flaws;
    bool handed_over;
    struct trace_setup setup;
};

static struct code_images three_images(void)
{
    struct code_images images = {0};
    add_code(&images, code, sizeof code - 1, 0x1000, true);
    add_code(&images, code, sizeof code - 1, 0x5000, true);
    add_code(&images, code, sizeof code - 1, 0x7000, false);
    return images;
}

static void check(struct example example)
{
    struct code_images images = three_images();
    struct bytes trace = packets(example.script);
    for (enum decoder_kind kind = DECODER_FAST; kind <= DECODER_LIBIPT; kind++) {
        struct decoder *decoder =
            decoder_open(&images, (struct decoder_options){.kind = kind, .setup = example.setup});
        for (int round = 0; round < 2; round++) // the second from the caches
            assert_decodes(decoder, trace.data, trace.size, example.edges, example.flaws);
        if (kind == DECODER_FAST)
            cr_assert_eq(decoder_counters(decoder).handed_over, 2 * example.handed_over, "%s",
                         example.script);
        decoder_close(decoder);
    }
    if (!(example.flaws & ~(unsigned)DECODE_OVERFLOW) && !example.setup.count_from) {
        char *lines = instruction_decoder_lines(&images, &example.setup, trace.data, trace.size);
        cr_assert_str_eq(lines, example.edges);
        free(lines);
    }
    free(trace.data);
    code_images_close(&images);
}

#define CHECK(...) check((struct example){.script = __VA_ARGS__})

Test(decoder, conditional_and_indirect_branches_make_edges_but_returns_do_not)
{
    CHECK(START "pge:1000 tnt:0 tip:1012 tip:1005 pgd:9000", "1001 1003 1\n1003 1012 1\n");
    CHECK(START "pge:1020 tnt:1110 tip:1026 pgd:9000", "1020 1020 3\n1020 1022 1\n1022 1026 1\n");
}

Test(decoder, system_call)
{
    CHECK(START "pge:1000 tnt:1 pgd pge:1008 tip:1005 pgd:9000", "1001 1006 1\n1008 1005 1\n");
    CHECK(START "pge:1006 tip:1005 pgd:9000", "");
}

Test(decoder, timing_packets)
{
    CHECK("psb tsc tma cbr psbend mtc mode cyc pge:1020 cyc tnt:11 mtc cyc tnt:0 tsc tma cbr "
          "tip:1005 cyc pgd:9000 mtc pip",
          "1020 1020 2\n1020 1022 1\n1022 1005 1\n");
}

Test(decoder, compressed_returns)
{
    CHECK(START "pge:100a tnt:1110 pgd:9000", "100f 100a 1\n100f 1011 1\n");
    // From an indirect call, whose TIP may be deferred.
    CHECK(START "pge:1003 tip:1012 tnt:1 tip:1020 tnt:0 pgd:9000", "1003 1012 1\n1020 1022 1\n");
    CHECK(START "pge:1003 tnt:1 tip:1012 tip:1020 tnt:0 pgd:9000", "1003 1012 1\n1020 1022 1\n");
    // An interrupt comes after the call, or before it.
    CHECK(START "pge:100a fup:1012 pgd pge:1012 tnt:10 pgd:9000", "100f 1011 1\n");
    CHECK(START "pge:100a fup:100a pgd pge:100a tnt:10 pgd:9000", "100f 1011 1\n");
}

Test(decoder, a_compressed_return_needs_a_call_and_a_taken_bit)
{
    CHECK(START "pge:1012 tnt:1 pgd:9000", "", DECODE_ERROR, true);
    CHECK(START "pge:100a tnt:0 pgd:9000", "", DECODE_ERROR, true);
    CHECK(START "pge:102d tnt:11 pgd:9000", "1032 1039 1\n", DECODE_ERROR, true);
}

#define CALLS_32   "long:00000000000000000000000000000000 "
#define RETURNS_32 "long:11111111111111111111111111111111 "

Test(decoder, the_call_stack_holds_64)
{
    const char *edges = "1032 1034 96\n1032 1039 1\n";
#define DEEP START "pge:1032 " CALLS_32 CALLS_32 CALLS_32 "tnt:1 tsc " RETURNS_32 RETURNS_32
    CHECK(DEEP "pgd:9000", edges);
    CHECK(DEEP "tnt:1 pgd:9000", edges, DECODE_ERROR, true);
}

Test(decoder, long_tnt)
{
    CHECK(START "pge:1020 long:11111111111111111111111111111111111111111111111 long:10 pgd:9000 "
                "psb psbend",
          "1020 1020 48\n1020 1022 1\n");
}

Test(decoder, deferred_tips)
{
    CHECK(START "pge:1000 tnt:01100 tip:1020 tip:1000 tip:1005 pgd:9000",
          "1001 1003 2\n1003 1005 1\n1003 1020 1\n1020 1020 2\n1020 1022 1\n1022 1000 1\n");
}

Test(decoder, branches_that_leave_the_filter_make_no_edges)
{
    CHECK(START "pge:1003 pgd:9000 pge:1005 pgd:9000", "");
    CHECK(START "pge:1008 tip:1013 pgd:2000", "1008 1013 1\n");
    CHECK(START "pge:1008 tip:1018 pgd:2000", "1008 1018 1\n");
    CHECK(START "pge:1008 tip:1018 pgd", "1008 1018 1\n");
}

Test(decoder, erratum_skl014_needs_the_cpu_and_the_filters)
{
    const char *script = START "pge:1008 tip:1013 pgd";
    struct trace_setup setup = {{6, 0x5e, 3}, {{0x5000, 0x6000}, {0x1000, 0x2000}}, 2, 0};
    CHECK(script, "1008 1013 1\n", .handed_over = true, .setup = setup);
    setup.cpu.model = 0x3d; // Broadwell is free of it
    CHECK(script, "1008 1013 1\n", DECODE_ERROR, true, setup);
}

// Raptor Lake, Meteor Lake, Emerald Rapids, Diamond Rapids, and one yet to come.
Test(decoder, cpus_newer_than_libipt_get_the_recent_errata)
{
    const struct trace_cpu cpus[] = {
        {6, 0xb7, 1}, {6, 0xaa, 4}, {6, 0xcf, 2}, {19, 1, 0}, {6, 0xfe, 0}};
    for (size_t i = 0; i < COUNT_OF(cpus); i++) {
        struct trace_setup setup = {cpus[i], {{0x1000, 0x2000}}, 1, 0};
        CHECK(START "pge:1008 tip:1013 pgd", "1008 1013 1\n", .handed_over = true, .setup = setup);
        // APL11: a stray TIP.PGD follows an overflow.
        CHECK(START "pge:1005 ovf pgd mode pge:1008 tip:1005 pgd:9000", "1008 1005 1\n",
              DECODE_OVERFLOW, true, setup);
    }
}

Test(decoder, unknown_cpu_and_erratum_bdm70)
{
    CHECK(START "pge:1005 pgd:9000 psb mode fup:1008 psbend pge:1008 tip:1005 pgd:9000",
          "1008 1005 1\n", .setup.cpu = {6, 0xfe, 0});
}

Test(decoder, several_filters_and_untraced_code_within_them)
{
    CHECK(START "pge:1008 tip:5008 tip:7000 tnt:0 tip:5000 tnt:0 pgd:9000",
          "1008 5008 1\n5001 5003 1\n",
          .setup = {.filters = {{0x1000, 0x2000}, {0x5000, 0x8000}}, .filter_count = 2});
}

Test(decoder, interrupt_between_a_branch_and_its_target)
{
    CHECK(START "pge:1000 tnt:0 fup:1003 pgd pge:1003 tip:1005 fup:1005 pgd pge:1005 pgd:9000",
          "1001 1003 1\n1003 1005 1\n");
}

Test(decoder, interrupt_before_a_branch_does_not_count_it_twice)
{
    CHECK(START "pge:1000 fup:1001 pgd pge:1001 tnt:0 pgd:9000", "1001 1003 1\n");
}

Test(decoder, a_branch_whose_destination_faults_is_an_edge)
{
    CHECK(START "pge:1008 tip:1002 fup:1002 pgd", "1008 1002 1\n");
    CHECK(START "pge:1008 pgd:5010", "1008 5010 1\n"); // traced, but not within the filter
}

Test(decoder, signal_delivery_is_no_edge)
{
    CHECK(START "pge:1000 tnt:0 fup:1003 pgd pge:5005 pgd:9000 pge:1003 pgd:9000", "1001 1003 1\n");
    CHECK(START "pge:1000 tnt:0 fup:1003 tip:5005 pgd:9000", "1001 1003 1\n");
}

Test(decoder, psb_in_mid_flow)
{
    CHECK(START "pge:1008 tip:1000 psb tsx mode fup:1001 pip cbr psbend tnt:0 pgd:9000",
          "1001 1003 1\n1008 1000 1\n");
    CHECK("psb mode fup:1000 psbend tnt:0 pgd:9000", "1001 1003 1\n");
}

Test(decoder, overflow_drops_the_open_edge_and_goes_on)
{
    CHECK(START "pge:1020 tnt:11 pad ovf fup:1000 tnt:0 pgd:9000", "1001 1003 1\n1020 1020 1\n",
          DECODE_OVERFLOW);
    CHECK(START "pge:1008 tip:1000 ovf psb psbend mode pge:1000 tnt:0 pgd:9000", "1001 1003 1\n",
          DECODE_OVERFLOW);
}

Test(decoder, decoding_resumes_at_the_psb_after_an_error)
{
    const char *script = START "pge:1000 tnt:0 tip:3000 tnt:1 " START "pge:1008 tip:1005 pgd:9000";
    CHECK(script, "1001 1003 1\n1008 1005 1\n", DECODE_ERROR, true);
}

Test(decoder, missing_psb)
{
    CHECK("", "", DECODE_NO_PSB);
    CHECK("mode pge:1000 tnt:0 pgd:9000", "", DECODE_NO_PSB);
    CHECK("tnt:1 pgd " START "pge:1000 tnt:0 pgd:9000", "1001 1003 1\n", DECODE_NO_PSB);
    CHECK("pad cbr " START "pge:1000 tnt:0 pgd:9000", "1001 1003 1\n");
    CHECK("psb psbend", "");
}

Test(decoder, truncation)
{
    CHECK(START "pge:1000 tnt:0", "1001 1003 1\n", DECODE_TRUNCATED, true);
    CHECK(START "pge:1000 tnt:0 fup:1003", "1001 1003 1\n", DECODE_TRUNCATED, true);
    // What would have come after the last packet is no error.
    CHECK(START "pge:1008 tip:101e", "1008 101e 1\n", DECODE_TRUNCATED, true);
    CHECK(START "pge:1008 tip:1013", "1008 1013 1\n", DECODE_TRUNCATED, true);
    CHECK("psb tsx", "", DECODE_TRUNCATED, true);
}

Test(decoder, endless_loop)
{
    CHECK(START "pge:1008 tip:101e fup:101e pgd", "1008 101e 1\n");
    CHECK(START "pge:101e tnt:1 pgd", "", DECODE_ERROR, true);
    CHECK(START "pge:101e pgd:9000", "", DECODE_ERROR, true);
}

Test(decoder, counting_starts_at_the_given_address)
{
    const char *script = START "pge:1020 tnt:10 tip:1000 tnt:0 tip:1020 tnt:0 pgd:9000";
    CHECK(script, "1001 1003 1\n1003 1020 1\n1020 1022 1\n", .setup.count_from = 0x1000);
    CHECK(script, "", DECODE_NEVER_COUNTED, .setup.count_from = 0x5000);
    CHECK(START "pge:1020 tnt:0 pgd:9000 pge:1000 tnt:0 pgd:9000", "1001 1003 1\n",
          .setup.count_from = 0x1000);
}

Test(decoder, an_image_may_come_late)
{
    struct bytes trace = packets(START "pge:1008 tip:3000 tnt:0 pgd:9000 psb psbend");
    for (enum decoder_kind kind = DECODER_FAST; kind <= DECODER_LIBIPT; kind++) {
        struct code_images images = three_images();
        struct decoder *decoder = decoder_open(&images, (struct decoder_options){.kind = kind});
        struct decode_status status = decoder_decode(decoder, trace.data, trace.size).status;
        cr_assert_eq(status.errors, 1);
        cr_assert_not_null(strstr(status.first_error, "no memory mapped"));

        add_code(&images, code, sizeof code - 1, 0x3000, true);
        assert_decodes(decoder, trace.data, trace.size, "1008 3000 1\n3001 3003 1\n", 0);
        cr_assert_eq(decoder_counters(decoder).handed_over, kind == DECODER_FAST);
        cr_assert_eq(decoder_counters(decoder).flawed, 1);
        decoder_close(decoder);
        code_images_close(&images);
    }
    free(trace.data);
}

// libipt reads the file and the fast decoder reads the copy in memory, so a change parts them.
Test(decoder, checking_finds_a_disagreement_and_trusts_libipt)
{
    struct code_images images = three_images();
    ((uint8_t *)images.items[0]->range.bytes)[2] = 0x02; // jz 05
    struct bytes trace = packets(START "pge:1000 tnt:1 pgd");
    struct decoder *decoder = decoder_open(&images, (struct decoder_options){.check_period = 3});
    for (int i = 0; i < 7; i++)
        assert_decodes(decoder, trace.data, trace.size, i % 3 ? "1001 1005 1\n" : "1001 1006 1\n",
                       0);
    cr_assert_eq(decoder_counters(decoder).checked, 3);
    cr_assert_eq(decoder_counters(decoder).disagreements, 3);
    decoder_close(decoder);
    free(trace.data);
    code_images_close(&images);
}
