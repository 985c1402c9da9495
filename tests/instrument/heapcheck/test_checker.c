// The checker as an executor: what it reports, and what it lets pass.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/random.h"
#include "instrument/heapcheck/bench.h"
#include "system/workspace.h"

WORKSPACE_SUITE(checker);

enum {
    UNSUPPORTED_STATUS = 77,
    SIZE = 24, // of the blocks in heap_lifetimes
};

// Touching the block's last byte is fine, and touching the next is not.
static void expect_exact(struct bench *bench, const char *way, unsigned size, bool writes)
{
    char text[64];
    snprintf(text, sizeof text, "%s %u %u", way, size, size);
    struct run run = check(bench, text);
    if (run.outcome == OUTCOME_EXIT && run.code == UNSUPPORTED_STATUS)
        return;
    expect_clean(run, text);

    snprintf(text, sizeof text, "%s %u %u", way, size, size + 1);
    struct heap_fault fault = fault_of(check(bench, text), text);
    cr_expect(fault.kind == HEAP_OVERFLOW && fault.writes == writes && fault.block_size == size &&
                  fault.address + fault.size == fault.block + size + 1,
              "%s: %s", text, heap_fault_summary(&fault));
}

// Tries each of the ways, which are separated by spaces, on blocks of random sizes.
static void expect_all_exact(struct bench *bench, const char *ways, unsigned least, bool writes)
{
    struct random random = {1};
    char *list = format_string("%s", ways), *rest = list;
    for (const char *way; (way = strsep(&rest, " "));) {
        expect_exact(bench, way, least + random_below(&random, 40), writes);
        expect_exact(bench, way, least + random_below(&random, 5000), writes);
    }
    free(list);
}

static void expect_exact_routines(const char *guest)
{
    struct bench bench;
    bench_open(&bench, guest, RESET_RESTORE);
    expect_all_exact(&bench,
                     "memcpy-from memcmp memchr memrchr rawmemchr strlen strnlen strchr strrchr "
                     "strcmp strncmp strcasecmp strncasecmp strspn strcspn strpbrk strstr "
                     "strcpy-from strdup printf write",
                     4, false);
    expect_all_exact(
        &bench, "memcpy mempcpy memmove memset wmemset stpcpy strncpy strncat sprintf read readv",
        4, true);
    target_close(&bench.target);
}

Test(checker, instructions_are_checked_to_the_byte)
{
    struct bench bench;
    bench_open(&bench, GUEST("heap_touches"), RESET_RESTORE);
    expect_all_exact(&bench,
                     "load1 load2 load4 load8 load10 load16 load32 rep-movs-from repe-cmps "
                     "repne-scas hints vmaskmov-load avx512-load",
                     64, false);
    expect_all_exact(&bench,
                     "store1 store4 store16 movsb rep-movs-to rep-stos rep-stos-down "
                     "vmaskmov-store maskmovdqu avx512-store avx512-whole avx512-compress",
                     64, true);

    expect_clean(check(&bench, "scan16 17 32"), "an aligned vector that starts within the block");
    fault_of(check(&bench, "scan16 16 32"), "one that starts beyond it");
    fault_of(check(&bench, "load16 31 32"), "a move that only happens to be aligned");
    fault_of(check(&bench, "store16 17 32"), "a store");
    fault_of(check(&bench, "load8 15 16"), "an aligned word");
    target_close(&bench.target);
}

Test(checker, string_routines_are_checked_to_the_byte_and_not_blamed)
{
    expect_exact_routines(GUEST("heap_touches"));
}

Test(checker, likewise_their_avx2_variants)
{
    setenv("GLIBC_TUNABLES", "glibc.cpu.hwcaps=-AVX512F,-AVX512VL,-AVX512BW", true);
    expect_exact_routines(GUEST("heap_touches"));
}

Test(checker, likewise_their_oldest_variants_in_a_static_program)
{
    setenv("GLIBC_TUNABLES", "glibc.cpu.hwcaps=-AVX512F,-AVX512VL,-AVX2,-AVX,-SSE4_2,-SSSE3", true);
    expect_exact_routines(GUEST("heap_static"));
}

// Which scanning routine is which is not known there, so only what they all read is checked.
static void expect_stripped_routines(const char *tunables)
{
    setenv("GLIBC_TUNABLES", tunables, true);
    struct bench bench;
    bench_open(&bench, GUEST("heap_touches_glibc"), RESET_RESTORE);
    expect_all_exact(&bench, "load1 load8 memcpy-from strlen strdup write", 8, false);
    expect_all_exact(&bench, "store1 memcpy mempcpy memmove read", 8, true);
    char *list = format_string("memcmp memchr memrchr rawmemchr strnlen strchr strrchr strcmp "
                               "strncmp strcasecmp strncasecmp strspn strcspn strpbrk strstr "
                               "strcpy-from printf memset wmemset stpcpy strncpy strncat sprintf");
    char *rest = list, text[64];
    for (const char *way; (way = strsep(&rest, " "));) {
        for (unsigned size = 4; size < 400; size += 28) {
            snprintf(text, sizeof text, "%s %u %u", way, size, size);
            expect_clean(check(&bench, text), text);
        }
    }
    free(list);
    target_close(&bench.target);
}

Test(checker, routines_without_symbols_are_not_blamed)
{
    expect_stripped_routines("");
    expect_stripped_routines("glibc.cpu.hwcaps=-AVX512F,-AVX512VL,-AVX512BW");
    // Without the last, it depends on the CPU whether strcpy goes by vectors or by words.
    expect_stripped_routines(
        "glibc.cpu.hwcaps=-AVX512F,-AVX512VL,-AVX2,-AVX,-SSE4_2,-SSSE3,-Fast_Unaligned_Load");
}

static const struct misuse {
    const char *story;
    enum heap_fault_kind kind;
    uint64_t block_size;
    int64_t offset;
} misuses[] = {
    {"underflow", HEAP_OVERFLOW, SIZE, -1},
    {"overflow early", HEAP_OVERFLOW, SIZE, SIZE},
    {"overflow empty", HEAP_OVERFLOW, 0, 0},
    {"overflow large", HEAP_OVERFLOW, (9 << 20) + 1, (9 << 20) + 1},
    {"overflow aligned", HEAP_OVERFLOW, SIZE, SIZE},
    {"overflow far", HEAP_OVERFLOW, SIZE, 1000},
    {"overflow after churn", HEAP_OVERFLOW, SIZE, SIZE},
    {"overflow in thread", HEAP_OVERFLOW, SIZE, SIZE},
    {"overflow in child", HEAP_OVERFLOW, SIZE, SIZE},
    {"use after free", HEAP_USE_AFTER_FREE, SIZE, SIZE - 1},
    {"use after free large", HEAP_USE_AFTER_FREE, 9 << 20, (9 << 20) - 1},
    {"use after realloc", HEAP_USE_AFTER_FREE, SIZE, 0},
    {"use after free early", HEAP_USE_AFTER_FREE, SIZE, 0},
    {"double free", HEAP_DOUBLE_FREE, SIZE, 0},
    {"realloc after free", HEAP_DOUBLE_FREE, SIZE, 0},
    {"free inside", HEAP_INVALID_FREE, SIZE, 16},
};

static void expect_lifetimes(const char *guest, enum reset_mode reset)
{
    struct bench bench;
    bench_open(&bench, guest, reset);
    for (const struct misuse *misuse = misuses; misuse < misuses + COUNT_OF(misuses); misuse++) {
        expect_clean(check(&bench, "free early"), "a block from before the snapshot");
        struct heap_fault fault = fault_of(check(&bench, misuse->story), misuse->story);
        cr_expect(fault.kind == misuse->kind && fault.block_size == misuse->block_size &&
                      (int64_t)(fault.address - fault.block) == misuse->offset,
                  "%s: %s", misuse->story, heap_fault_summary(&fault));
        bool was_freed = fault.kind == HEAP_USE_AFTER_FREE || fault.kind == HEAP_DOUBLE_FREE;
        cr_expect(fault.where.count > 1 && fault.allocated.count > 1 &&
                      (fault.freed.count > 1) == was_freed,
                  "%s lacks a backtrace", misuse->story);
    }
    expect_clean(check(&bench, "churn"), "churn");
    target_close(&bench.target);
}

Test(checker, freeing_what_is_in_no_block_is_a_misuse)
{
    struct bench bench;
    bench_open(&bench, GUEST("heap_lifetimes"), RESET_RESTORE);
    struct heap_fault fault = fault_of(check(&bench, "free stack"), "free stack");
    cr_expect(fault.kind == HEAP_INVALID_FREE && !fault.block && !fault.allocated.count);
    target_close(&bench.target);
}

Test(checker, glibcs_allocator_is_recognised_without_symbols)
{
    expect_lifetimes(GUEST("heap_lifetimes_glibc"), RESET_RESTORE);
}

Test(checker, and_so_is_musls)
{
    if (access(GUEST("heap_lifetimes_musl"), X_OK) != 0)
        cr_skip("musl-gcc is missing");
    expect_lifetimes(GUEST("heap_lifetimes_musl"), RESET_RESTORE);
    struct bench bench;
    bench_open(&bench, GUEST("heap_never_frees"), RESET_RESTORE);
    cr_expect_eq(fault_of(check(&bench, "ao"), "musl's simplest").kind, HEAP_OVERFLOW);
    target_close(&bench.target);
}

Test(checker, misuses_are_named_when_restoring)
{
    expect_lifetimes(GUEST("heap_lifetimes"), RESET_RESTORE);
}

Test(checker, misuses_are_named_when_forking)
{
    expect_lifetimes(GUEST("heap_lifetimes"), RESET_FORK);
}

Test(checker, the_allocator_keeps_its_promises)
{
    const char *const stories[] = {"promises", "churn",   "promises",
                                   "churn",    "signals", "churn in threads"};
    struct bench bench;
    bench_open(&bench, GUEST("heap_lifetimes"), RESET_RESTORE);
    for (size_t i = 0; i < COUNT_OF(stories); i++)
        expect_clean(check(&bench, stories[i]), stories[i]);
    target_close(&bench.target);
    bench_open(&bench, GUEST("heap_lifetimes_glibc"), RESET_RESTORE);
    expect_clean(check(&bench, "promises"), "promises without symbols");
    target_close(&bench.target);
}

Test(checker, a_fault_before_the_input_is_reported_though_another_thread_could_run)
{
    setenv("OVERFLOW_AT_START", "1", true);
    struct bench bench;
    bench_open(&bench, GUEST("heap_lifetimes"), RESET_RESTORE);
    for (int again = 0; again < 2; again++)
        cr_expect_eq(fault_of(check(&bench, "promises"), "at the start").kind, HEAP_OVERFLOW);
    target_close(&bench.target);
}

Test(checker, a_backtrace_holds_no_call_that_longjmp_has_left)
{
    struct bench bench;
    bench_open(&bench, GUEST("heap_lifetimes"), RESET_RESTORE);
    struct backtrace plain = fault_of(check(&bench, "leaps 0"), "no leaps").where;
    struct backtrace after = fault_of(check(&bench, "leaps 9"), "leaps").where;
    cr_assert_eq(after.count, plain.count);
    cr_expect_arr_eq(after.frames, plain.frames, plain.count * sizeof *plain.frames);

    // The same instruction, by way of another caller.
    struct backtrace other = fault_of(check(&bench, "underflow"), "underflow").where;
    cr_expect_str_eq(strrchr(other.frames[0].path, '/'), "/heap_lifetimes");
    cr_expect_eq(other.frames[0].address, plain.frames[0].address);
    cr_expect_neq(other.frames[1].address, plain.frames[1].address);
    target_close(&bench.target);
}
