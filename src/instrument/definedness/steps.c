#include "instrument/definedness/steps.h"

#include "base/memory.h"

enum {
    SECOND_TEST_INSTRUCTIONS = 8, // at most, up to its branch
    CARRY = IF_BELOW * 2,
};

#define ALL_VECTORS (UINT64_MAX << SITE_VECTOR)

static const struct operand NOTHING = {SITE_NONE, 0}, CONSTANT = {SITE_CONSTANT, WORD_BYTES};

static struct operand operand_at(unsigned site, unsigned size)
{
    return (struct operand){site & 63, size & 1023};
}

// SITE_NONE for a register that is not followed.
static uint8_t site_of(ZydisRegister name)
{
    ZydisRegisterClass class = ZydisRegisterGetClass(name);
    if (name >= ZYDIS_REGISTER_AH && name <= ZYDIS_REGISTER_BH)
        return (uint8_t)(SITE_HIGH_BYTE + name - ZYDIS_REGISTER_AH);
    if (class == ZYDIS_REGCLASS_XMM || class == ZYDIS_REGCLASS_YMM || class == ZYDIS_REGCLASS_ZMM)
        return (uint8_t)(SITE_VECTOR + ZydisRegisterGetId(name));
    unsigned number = register_number(name);
    return number == NO_REGISTER ? SITE_NONE : (uint8_t)number;
}

// Puts its address into the step. Thread-local and far data are always taken as defined.
static struct operand locate(struct shadow_step *step, const struct instruction *instruction,
                             const ZydisDecodedOperand *operand)
{
    const ZydisDecodedOperandMem *memory = &operand->mem;
    int64_t displacement = memory->disp.value;
    if (memory->base == ZYDIS_REGISTER_RIP)
        displacement += (int64_t)instruction->next;
    if (memory->type != ZYDIS_MEMOP_TYPE_MEM || memory->segment == ZYDIS_REGISTER_FS ||
        displacement != (int32_t)displacement)
        return CONSTANT;
    bool writes = operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE;
    // Zydis gives a push's operand as it is afterwards, and a pop's as it is before.
    if (memory->base == ZYDIS_REGISTER_RSP && writes) {
        if (operand->visibility == ZYDIS_OPERAND_VISIBILITY_HIDDEN)
            displacement -= operand->size / 8;
        else if (instruction->decoded.mnemonic == ZYDIS_MNEMONIC_POP)
            displacement += operand->size / 8;
    }
    step->base = site_of(memory->base);
    step->index = site_of(memory->index);
    step->scale = memory->scale;
    step->displacement = (int32_t)displacement;
    return operand_at(SITE_MEMORY, operand->size / 8U);
}

static struct operand operand_of(struct shadow_step *step, const struct instruction *instruction,
                                 const ZydisDecodedOperand *operand)
{
    if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY)
        return locate(step, instruction, operand);
    if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER)
        return operand_at(site_of(operand->reg.value), operand->size / 8U);
    step->constant = operand->imm.value.u;
    return CONSTANT;
}

static bool sets_flags(const ZydisDecodedInstruction *decoded)
{
    const ZydisAccessedFlags *flags = decoded->cpu_flags;
    return flags->modified | flags->set_0 | flags->set_1 | flags->undefined;
}

static struct shadow_step defining_step(const struct instruction *instruction,
                                        const ZydisDecodedOperand *operands)
{
    const ZydisDecodedInstruction *decoded = &instruction->decoded;
    struct shadow_step step = step_new(instruction, RULE_DEFINE);
    step.sets_flags = sets_flags(decoded);
    for (const ZydisDecodedOperand *at = operands; at < operands + decoded->operand_count; at++) {
        bool writes = at->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE;
        if (at->type == ZYDIS_OPERAND_TYPE_REGISTER && writes)
            step.written |= SITE_BIT(site_whole(site_of(at->reg.value)));
        else if (at->type == ZYDIS_OPERAND_TYPE_MEMORY && writes)
            step.to = locate(&step, instruction, at);
        else if (at->type == ZYDIS_OPERAND_TYPE_MEMORY && !step.to.size)
            locate(&step, instruction, at);
    }
    if (decoded->meta.category == ZYDIS_CATEGORY_XSAVE ||
        decoded->mnemonic == ZYDIS_MNEMONIC_FXRSTOR ||
        decoded->mnemonic == ZYDIS_MNEMONIC_FXRSTOR64 ||
        decoded->mnemonic == ZYDIS_MNEMONIC_VZEROALL)
        step.written |= ALL_VECTORS;
    if (decoded->meta.category == ZYDIS_CATEGORY_SCATTER)
        step.rule = RULE_GIVE_UP;
    return step;
}

// Those whose result goes to the first operand, from the last two.
static enum step_rule plain_rule(const ZydisDecodedInstruction *decoded)
{
    static const uint8_t rules[ZYDIS_MNEMONIC_MAX_VALUE + 1] = {
#define RULE(mnemonic, rule) [ZYDIS_MNEMONIC_##mnemonic] = RULE_##rule
        RULE(MOV, MOVE),
        RULE(MOVZX, MOVE),
        RULE(MOVNTI, MOVE),
        RULE(PUSH, MOVE),
        RULE(POP, MOVE),
        RULE(LEAVE, MOVE),
        RULE(MOVSX, SIGN_EXTEND),
        RULE(MOVSXD, SIGN_EXTEND),
        RULE(CWDE, SIGN_EXTEND),
        RULE(CDQE, SIGN_EXTEND),
        RULE(CDQ, SHIFT_SIGNED),
        RULE(CQO, SHIFT_SIGNED),
        RULE(ADD, ADD),
        RULE(ADC, ADD),
        RULE(INC, ADD),
        RULE(SUB, SUB),
        RULE(SBB, SUB),
        RULE(DEC, SUB),
        RULE(NEG, SUB),
        RULE(CMP, SUB),
        RULE(LEA, LEA),
        RULE(AND, AND),
        RULE(TEST, AND),
        RULE(ANDN, AND_NOT),
        RULE(OR, OR),
        RULE(XOR, XOR),
        RULE(NOT, NOT),
        RULE(SHL, SHIFT_LEFT),
        RULE(SHR, SHIFT_RIGHT),
        RULE(SAR, SHIFT_SIGNED),
        RULE(SHLX, SHIFT_LEFT),
        RULE(SHRX, SHIFT_RIGHT),
        RULE(SARX, SHIFT_SIGNED),
        RULE(ROL, ROTATE_LEFT),
        RULE(ROR, ROTATE_RIGHT),
        RULE(RORX, ROTATE_RIGHT),
        RULE(BSWAP, SWAP_BYTES),
        RULE(MOVBE, SWAP_BYTES),
        RULE(BSF, LOWEST_BIT),
        RULE(TZCNT, LOWEST_BIT),
        RULE(BSR, HIGHEST_BIT),
        RULE(BT, TEST_BIT),
        RULE(BTS, SET_BIT),
        RULE(BTR, CLEAR_BIT),
        RULE(IMUL, MULTIPLY),
        RULE(MUL, MULTIPLY),
        RULE(DIV, DIVIDE),
        RULE(IDIV, DIVIDE),
#undef RULE
    };
    if (decoded->meta.category == ZYDIS_CATEGORY_SETCC)
        return RULE_SET_IF;
    return decoded->meta.category == ZYDIS_CATEGORY_CMOV ? RULE_MOVE_IF : rules[decoded->mnemonic];
}

static void set_constant(struct shadow_step *step, struct operand *operand, uint64_t value)
{
    *operand = CONSTANT;
    step->constant = value;
}

static void describe_stack(struct shadow_step *step, ZydisMnemonic mnemonic, unsigned size)
{
    struct operand top = operand_at(SITE_MEMORY, size);
    // Both of its operands would be in memory.
    if (mnemonic != ZYDIS_MNEMONIC_LEAVE && step->to.site == SITE_MEMORY)
        step->rule = RULE_DEFINE;
    step->base = mnemonic == ZYDIS_MNEMONIC_LEAVE ? SITE_RBP : SITE_RSP;
    if (mnemonic == ZYDIS_MNEMONIC_PUSH) {
        step->displacement = -(int32_t)size;
        step->to = top;
    } else {
        step->b = top;
    }
    if (mnemonic == ZYDIS_MNEMONIC_LEAVE)
        step->to = operand_at(SITE_RBP, size);
}

static void describe_lea(struct shadow_step *step, const ZydisDecodedOperandMem *memory,
                         unsigned width)
{
    step->a = memory->base ? operand_at(site_of(memory->base), width) : NOTHING;
    step->b = memory->index ? operand_at(site_of(memory->index), width) : NOTHING;
    step->scale = memory->scale;
    step->displacement = (int32_t)memory->disp.value;
}

// Amends the step of an instruction that is not `to = a op b`.
static void describe_implied(struct description *description, const ZydisDecodedOperand *operands)
{
    const ZydisDecodedInstruction *decoded = &description->instruction->decoded;
    struct shadow_step *step = &description->step;
    unsigned size = decoded->operand_width / 8U;
    switch (decoded->mnemonic) {
    case ZYDIS_MNEMONIC_PUSH:
    case ZYDIS_MNEMONIC_POP:
    case ZYDIS_MNEMONIC_LEAVE:
        return describe_stack(step, decoded->mnemonic, size);
    case ZYDIS_MNEMONIC_LEA:
        return describe_lea(step, &operands[1].mem, decoded->address_width / 8U);
    case ZYDIS_MNEMONIC_INC:
    case ZYDIS_MNEMONIC_DEC:
        step->a = step->to;
        return set_constant(step, &step->b, 1);
    case ZYDIS_MNEMONIC_NEG:
        return set_constant(step, &step->a, 0);
    case ZYDIS_MNEMONIC_CDQ:
    case ZYDIS_MNEMONIC_CQO:
        step->to = operand_at(SITE_RDX, size);
        step->a = operand_at(SITE_RAX, size);
        return set_constant(step, &step->b, size * 8 - 1);
    case ZYDIS_MNEMONIC_CWDE:
    case ZYDIS_MNEMONIC_CDQE:
        step->to = operand_at(SITE_RAX, size);
        step->b = operand_at(SITE_RAX, size / 2);
        return;
    case ZYDIS_MNEMONIC_ADC:
    case ZYDIS_MNEMONIC_SBB:
        step->condition = CARRY;
        return;
    case ZYDIS_MNEMONIC_CMP:
    case ZYDIS_MNEMONIC_TEST:
    case ZYDIS_MNEMONIC_BT:
        step->to = operand_at(SITE_NONE, step->to.size);
        return;
    default:
        if ((step->rule != RULE_MULTIPLY && step->rule != RULE_DIVIDE) || description->count > 1)
            return;
        step->to = step->a = operand_at(SITE_RAX, size);
        if (step->rule == RULE_MULTIPLY)
            step->rule = RULE_MULTIPLY_WIDE;
        if (size == 1)
            step->rule = RULE_DEFINE;
    }
}

static void describe_integers(struct description *description, const ZydisDecodedOperand *operands)
{
    const ZydisDecodedInstruction *decoded = &description->instruction->decoded;
    struct shadow_step *step = &description->step;
    size_t count = description->count;
    enum step_rule rule = plain_rule(decoded);
    if (rule == RULE_DEFINE)
        return;
    bool is_unary = rule == RULE_MOVE || rule == RULE_SIGN_EXTEND || rule == RULE_SWAP_BYTES ||
                    rule == RULE_LOWEST_BIT || rule == RULE_HIGHEST_BIT;
    step->rule = (uint8_t)rule;
    step->to = description->operands[0];
    step->a = count > 1 && !is_unary ? description->operands[count - 2] : NOTHING;
    step->b = count && rule != RULE_SET_IF ? description->operands[count - 1] : NOTHING;
    if (rule == RULE_SET_IF || rule == RULE_MOVE_IF)
        step->condition = decoded->opcode & 15;
    describe_implied(description, operands);
    // A register may name a bit far beyond the operand.
    if (rule >= RULE_TEST_BIT && rule <= RULE_CLEAR_BIT && step->a.site == SITE_MEMORY &&
        step->b.site != SITE_CONSTANT)
        step->rule = RULE_DEFINE;
}

// RULE_DEFINE unless it is movs or stos.
static struct shadow_step string_step(const struct instruction *instruction,
                                      struct shadow_step fallback)
{
    const ZydisDecodedInstruction *decoded = &instruction->decoded;
    uint8_t opcode = decoded->opcode & 0xfe;
    if (opcode != 0xa4 && opcode != 0xaa)
        return fallback;
    struct shadow_step step = step_new(instruction, opcode == 0xa4 ? RULE_REP_MOVS : RULE_REP_STOS);
    step.scale = decoded->opcode & 1 ? decoded->operand_width / 8 : 1;
    if (decoded->attributes & (ZYDIS_ATTRIB_HAS_REP | ZYDIS_ATTRIB_HAS_REPNE))
        step.b = operand_at(SITE_RCX, decoded->address_width / 8U);
    else
        set_constant(&step, &step.b, 1);
    return step;
}

struct shadow_step step_of_plain(const struct instruction *instruction, bool trusted)
{
    const ZydisDecodedInstruction *decoded = &instruction->decoded;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
    instruction_operands(instruction, operands);
    struct shadow_step fallback = defining_step(instruction, operands);
    if (decoded->meta.category == ZYDIS_CATEGORY_STRINGOP)
        return string_step(instruction, fallback);
    if (trusted || decoded->avx.mask.reg > ZYDIS_REGISTER_K0 ||
        (decoded->avx.broadcast.mode && !decoded->avx.broadcast.is_static) ||
        decoded->operand_count_visible > COUNT_OF((struct description){0}.operands))
        return fallback;

    struct description description = {instruction, .step = step_new(instruction, RULE_DEFINE)};
    description.step.sets_flags = fallback.sets_flags;
    bool has_vectors = false;
    for (size_t i = 0; i < decoded->operand_count_visible; i++) {
        if (operands[i].encoding == ZYDIS_OPERAND_ENCODING_MASK)
            continue;
        struct operand operand = operand_of(&description.step, instruction, &operands[i]);
        bool is_elsewhere = operands[i].type == ZYDIS_OPERAND_TYPE_MEMORY &&
                            operand.site != SITE_MEMORY && decoded->mnemonic != ZYDIS_MNEMONIC_LEA;
        if (operand.site == SITE_NONE || is_elsewhere)
            return fallback;
        has_vectors |= operand.site >= SITE_VECTOR;
        description.operands[description.count++] = operand;
    }
    if (has_vectors)
        step_describe_vectors(&description);
    else
        describe_integers(&description, operands);
    return description.step.rule == RULE_DEFINE ? fallback : description.step;
}

struct shadow_step step_of_target(const struct instruction *branch)
{
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
    instruction_operands(branch, operands);
    struct shadow_step step = step_new(branch, RULE_TARGET);
    step.b = operand_of(&step, branch, operands);
    return step;
}

static bool has_lasting_effect(const struct instruction *instruction)
{
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
    instruction_operands(instruction, operands);
    struct shadow_step step = defining_step(instruction, operands);
    return step.to.size || (step.written & SITE_BIT(SITE_RSP));
}

// Whether the code at `address` only tests something, and may then go to `joint`.
static bool is_second_test(const struct space *space, uint64_t address, uint64_t joint)
{
    struct instruction tests[SECOND_TEST_INSTRUCTIONS], *last = tests;
    for (;; address = last++->next) {
        if (last == tests + COUNT_OF(tests) || !instruction_fetch(last, space, address))
            return false;
        if (last->flow != FLOW_ON)
            break;
    }
    bool joins = is_flag_branch(last) && (last->target == joint || last->next == joint);
    for (const struct instruction *test = tests; joins && test < last; test++)
        joins = !has_lasting_effect(test);
    return joins;
}

struct shadow_step step_of_branch(const struct instruction *branch, const struct space *space)
{
    struct shadow_step step = step_new(branch, RULE_BRANCH);
    step.condition = branch->decoded.opcode & 15;
    step.branch.taken = heap_place(branch->target);
    step.branch.passed = heap_place(branch->next);
    if (is_second_test(space, branch->next, branch->target))
        step.branch.second_test = step.branch.passed;
    else if (is_second_test(space, branch->target, branch->next))
        step.branch.second_test = step.branch.taken;
    return step;
}
