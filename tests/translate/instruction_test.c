#include <criterion/criterion.h>

#include "base/memory.h"
#include "fixture.h"
#include "translate/block.h"
#include "translate/instruction.h"

#define BYTES(text) text, sizeof(text) - 1

Test(instruction, is_sorted_by_its_flow)
{
    static const struct {
        const char *bytes;
        size_t size;
        enum control_flow flow;
    } cases[] = {
        {BYTES("\x90"), FLOW_ON},
        {BYTES("\xf3\xa4"), FLOW_ON}, // rep movsb
        {BYTES("\xcc"), FLOW_ON},
        {BYTES("\x74\x00"), FLOW_CONDITIONAL},
        {BYTES("\xe2\xfe"), FLOW_CONDITIONAL},     // loop
        {BYTES("\x67\xe3\x00"), FLOW_CONDITIONAL}, // jecxz
        {BYTES("\xeb\x00"), FLOW_JUMP},
        {BYTES("\xe8\0\0\0\0"), FLOW_CALL},
        {BYTES("\x3e\xff\xe0"), FLOW_INDIRECT_JUMP}, // notrack
        {BYTES("\xff\x15\0\0\0\0"), FLOW_INDIRECT_CALL},
        {BYTES("\xf3\xc3"), FLOW_RETURN},
        {BYTES("\x0f\x05"), FLOW_SYSCALL},
        {BYTES("\xc7\xf8\0\0\0\0"), FLOW_TRANSACTION},
        {BYTES("\x0f\x0b"), FLOW_FAULT},
        {BYTES("\xcd\x80"), FLOW_UNSUPPORTED},
        {BYTES("\xcb"), FLOW_UNSUPPORTED},         // far return
        {BYTES("\x65\x8b\x00"), FLOW_UNSUPPORTED}, // mov eax, gs:[rax]
        {BYTES("\x06"), FLOW_INVALID},
        {BYTES("\xe8\0\0"), FLOW_INVALID},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct instruction instruction;
        instruction_decode(&instruction, CODE, (const uint8_t *)cases[i].bytes, cases[i].size);
        cr_expect_eq(instruction.flow, cases[i].flow, "case %zu", i);
    }
}

Test(instruction, flags_are_dead_only_if_surely_overwritten)
{
    static const struct {
        const char *bytes;
        size_t size;
        bool dead_for_inc, dead_for_cmp;
    } cases[] = {
        {BYTES("\x90\x39\xc8"), true, true},                 // nop; cmp
        {BYTES("\xff\xc0\xc3"), true, false},                // inc leaves CF
        {BYTES("\x11\xc8"), true, false},                    // adc reads CF
        {BYTES("\x0f\x94\xc0\x39\xc8"), false, false},       // sete; cmp
        {BYTES("\x9c\x39\xc8"), false, false},               // pushf; cmp
        {BYTES("\xd3\xe0\xc3"), false, false},               // shl by cl, which may be 0
        {BYTES("\xc1\xe0\x20\xc3"), false, false},           // shl eax, 32 is by 0
        {BYTES("\xc1\xe0\x03"), true, true},                 // shl eax, 3
        {BYTES("\xf3\xa6\xc3"), false, false},               // repe cmpsb, perhaps of nothing
        {BYTES("\xeb\x03\x0f\x94\xc0\x31\xc0"), true, true}, // jmp over sete; xor
        {BYTES("\xc3"), false, false},
        {BYTES("\xeb\xfe"), false, false},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct fixture fixture;
        fixture_open(&fixture, cases[i].bytes, cases[i].size);
        cr_expect_eq(flags_are_dead(&fixture.space, CODE, FLAGS_OF_INC), cases[i].dead_for_inc,
                     "case %zu", i);
        cr_expect_eq(flags_are_dead(&fixture.space, CODE, FLAGS_OF_CMP), cases[i].dead_for_cmp,
                     "case %zu", i);
        fixture_close(&fixture);
    }
}

Test(instruction, a_block_knows_which_flags_are_live_before_each)
{
    // mov eax, [rdi];  cmp eax, ecx;  inc edx;  adc eax, eax;  mov ecx, [rsi];  je
    static const uint8_t code[] = "\x8b\x07\x39\xc8\xff\xc2\x11\xc0\x8b\x0e\x74\x00";
    static const unsigned live[] = {
        0, 0, ZYDIS_CPUFLAG_CF, ZYDIS_CPUFLAG_CF, FLAGS_OF_CMP, FLAGS_OF_CMP};
    struct fixture fixture;
    struct block block;
    fixture_open(&fixture, code, sizeof code);
    block_decode(&block, &fixture.space, CODE, code, sizeof code, BLOCK_INSTRUCTIONS);
    cr_assert_eq(block.count, COUNT_OF(live));
    for (size_t i = 0; i < block.count; i++)
        cr_expect_eq(block.live_flags[i], live[i], "instruction %zu", i);
    fixture_close(&fixture);
}
