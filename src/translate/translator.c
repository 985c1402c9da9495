#include "translate/translator.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/memory.h"
#include "translate/indirect.h"
#include "translate/links.h"
#include "translate/returns.h"
#include "translate/trace.h"

enum {
    // More than one answer can use of anything, be it counted in bytes or in entries.
    HEADROOM = 128 << 10,
    // Ordinary programs have a few blocks outside modules too: the vDSO, closures, trampolines.
    FEW_BLOCKS = 100,
};

//      xor   eax, eax
//      ret
static void emit_does_nothing(struct translator *translator)
{
    struct instruction ret;
    instruction_decode(&ret, 0, (const uint8_t[]){0xc3}, 1);
    translator->does_nothing = translator->hot.at;
    EMIT(&translator->hot, 0x31, 0xc0);
    if (translator->tracer)
        translator->tracer->indirect(translator, &ret);
    returns_emit_return(translator);
}

static void emit_entrances(struct translator *translator)
{
    returns_open(translator);
    translator->shared->cache.dispatcher = translator->hot.at;
    if (translator->tracer)
        translator->tracer->arrival(translator, 0);
    indirect_emit_dispatch(translator);
    emit_does_nothing(translator);
}

static void forget_code(struct translator *translator)
{
    entries_close(&translator->entries);
    map_close(&translator->versions);
    map_close(&translator->pads);
    map_close(&translator->careful);
}

void translator_open(struct translator *translator, struct shared *shared,
                     const struct space *space, struct instrumenter *const *instrumenters,
                     size_t count)
{
    *translator = (struct translator){
        .shared = shared,
        .space = space,
        .instrumenter_count = count,
        .hot = {shared, HOST_ADDRESS(cache.hot)},
        .cold = {shared, HOST_ADDRESS(cache.cold)},
    };
    for (size_t i = 0; i < count; i++) {
        translator->instrumenters[i] = instrumenters[i];
        if (instrumenters[i]->find_slot)
            translator->counter = instrumenters[i];
        if (instrumenters[i]->indirect)
            translator->tracer = instrumenters[i];
    }
    shared->cache.point_count = 0;
    emit_entrances(translator);
}

void translator_close(struct translator *translator)
{
    free(translator->exits);
    forget_code(translator);
}

void translator_add_ticks(struct translator *translator)
{
    if (translator->shared->cache.has_ticks)
        return;
    translator->shared->cache.has_ticks = true;
    forget_code(translator);
    emit_entrances(translator);
}

uint32_t translator_slot(struct translator *translator, uint64_t from, uint64_t to)
{
    struct instrumenter *counter = translator->counter;
    uint32_t slot = counter ? counter->find_slot(counter, from, to) : NO_SLOT;
    if (slot != NO_SLOT && slot >= translator->slot_count)
        translator->slot_count = slot + 1;
    return slot;
}

bool translator_has_room(const struct translator *translator)
{
    return translator->hot.at - HOST_ADDRESS(cache.hot) < HOT_CODE_BYTES - HEADROOM &&
           translator->cold.at - HOST_ADDRESS(cache.cold) < COLD_CODE_BYTES - HEADROOM &&
           translator->tables_used < TABLE_ENTRIES - HEADROOM &&
           translator->shared->cache.point_count < MAX_POINTS - HEADROOM &&
           translator->slot_count < MAX_SLOTS - HEADROOM;
}

bool translator_is_mostly_outside_modules(const struct translator *translator)
{
    return translator->counter && translator->foreign_blocks > FEW_BLOCKS &&
           translator->foreign_blocks > translator->slot_count;
}

// Gives a host address that counts the branch and goes on at `target`. New code follows the count.
static uint32_t link_direct(struct translator *translator, size_t index, uint64_t target)
{
    struct exit exit = translator->exits[index]; // a copy: translating adds exits
    uint32_t host = links_shortcut(translator, target, exit.slot, exit.marked);
    if (!host) {
        if (exit.kind == EXIT_DIRECT && links_reopen(translator, index))
            exit.link = 0;
        host = translator->hot.at;
        links_emit_count(translator, exit.slot, target, &exit.marked);
        trace_emit(translator, target, exit.marked);
    }
    if (exit.link)
        link_redirect(translator->shared, exit.link, host);
    return host;
}

static uint32_t link_exit(struct translator *translator, size_t index, uint64_t target)
{
    struct exit exit = translator->exits[index];
    if (exit.kind == EXIT_RETURN && !returns_has_pad(translator, target))
        return returns_add_pad(translator, target);
    if (exit.kind != EXIT_INDIRECT)
        return link_direct(translator, index, target);
    uint32_t arm = indirect_add_arm(translator, &exit, target);
    translator->exits[index] = exit;
    return arm;
}

// The branch has retired, so its edge counts, though nothing is linked to where it went.
static void count_branch_to_data(struct translator *translator, const struct exit *exit,
                                 uint64_t target)
{
    uint32_t slot = exit->kind == EXIT_INDIRECT ? translator_slot(translator, exit->source, target)
                                                : exit->slot;
    if (slot != NO_SLOT)
        translator->counter->count(translator->counter, slot);
}

static bool refuse(const struct translator *translator, const struct exit *exit,
                   struct error *error)
{
    const struct loaded_module *loaded = space_find(translator->space, exit->source);
    const char *what = exit->kind == EXIT_UNDECODED
                           ? "an encoding that the CPU knows and the decoder does not"
                           : "a far branch, a 32-bit system call or a use of GS";
    return fail(error,
                "the instruction at %s+0x%" PRIx64 " is %s, which the translator cannot follow; "
                "such code needs --trace pt",
                loaded ? loaded->module->name : "memory",
                exit->source - (loaded ? loaded->bias : 0), what);
}

bool translator_answer(struct translator *translator, uint64_t exit, uint64_t target,
                       const struct code_sample *sample, uint64_t *answer, struct error *error)
{
    size_t index = exit - EXIT_FIRST_FREE, size;
    if (index >= translator->exit_count)
        return fail(error, OVERWRITTEN_MESSAGE);
    struct exit taken = translator->exits[index];
    if (taken.kind == EXIT_UNSUPPORTED || taken.kind == EXIT_UNDECODED)
        return refuse(translator, &taken, error);
    if (taken.kind == EXIT_DIRECT || taken.kind == EXIT_STALE)
        target = taken.target;

    bool needs_bytes = taken.kind == EXIT_STALE || (!links_find(translator, target) &&
                                                    !space_code(translator->space, target, &size));
    if (needs_bytes && !sample) {
        *answer = ANSWER_SEND_CODE;
    } else if (needs_bytes && !sample->size) {
        count_branch_to_data(translator, &taken, target);
        *answer = ANSWER_NOT_CODE;
    } else {
        if (needs_bytes && taken.kind != EXIT_STALE && !space_find(translator->space, target))
            translator->foreign_blocks++;
        if (needs_bytes)
            trace_generated_code(translator, target, *sample);
        *answer = link_exit(translator, index, target);
    }
    return true;
}
