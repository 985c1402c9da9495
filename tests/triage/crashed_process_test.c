// The target can write anything into its crash dump.
#include "triage/crashed_process.h"

#include <criterion/criterion.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/random.h"
#include "triage/classify.h"
#include "triage/marks.h"

#define PROGRAM "/usr/bin/true"

enum {
    CODE = 0x402000,
    STACK = 0x700000,
    STACK_WORDS = 256,
};

static uint64_t draw_word(struct random *random)
{
    static const uint64_t bases[] = {0, CODE, STACK, UINT64_MAX - 0x400};
    return bases[random_below(random, COUNT_OF(bases))] + random_below(random, 0x800);
}

static void forge(struct crash_dump *dump, struct random *random)
{
    dump->maps_size =
        (uint32_t)sprintf(dump->maps, "00402000-00406000 r-xp 00002000 08:01 7   " PROGRAM "\n"
                                      "00600000-00601000 rw-p 00000000 00:00 0   [heap]\n");
    for (uint32_t damage = random_below(random, 3); damage; damage--)
        dump->maps[random_below(random, dump->maps_size)] = "\0\n -x/f"[random_below(random, 7)];
    for (size_t i = 0; i < NGREG; i++)
        dump->registers[i] = (greg_t)draw_word(random);
    for (size_t i = 0; i < STACK_WORDS; i++)
        memcpy(dump->stack + 8 * i, &(uint64_t){draw_word(random)}, 8);
    memcpy(dump->code_bytes, &(uint64_t){random_next(random)}, 8);
    dump->code_size = random_below(random, 17);
    dump->stack_address = STACK;
    dump->stack_size = random_below(random, 8 * STACK_WORDS);
    dump->address = draw_word(random);
    dump->signal = (int32_t)(SIGILL + random_below(random, 8));
    dump->code = (int32_t[]){SI_TKILL, SEGV_MAPERR, SI_KERNEL}[random_below(random, 3)];
}

Test(crashed, any_crash_dump_gives_a_diagnosis_with_a_cause)
{
    struct random random = {6};
    struct symbols *symbols = symbols_open(PROGRAM);
    struct inspection inspection = {.dump = allocate(1, sizeof(struct crash_dump))};
    size_t unwound = 0;
    for (int round = 0; round < 1000; round++) {
        struct crashed_process crashed;
        struct diagnosis diagnosis;
        forge(inspection.dump, &random);
        crashed_process_open(&crashed, inspection.dump, symbols);
        classify_signal(&diagnosis, &inspection, &crashed);
        marks_find(&diagnosis, symbols, &crashed, NULL);
        cr_assert(diagnosis.cause.count > 0 && diagnosis.where.culprit < diagnosis.where.count);
        unwound += diagnosis.where.count > 1;
        crashed_process_close(&crashed);
    }
    cr_expect_gt(unwound, 0);
    free(inspection.dump);
    symbols_close(symbols);
}
