// What the checker finds besides the misuse of blocks: on the stack, among globals, and in the
// arguments of libc's functions and the kernel's.
#include <ctype.h>
#include <stdio.h>
#include <unistd.h>

#include "base/memory.h"
#include "instrument/heapcheck/bench.h"
#include "system/workspace.h"

WORKSPACE_SUITE(bounds);

enum {
    ROOM = 40,
    FAR = 121, // bytes, which reach past the return address
};

static const char *const guests[] = {GUEST("bounds"), GUEST("bounds_canary")};
static const struct way {
    const char *name;
    bool writes;
} ways[] = {
    {"bytes", true}, {"memset", true}, {"strcpy", true},       {"sprintf", true}, {"read", true},
    {"stos", true},  {"load", false},  {"memcpy-from", false}, {"memchr", false}, {"write", false},
};

// Touching `fits` bytes is fine, and touching `overruns` is reported as it happens.
static struct heap_fault overrun(struct bench *bench, const char *place, struct way way,
                                 unsigned fits, unsigned overruns)
{
    char text[64];
    snprintf(text, sizeof text, "%s %s %u", place, way.name, fits);
    expect_clean(check(bench, text), text);
    snprintf(text, sizeof text, "%s %s %u", place, way.name, overruns);
    struct heap_fault fault = fault_of(check(bench, text), text);
    cr_expect(fault.size && fault.writes == way.writes, "%s: %s", text, heap_fault_summary(&fault));
    return fault;
}

Test(bounds, an_overrun_of_a_frame_is_stopped_at_the_access)
{
    for (size_t has_canary = 0; has_canary < COUNT_OF(guests); has_canary++) {
        struct bench bench;
        bench_open(&bench, guests[has_canary], RESET_RESTORE);
        struct heap_fault first = overrun(&bench, "stack", ways[0], ROOM, FAR);
        cr_expect(first.owner > 0 && first.size == 1 && first.address == first.block);
        for (const struct way *way = ways; way < ways + COUNT_OF(ways); way++) {
            struct heap_fault fault = overrun(&bench, "stack", *way, ROOM, FAR);
            cr_expect(fault.kind == HEAP_STACK_OVERFLOW && fault.block_size == 8 * has_canary,
                      "%s: %s", way->name, heap_fault_summary(&fault));
            cr_expect_eq(fault.where.frames[fault.owner].address,
                         first.where.frames[first.owner].address, "%s blames another frame",
                         way->name);
        }
        // An unwinder stores whole words too, so without a canary this is known only at the return.
        struct heap_fault words = overrun(&bench, "stack", (struct way){"words", true}, ROOM, FAR);
        cr_expect(words.kind == HEAP_STACK_OVERFLOW && words.owner == first.owner &&
                  words.size == 8);
        cr_expect_eq(overrun(&bench, "thread", ways[0], ROOM, FAR).kind, HEAP_STACK_OVERFLOW);
        cr_expect_eq(overrun(&bench, "later", ways[0], ROOM, FAR).kind, HEAP_STACK_OVERFLOW);
        target_close(&bench.target);
    }
}

Test(bounds, globals_are_checked_to_the_byte)
{
    for (size_t i = 0; i < COUNT_OF(guests); i++) {
        struct bench bench;
        bench_open(&bench, guests[i], RESET_RESTORE);
        for (const struct way *way = ways; way < ways + COUNT_OF(ways); way++) {
            struct heap_fault fault = overrun(&bench, "global", *way, ROOM, ROOM + 1);
            cr_expect(fault.kind == HEAP_GLOBAL_OVERFLOW && fault.block_size == ROOM &&
                          fault.address + fault.size == fault.block + ROOM + 1,
                      "%s: %s", way->name, heap_fault_summary(&fault));
        }
        for (size_t way = 0; way < 3; way++)
            cr_expect_eq(overrun(&bench, "adjacent", ways[way], 32, 33).block_size, 32);
        target_close(&bench.target);
    }
}

Test(bounds, lawful_uses_of_frames_and_globals_pass)
{
    static const char *const stories[] = {
        "leap",    "tail call", "scan",    "continuation",    "coroutine",
        "handler", "globals",   "memmove", "memcpy in place", "memcpy beside"};
    for (size_t i = 0; i < COUNT_OF(guests); i++) {
        struct bench bench;
        bench_open(&bench, guests[i], RESET_RESTORE);
        for (size_t j = 0; j < COUNT_OF(stories); j++)
            expect_clean(check(&bench, stories[j]), stories[j]);
        target_close(&bench.target);
    }
}

Test(bounds, other_faults_are_named_and_a_lesser_one_hides_none)
{
    static const struct {
        const char *story;
        enum heap_fault_kind kind;
    } faults[] = {
        {"returned", HEAP_USE_AFTER_RETURN},
        {"overlap memcpy", HEAP_OVERLAP},
        {"overlap strcpy", HEAP_OVERLAP},
        {"overlap strncat", HEAP_OVERLAP},
        {"negative", HEAP_NEGATIVE_SIZE},
        {"negative count", HEAP_NEGATIVE_SIZE},
        {"negative, then worse", HEAP_OVERFLOW},
        {"room", HEAP_SYSCALL_BUFFER},
        {"room in vector", HEAP_SYSCALL_BUFFER},
        {"no buffer", HEAP_SYSCALL_BUFFER},
        {"struct", HEAP_OVERFLOW},
        {"path", HEAP_OVERFLOW},
    };
    for (enum reset_mode reset = RESET_RESTORE; reset <= RESET_FORK; reset++) {
        struct bench bench;
        bench_open(&bench, guests[1], reset);
        for (size_t i = 0; i < COUNT_OF(faults); i++) {
            struct heap_fault fault = fault_of(check(&bench, faults[i].story), faults[i].story);
            cr_expect_eq(fault.kind, faults[i].kind, "%s: %s", faults[i].story,
                         heap_fault_summary(&fault));
        }
        target_close(&bench.target);
    }
}

Test(bounds, a_lesser_fault_belongs_to_its_own_run_of_a_batch)
{
    static const char *const stories[] = {"memmove", "negative", "room", "memmove", "negative"};
    struct input inputs[COUNT_OF(stories)];
    struct run runs[COUNT_OF(stories)];
    for (size_t i = 0; i < COUNT_OF(stories); i++)
        inputs[i] = (struct input){(const uint8_t *)stories[i], (uint32_t)strlen(stories[i])};
    struct bench bench;
    struct error error;
    bench_open(&bench, guests[1], RESET_RESTORE);
    cr_assert(executor_run(bench.target.checker, (struct request){0}, inputs, COUNT_OF(inputs),
                           runs, &error),
              "%s", error.message);
    for (size_t i = 0; i < COUNT_OF(stories); i++) {
        if (*stories[i] == 'm')
            expect_clean(runs[i], stories[i]);
        else
            cr_expect_eq(fault_of(runs[i], stories[i]).kind,
                         *stories[i] == 'n' ? HEAP_NEGATIVE_SIZE : HEAP_SYSCALL_BUFFER);
    }
    target_close(&bench.target);
}

// Capitals are the forms for arrays, and '-' is malloc or free.
Test(bounds, new_and_delete_must_pair_unless_the_program_has_its_own)
{
    static const char letters[] = "nNtTaA-";
    if (access(GUEST("operators"), X_OK) != 0)
        cr_skip("there is no C++ compiler");
    struct bench bench;
    bench_open(&bench, GUEST("operators"), RESET_RESTORE);
    for (const char *made = letters; *made; made++) {
        for (const char *released = letters; *released; released++) {
            const char text[] = {*made, *released, 0};
            if (!isupper(*made) == !isupper(*released) && !islower(*made) == !islower(*released))
                expect_clean(check(&bench, text), text);
            else
                cr_expect_eq(fault_of(check(&bench, text), text).kind, HEAP_MISMATCHED_FREE);
        }
    }
    target_close(&bench.target);
    bench_open(&bench, GUEST("own_operators"), RESET_RESTORE);
    expect_clean(check(&bench, "nn"), "its own new, and the run-time's delete");
    target_close(&bench.target);
}
