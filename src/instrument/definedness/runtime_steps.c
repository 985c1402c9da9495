#include "instrument/definedness/runtime_arithmetic.h"
#include "instrument/definedness/runtime_tracker.h"

// A step that is being applied.
struct work {
    struct guest_stop now;
    const struct shadow_step *step;
    uint64_t address; // of its operand in memory
};

static unsigned words_in(unsigned size)
{
    return (size + WORD_BYTES - 1) / WORD_BYTES;
}

static unsigned shift_of(unsigned site)
{
    return site_whole(site) == site ? 0 : 8;
}

// A string routine has been checked at its entry, and reads more than it uses.
static bool loads_count(const struct thread *thread)
{
    uint8_t callee = innermost_call(thread)->callee;
    return !(callee & CALLEE_VOUCHED) || (callee & CALLEE_COPIES);
}

// glibc's strspn looks four bytes up in a table at the top of its stack before it tests any. So
// such a lookup is no use of its index, but gives an undefined byte.
static bool is_table_lookup(const struct thread *thread, const struct shadow_step *step)
{
    struct operand source = step->a.site == SITE_MEMORY ? step->a : step->b;
    return step->base != SITE_NONE && thread->regs.by_number[step->base] == thread->regs.rsp &&
           step->index != SITE_NONE && step->scale == 1 && source.site == SITE_MEMORY &&
           source.size == 1 && step->to.site != SITE_MEMORY;
}

// Beyond the operand's size, the bits are defined. False if all are.
static bool load(const struct work *work, struct operand operand, struct undefined *bits)
{
    struct thread *thread = work->now.thread;
    const struct undefined_registers *registers = registers_of(thread);
    unsigned site = site_whole(operand.site), size = operand.size;
    for (unsigned i = 0; i < VECTOR_WORDS; i++)
        bits->words[i] = 0;
    if (site == SITE_MEMORY && is_table_lookup(thread, work->step) &&
        has_undefined(thread, work->step->index)) {
        bits->origin = registers->origins[work->step->index];
        return (bits->words[0] = UINT8_MAX);
    }
    if (size && site == SITE_MEMORY)
        return loads_count(thread) && marks_load(work->now, work->address, size, bits);
    if (!size || !has_undefined(thread, site))
        return false;
    bits->origin = registers->origins[site];
    if (site < SITE_VECTOR)
        return (bits->words[0] =
                    registers->scalars[site] >> shift_of(operand.site) & bits_of(size));
    uint64_t any = 0;
    for (unsigned i = 0; i < words_in(size); i++)
        any |= bits->words[i] = registers->vectors[site - SITE_VECTOR][i] & bits_of(size);
    return any;
}

static void note_register(struct thread *thread, unsigned site, bool is_undefined,
                          struct undefined_origin origin)
{
    define_registers(thread, SITE_BIT(site));
    if (!is_undefined)
        return;
    thread->client_registers.in_use |= SITE_BIT(site);
    registers_of(thread)->origins[site] = origin;
}

// A write of one or two bytes leaves the rest of a general register alone.
static void store_scalar(struct thread *thread, struct operand to, uint64_t bits,
                         struct undefined_origin origin)
{
    struct undefined_registers *registers = registers_of(thread);
    unsigned site = site_whole(to.site), shift = shift_of(to.site);
    if (site > SITE_FLAGS || site == SITE_RSP)
        return;
    uint64_t written = bits_of(to.size) << shift;
    uint64_t kept = to.size < 4 && has_undefined(thread, site) ? registers->scalars[site] : 0;
    bits = bits << shift & written;
    registers->scalars[site] = (kept & ~written) | bits;
    note_register(thread, site, registers->scalars[site], bits ? origin : registers->origins[site]);
}

static void store(const struct work *work, const struct undefined *bits, bool is_undefined)
{
    struct thread *thread = work->now.thread;
    struct operand to = work->step->to;
    if (to.site == SITE_MEMORY && is_undefined) {
        marks_store(work->now, work->address, to.size, bits);
    } else if (to.site == SITE_MEMORY) {
        marks_define(work->address, to.size);
    } else if (to.site < SITE_VECTOR) {
        store_scalar(thread, to, bits->words[0], bits->origin);
    } else {
        for (unsigned i = 0; i < VECTOR_WORDS; i++)
            registers_of(thread)->vectors[to.site - SITE_VECTOR][i] = bits->words[i];
        note_register(thread, to.site, is_undefined, bits->origin);
    }
}

// If memory cannot be read, the instruction is about to fault.
static uint64_t value_of(const struct work *work, struct operand operand)
{
    uint64_t value = 0;
    unsigned site = site_whole(operand.site);
    if (site == SITE_CONSTANT)
        value = work->step->constant;
    else if (site == SITE_MEMORY)
        copy_in(&value, work->address, operand.size);
    else if (site < SITE_FLAGS)
        value = work->now.thread->regs.by_number[site] >> shift_of(operand.site);
    return value & bits_of(operand.size);
}

static struct input_bits condition_of(struct thread *thread, unsigned code)
{
    if (code == NO_CONDITION)
        return (struct input_bits){0};
    uint64_t undefined =
        has_undefined(thread, SITE_FLAGS) ? registers_of(thread)->scalars[SITE_FLAGS] : 0;
    return (struct input_bits){((conditions_of_flags(thread->regs.flags) >> code / 2) ^ code) & 1,
                               undefined >> code / 2 & 1};
}

static void apply_arithmetic(const struct work *work)
{
    const struct shadow_step *step = work->step;
    struct thread *thread = work->now.thread;
    struct undefined a, b;
    bool in_a = load(work, step->a, &a), in_b = load(work, step->b, &b);
    struct arithmetic_inputs inputs = {.a.undefined = a.words[0],
                                       .b.undefined = b.words[0],
                                       .condition = condition_of(thread, step->condition),
                                       .are_one = step->a.site == step->b.site};
    // What comes from one load may cancel out, as where old ^ ((old ^ new) & mask) sets a bit
    // field.
    if (in_a && in_b && a.origin.load == b.origin.load &&
        (step->rule == RULE_XOR || step->rule == RULE_SUB)) {
        inputs.a.undefined &= ~b.words[0];
        inputs.b.undefined &= ~a.words[0];
    }
    struct arithmetic_results results = {0};
    if (inputs.a.undefined | inputs.b.undefined | inputs.condition.undefined) {
        inputs.a.value = value_of(work, step->a);
        inputs.b.value = value_of(work, step->b);
        results = arithmetic_undefined(step, &inputs);
    }
    a.origin = in_a ? a.origin : in_b ? b.origin : registers_of(thread)->origins[SITE_FLAGS];
    a.origin.load += step->rule >= RULE_SHIFT_LEFT ? step->rule : 0; // its bits have moved
    a.words[0] = results.low;
    store(work, &a, results.low);
    if (step->rule >= RULE_MULTIPLY_WIDE)
        store_scalar(thread, (struct operand){SITE_RDX, step->to.size}, results.high, a.origin);
    if (step->sets_flags)
        store_scalar(thread, (struct operand){SITE_FLAGS, 1}, results.conditions, a.origin);
}

static bool is_wholly_undefined(const uint8_t *bytes, uint64_t count)
{
    return (*(const uint64_t *)bytes & bits_of((unsigned)count)) == bits_of((unsigned)count);
}

static void apply_to_vectors(const struct work *work)
{
    const struct shadow_step *step = work->step;
    struct undefined a, b, result;
    bool in_a = load(work, step->a, &a), in_b = load(work, step->b, &b), any = false;
    load(work, (struct operand){0}, &result);
    result.origin = in_b ? b.origin : a.origin;
    // As with xor and sub of a register with itself.
    if (step->rule == RULE_LANES && step->a.site == step->b.site)
        in_a = in_b = false;
    for (unsigned i = 0; (in_a || in_b) && i < step->to.size; i++) {
        if (step->rule == RULE_SHUFFLE) {
            unsigned from = step->from[i];
            const struct undefined *source = from < SHUFFLE_BYTES ? &a : &b;
            result.bytes[i] = from == SHUFFLE_ZERO ? 0 : source->bytes[from % SHUFFLE_BYTES];
        } else if (step->rule == RULE_SCALAR ||
                   is_wholly_undefined(a.bytes + (i & -step->lane), step->lane) ||
                   is_wholly_undefined(b.bytes + (i & -step->lane), step->lane)) {
            result.bytes[i] = UINT8_MAX;
        }
        any |= result.bytes[i];
    }
    store(work, &result, any);
}

static void apply_branch(const struct work *work)
{
    const struct shadow_step *step = work->step;
    struct thread *thread = work->now.thread;
    struct undefined_registers *registers = registers_of(thread);
    struct doubt *doubt = &registers->doubt;
    struct input_bits condition = condition_of(thread, step->condition);
    uint32_t second = step->branch.second_test;
    uint32_t goes_to = condition.value ? step->branch.taken : step->branch.passed;
    uint32_t joint = second == step->branch.taken ? step->branch.passed : step->branch.taken;

    if (!has_undefined(thread, SITE_DOUBT)) {
        if (!condition.undefined)
            return;
        if (!second || use_is_listed(work->now, registers->origins[SITE_FLAGS]))
            return use_report(work->now, USE_IN_BRANCH, registers->origins[SITE_FLAGS]);
        note_register(thread, SITE_DOUBT, true, registers->origins[SITE_FLAGS]);
        doubt->branch = step->place;
        doubt->joint = joint;
        doubt->is_diverted = false;
    } else if (!condition.undefined && goes_to == doubt->joint) {
        return define_registers(thread, SITE_BIT(SITE_DOUBT));
    } else if (!second || joint != doubt->joint) {
        return use_report_doubt(thread);
    }
    if (goes_to == second)
        return;
    if (!doubt->is_diverted)
        doubt->registers = thread->regs;
    doubt->is_diverted = true;
    thread_jump(thread, second);
}

static void apply_repeat(const struct work *work)
{
    const struct shadow_step *step = work->step;
    struct thread *thread = work->now.thread;
    const struct registers *regs = &thread->regs;
    uint64_t size = smaller(value_of(work, step->b), ARENA_BYTES) * step->scale;
    if (step->b.site == SITE_RCX)
        use_check_register(work->now, SITE_RCX, step->b.size, USE_IN_BRANCH);
    if (size)
        use_check_register(work->now, SITE_RDI, WORD_BYTES, USE_IN_ADDRESS);
    if (size && step->rule == RULE_REP_MOVS)
        use_check_register(work->now, SITE_RSI, WORD_BYTES, USE_IN_ADDRESS);

    if (regs->flags & DIRECTION_FLAG)
        marks_define(regs->rdi + step->scale - size, size);
    else if (step->rule == RULE_REP_MOVS)
        marks_copy(work->now, regs->rdi, regs->rsi, size, false);
    else
        marks_define(regs->rdi, size);
}

static uint64_t address_of(struct guest_stop now, const struct shadow_step *step)
{
    const uint64_t *values = now.thread->regs.by_number;
    uint64_t address = (uint64_t)step->displacement;
    if (step->base != SITE_NONE) {
        use_check_register(now, step->base, WORD_BYTES, USE_IN_ADDRESS);
        address += values[step->base];
    }
    if (step->index != SITE_NONE) {
        use_check_register(now, step->index, is_table_lookup(now.thread, step) ? 0 : WORD_BYTES,
                           USE_IN_ADDRESS);
        address += values[step->index] * step->scale;
    }
    return address;
}

// Defines whatever has brought the step here, so that the rest of the run is fast.
static void dismiss(const struct work *work)
{
    const struct shadow_step *step = work->step;
    define_registers(work->now.thread, UINT64_MAX);
    const struct operand operands[] = {step->to, step->a, step->b};
    for (size_t i = 0; i < COUNT_OF(operands); i++)
        if (operands[i].site == SITE_MEMORY)
            marks_define(work->address, operands[i].size);
}

void step_apply(struct thread *thread, const struct shadow_step *step)
{
    struct guest_stop now = {thread, step->place};
    const struct work work = {now, step, address_of(now, step)};
    struct undefined bits;
    if (thread->resume != step->resume) // by use_report_doubt
        return;
    if (TRACKER->is_finished)
        return dismiss(&work);
    switch (step->rule) {
    case RULE_DEFINE:
        define_registers(thread, step->written | (step->sets_flags ? SITE_BIT(SITE_FLAGS) : 0));
        return marks_define(work.address, step->to.site == SITE_MEMORY ? step->to.size : 0);
    case RULE_MOVE:
        return store(&work, &bits, load(&work, step->b, &bits));
    case RULE_SHUFFLE:
    case RULE_LANES:
    case RULE_SCALAR:
        return apply_to_vectors(&work);
    case RULE_BRANCH:
        return apply_branch(&work);
    case RULE_TARGET:
        if (load(&work, step->b, &bits))
            use_report(now, USE_IN_ADDRESS, bits.origin);
        return;
    case RULE_SYSCALL:
        return syscall_check_inputs(now);
    case RULE_REP_MOVS:
    case RULE_REP_STOS:
        return apply_repeat(&work);
    case RULE_GROW_STACK:
        return marks_grow_stack(thread->regs.rsp, value_of(&work, step->b));
    case RULE_GIVE_UP:
        TRACKER->is_finished = true;
        return;
    default:
        return apply_arithmetic(&work);
    }
}
