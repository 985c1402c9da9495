// The definedness client's half in the target.
#include <sys/mman.h>

#include "instrument/definedness/runtime_tracker.h"
#include "runtime/client.h"
#include "runtime/fuzzer.h"

enum {
    MAX_SIGNAL_FRAME = 16 << 10, // bytes, with the vector registers
};

static void start(struct thread *thread)
{
    (void)thread;
    must(sys(mmap, DEFINEDNESS_BASE, DEFINEDNESS_SPAN, PROT_READ | PROT_WRITE,
             MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED_NOREPLACE, -1),
         "reserve 4 GiB of addresses for the marks of uninitialised memory");
}

static void serve(struct thread *thread)
{
    const struct shadow_step *step = (const struct shadow_step *)thread->resume;
    thread->resume = step->resume;
    step_apply(thread, step);
}

// A test that faults cannot have been moved ahead of the one that guards it.
static void signalled(struct thread *thread, const siginfo_t *info, const greg_t *context)
{
    (void)info, (void)context;
    if (has_undefined(thread, SITE_DOUBT))
        use_report_fatal_doubt(thread);
}

// The frame ends with the vector registers. Whatever it holds comes back defined.
static void enter_handler(struct thread *thread, uint64_t stack, uint64_t place)
{
    (void)place;
    uint64_t rsp = (uint64_t)((const ucontext_t *)stack)->uc_mcontext.gregs[REG_RSP];
    uint64_t frame = stack - WORD_BYTES;
    marks_define(frame, smaller(rsp - STACK_RED_ZONE - frame, MAX_SIGNAL_FRAME));
    define_registers(thread, UINT64_MAX);
}

// What the heap checker does in the guest's place.

static void standing_in(struct thread *thread, uint64_t place, unsigned arguments)
{
    struct guest_stop now = {thread, heap_place(place)};
    use_check_register(now, SITE_RDI, arguments > 0 ? WORD_BYTES : 0, USE_IN_CALL);
    use_check_register(now, SITE_RSI, arguments > 1 ? WORD_BYTES : 0, USE_IN_CALL);
    define_registers(thread, SITE_BIT(SITE_RAX));
}

static void provided(uint64_t address, uint64_t size, bool is_written)
{
    if (is_written)
        marks_define(address, size);
    else if (!TRACKER->is_finished)
        marks_add_block(address, size);
}

static void moved(struct thread *thread, uint64_t to, uint64_t from, uint64_t size)
{
    if (in_arena(to) && !TRACKER->is_finished)
        marks_copy((struct guest_stop){.thread = thread}, to, from, size, true);
}

static void examined(struct thread *thread, uint64_t place, uint64_t address, uint64_t size)
{
    if (!TRACKER->is_finished)
        marks_check((struct guest_stop){thread, heap_place(place)}, address, size, USE_IN_CALL);
}

const struct runtime_client definedness_runtime = {
    .start = start,
    .serve = serve,
    .after_syscall = syscall_define_outputs,
    .signalled = signalled,
    .enter_handler = enter_handler,
    .standing_in = standing_in,
    .provided = provided,
    .moved = moved,
    .examined = examined,
};
