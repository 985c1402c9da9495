// The target can write anything into its testimony.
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

static void forge(struct testimony *testimony, struct random *random)
{
    testimony->maps_size =
        (uint32_t)sprintf(testimony->maps, "00402000-00406000 r-xp 00002000 08:01 7   " PROGRAM "\n"
                                           "00600000-00601000 rw-p 00000000 00:00 0   [heap]\n");
    for (uint32_t damage = random_below(random, 3); damage; damage--)
        testimony->maps[random_below(random, testimony->maps_size)] =
            "\0\n -x/f"[random_below(random, 7)];
    for (size_t i = 0; i < NGREG; i++)
        testimony->registers[i] = (greg_t)draw_word(random);
    for (size_t i = 0; i < STACK_WORDS; i++)
        memcpy(testimony->stack + 8 * i, &(uint64_t){draw_word(random)}, 8);
    memcpy(testimony->code_bytes, &(uint64_t){random_next(random)}, 8);
    testimony->code_size = random_below(random, 17);
    testimony->stack_address = STACK;
    testimony->stack_size = random_below(random, 8 * STACK_WORDS);
    testimony->address = draw_word(random);
    testimony->signal = (int32_t)(SIGILL + random_below(random, 8));
    testimony->code = (int32_t[]){SI_TKILL, SEGV_MAPERR, SI_KERNEL}[random_below(random, 3)];
}

Test(scene, any_testimony_gives_a_diagnosis_with_a_cause)
{
    struct random random = {6};
    struct symbols *symbols = symbols_open(PROGRAM);
    struct inquest inquest = {.testimony = allocate(1, sizeof(struct testimony))};
    size_t unwound = 0;
    for (int round = 0; round < 1000; round++) {
        struct scene scene;
        struct diagnosis diagnosis;
        forge(inquest.testimony, &random);
        scene_open(&scene, inquest.testimony, symbols);
        classify_signal(&diagnosis, &inquest, &scene);
        marks_find(&diagnosis, symbols, &scene, NULL);
        cr_assert(diagnosis.cause.count > 0 && diagnosis.where.culprit < diagnosis.where.count);
        unwound += diagnosis.where.count > 1;
        scene_close(&scene);
    }
    cr_expect_gt(unwound, 0);
    free(inquest.testimony);
    symbols_close(symbols);
}
