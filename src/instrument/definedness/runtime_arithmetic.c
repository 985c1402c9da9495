#include "instrument/definedness/runtime_arithmetic.h"

#define BIT(condition) (1U << (condition))

// Each is 0 or 1.
struct flags {
    unsigned carry, zero, sign, overflow, parity;
};

static unsigned conditions_of(struct flags flags)
{
    unsigned less = flags.sign != flags.overflow;
    return flags.overflow * BIT(IF_OVERFLOW) | flags.carry * BIT(IF_BELOW) |
           flags.zero * BIT(IF_EQUAL) | (flags.carry | flags.zero) * BIT(IF_NOT_ABOVE) |
           flags.sign * BIT(IF_SIGN) | flags.parity * BIT(IF_PARITY) | less * BIT(IF_LESS) |
           (less | flags.zero) * BIT(IF_NOT_GREATER);
}

unsigned conditions_of_flags(uint64_t flags)
{
    return conditions_of(
        (struct flags){flags & 1, flags >> 6 & 1, flags >> 7 & 1, flags >> 11 & 1, flags >> 2 & 1});
}

static int64_t sign_extended(uint64_t value, unsigned width)
{
    return (int64_t)(value << (64 - width)) >> (64 - width);
}

// One choice of values for a step's inputs, which have `width` bits.
struct trial {
    uint64_t a, b;
    bool holds;
    unsigned width;
};

// For the rules whose result is all that they give.
static uint64_t result_of(const struct shadow_step *step, struct trial trial)
{
    uint64_t a = trial.a, b = trial.b;
    unsigned width = trial.width, count = (unsigned)b % (width == 64 ? 64 : 32),
             turn = count % width;
    switch (step->rule) {
    case RULE_AND:
        return a & b;
    case RULE_AND_NOT:
        return ~a & b;
    case RULE_OR:
        return a | b;
    case RULE_XOR:
        return a ^ b;
    case RULE_NOT:
        return ~b;
    case RULE_LEA:
        return a + b * step->scale + (uint64_t)step->displacement;
    case RULE_SIGN_EXTEND:
        return (uint64_t)sign_extended(b, step->b.size * 8U);
    case RULE_SHIFT_LEFT:
        return a << count;
    case RULE_SHIFT_RIGHT:
        return a >> count;
    case RULE_SHIFT_SIGNED:
        return (uint64_t)(sign_extended(a, width) >> count);
    case RULE_ROTATE_LEFT:
        return a << turn | a >> (width - turn) % width;
    case RULE_ROTATE_RIGHT:
        return a >> turn | a << (width - turn) % width;
    case RULE_SWAP_BYTES:
        return __builtin_bswap64(b) >> (64 - width);
    case RULE_LOWEST_BIT:
        return b ? (uint64_t)__builtin_ctzl(b) : width;
    case RULE_HIGHEST_BIT:
        return b ? 63U - (uint64_t)__builtin_clzl(b) : 0;
    case RULE_SET_BIT:
        return a | 1UL << turn;
    case RULE_CLEAR_BIT:
        return a & ~(1UL << turn);
    case RULE_SET_IF:
        return trial.holds;
    case RULE_MOVE_IF:
        return trial.holds ? b : a;
    default:
        return a * b;
    }
}

static struct flags flags_of(uint64_t result, unsigned width)
{
    return (struct flags){.zero = !(result << (64 - width)), .sign = result >> (width - 1) & 1};
}

static struct arithmetic_results add(struct trial trial, bool subtracts)
{
    uint64_t a = trial.a, b = subtracts ? ~trial.b : trial.b;
    uint64_t sum = a + b + (trial.holds != subtracts);
    struct flags flags = flags_of(sum, trial.width);
    flags.carry = (((a & b) | ((a | b) & ~sum)) >> (trial.width - 1) & 1) != subtracts;
    flags.overflow = ((a ^ sum) & (b ^ sum)) >> (trial.width - 1) & 1;
    return (struct arithmetic_results){sum, .conditions = conditions_of(flags)};
}

// A flag that is not worked out here is the same in every trial, and so defined. Wide operations
// are taken as unsigned, and a dividend as fitting rax.
static struct arithmetic_results work_out(const struct shadow_step *step, struct trial trial)
{
    uint64_t a = trial.a, b = trial.b;
    enum step_rule rule = step->rule;
    if (rule == RULE_ADD || rule == RULE_SUB)
        return add(trial, rule == RULE_SUB);
    if (rule == RULE_MULTIPLY_WIDE)
        return (struct arithmetic_results){
            a * b, .high = (uint64_t)((unsigned __int128)a * b >> trial.width)};
    if (rule == RULE_DIVIDE)
        return (struct arithmetic_results){b ? a / b : 0, .high = b ? a % b : 0};

    uint64_t result = result_of(step, trial);
    struct flags flags = {0};
    if (rule <= RULE_SHIFT_SIGNED)
        flags = flags_of(result, trial.width);
    else if (rule >= RULE_TEST_BIT && rule <= RULE_CLEAR_BIT)
        flags.carry = a >> b % trial.width & 1;
    return (struct arithmetic_results){result, .conditions = conditions_of(flags)};
}

static uint64_t filled(struct input_bits input, uint64_t pattern)
{
    return (input.value & ~input.undefined) | (pattern & input.undefined);
}

struct arithmetic_results arithmetic_undefined(const struct shadow_step *step,
                                               const struct arithmetic_inputs *inputs)
{
    unsigned width = step->to.size * 8U;
    uint64_t a = inputs->a.value, b = inputs->b.value, all = UINT64_MAX >> (64 - width);
    uint64_t sign = 1UL << (width - 1), odd = 0x9e3779b97f4a7c15, even = 0xbf58476d1ce4e5b8;
    // The extremes, unsigned and signed; irregular bits, for carries; and what gives zero.
    const uint64_t patterns[][2] = {{0, 0},        {~0UL, ~0UL},  {0, ~0UL},   {~0UL, 0},
                                    {sign, ~sign}, {~sign, sign}, {odd, even}, {~odd, ~even},
                                    {b, a},        {-b, -a},      {1, 1}};
    struct arithmetic_results first = {0}, differ = {0};
    for (size_t i = 0; i < sizeof patterns / sizeof *patterns; i++) {
        struct trial trial = {filled(inputs->a, patterns[i][0]) & all,
                              filled(inputs->b, patterns[i][!inputs->are_one]) & all,
                              filled(inputs->condition, i) & 1, width};
        struct arithmetic_results results = work_out(step, trial);
        first = i ? first : results;
        differ.low |= (results.low ^ first.low) & all;
        differ.high |= (results.high ^ first.high) & all;
        differ.conditions |= results.conditions ^ first.conditions;
    }
    return differ;
}
