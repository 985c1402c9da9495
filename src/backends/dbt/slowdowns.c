#include "backends/dbt/slowdowns.h"

#include <elf.h>
#include <inttypes.h>
#include <seccomp.h>
#include <stdlib.h>
#include <sys/param.h>

#include "base/clock.h"
#include "base/draft.h"
#include "base/memory.h"
#include "model/unwind.h"

enum {
    // The first runs are slowed by translation and by page faults, so the least time of several
    // counts.
    TIMED_RUNS = 64,
    FEW_RUNS = 3,
    PATIENCE_MICROS = 2 * 1000 * 1000, // for a target that takes long over so many
    LEAST_EARLY_NANOSECONDS = 20 * 1000,
    LEAST_FORK_PERCENT = 2, // of the time
};

struct function_search {
    uint64_t address;
    const char *name;
};

static void consider(void *context, struct function_symbol function)
{
    struct function_search *search = context;
    if (search->address - function.address < function.size)
        search->name = function.name;
}

static void print_place(FILE *out, const struct loaded_module *loaded, uint64_t address)
{
    struct function_search search = {address - loaded->bias - 1, ""};
    image_functions(&loaded->module->image, SHT_DYNSYM, consider, &search);
    image_functions(&loaded->module->image, SHT_SYMTAB, consider, &search);
    fprintf(out, *search.name ? "%s+0x%" PRIx64 " (%.80s)" : "%s+0x%" PRIx64, loaded->module->name,
            address - loaded->bias, search.name);
}

// The innermost traced code. If that made the call itself, as in a static program, its caller too.
static void print_caller(FILE *out, const struct slowdown *slowdown, const struct space *space)
{
    struct stack_copy stack = {slowdown->rsp, slowdown->stack, COUNT_OF(slowdown->stack)};
    struct frame_registers at = {slowdown->rip, slowdown->rsp, slowdown->rbp};
    const struct loaded_module *maker = space_find(space, at.rip), *caller = maker;
    do
        caller = caller && unwind_step(&caller->module->image, caller->bias, stack, &at)
                     ? space_find(space, at.rip)
                     : NULL;
    while (caller && !caller->module->traced);
    bool shows_maker = maker && (maker->module->traced || !caller);
    if (shows_maker) {
        fputs(" at ", out);
        print_place(out, maker, slowdown->rip);
    }
    if (caller) {
        fputs(shows_maker ? ", called from " : " at ", out);
        print_place(out, caller, at.rip);
    }
}

// The caller frees it.
static char *describe_call(const struct slowdown *slowdown, const struct space *space)
{
    struct draft text;
    FILE *out = draft_open(&text);
    char *name = seccomp_syscall_resolve_num_arch(SCMP_ARCH_X86_64, (int)slowdown->call);
    if (name)
        fputs(name, out);
    else
        fprintf(out, "system call %" PRIu32, slowdown->call);
    if (*slowdown->path)
        fprintf(out, "(\"%.*s\")", (int)sizeof slowdown->path, slowdown->path);
    print_caller(out, slowdown, space);
    free(name);
    return draft_finish(&text);
}

static double milliseconds(uint64_t nanoseconds)
{
    return (double)nanoseconds / 1e6;
}

static void tell_of_fork(const struct slowdowns *slowdowns, const struct engine *engine,
                         const struct fork_cause *cause)
{
    const struct results *results = &engine->channel.shared->results;
    struct slowdown fork = results->fork, snapshot = results->early_snapshot;
    char *call = describe_call(fork.kind == SLOWDOWN_CONSTRUCTOR ? &snapshot : &fork,
                               &engine->libraries.space);
    char *why =
        fork.kind == SLOWDOWN_CALL ? format_string("restoring cannot undo %s", call)
        : fork.kind == SLOWDOWN_CONSTRUCTOR
            ? format_string("the snapshot is before the entry point, at %s", call)
            : format_string(fork.kind == SLOWDOWN_MEMORY
                                ? "a run changes more than 16 MiB of memory"
                                : "the target has shared memory, or over 64 GiB that it can write");
    log_note(engine->log,
             "%" PRIu64 " of the first %" PRIu64
             " runs have cost a fork, of %.2f ms or more each: %s",
             cause->count, MAX(slowdowns->runs, cause->count), milliseconds(cause->least_ns), why);
    free(why);
    free(call);
}

static uint64_t micros_so_far(struct slowdowns *slowdowns)
{
    uint64_t now = clock_micros();
    slowdowns->began_us = slowdowns->began_us ? slowdowns->began_us : now;
    return now - slowdowns->began_us;
}

void slowdowns_note_fork(struct slowdowns *slowdowns, const struct engine *engine)
{
    const struct slowdown *fork = &engine->channel.shared->results.fork;
    uint64_t key = (uint64_t)fork->kind << 32 | (fork->kind == SLOWDOWN_CALL ? fork->call : 0),
             cost = fork->nanoseconds;
    struct fork_cause *cause = slowdowns->causes;
    while (cause < slowdowns->causes + slowdowns->cause_count && cause->key != key)
        cause++;
    if (cause == slowdowns->causes + COUNT_OF(slowdowns->causes) || !cost)
        return;
    if (!cause->count++)
        slowdowns->causes[slowdowns->cause_count++] = (struct fork_cause){key, 1, .least_ns = cost};
    cause->least_ns = MIN(cause->least_ns, cost);
    bool matters = cause->count * cause->least_ns / 1000 * 100 >=
                   micros_so_far(slowdowns) * LEAST_FORK_PERCENT;
    if (cause->is_told || cause->count < FEW_RUNS ||
        !(matters || cause->count >= slowdowns->runs / 2))
        return;
    tell_of_fork(slowdowns, engine, cause);
    cause->is_told = true;
}

void slowdowns_note_batch(struct slowdowns *slowdowns, const struct engine *engine, size_t runs)
{
    slowdowns->runs += runs;
    if (slowdowns->has_judged_snapshot ||
        slowdowns->runs < (micros_so_far(slowdowns) < PATIENCE_MICROS ? TIMED_RUNS : FEW_RUNS))
        return;
    slowdowns->has_judged_snapshot = true;
    struct slowdown snapshot = engine->channel.shared->results.early_snapshot;
    if (snapshot.nanoseconds < LEAST_EARLY_NANOSECONDS)
        return;
    char *call = describe_call(&snapshot, &engine->libraries.space);
    log_note(engine->log,
             "each run repeats %.2f ms of the start-up before it reads its input: the snapshot has "
             "to come before %s",
             milliseconds(snapshot.nanoseconds), call);
    free(call);
}
