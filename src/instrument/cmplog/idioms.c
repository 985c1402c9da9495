#include "instrument/cmplog/idioms.h"

#include <string.h>
#include <sys/param.h>

#include "abi/registers.h"
#include "abi/shared.h"
#include "base/memory.h"
#include "model/constants.h"
#include "translate/block.h"
#include "translate/jump_table.h"

enum {
    // Instructions. A compiler schedules few between a comparison and its use.
    HORIZON = 10,
    CANARY_OFFSET = 0x28, // from the FS base
};

// An instruction with its visible operands.
struct decoded {
    struct instruction instruction;
    ZydisMnemonic name;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
};

void idioms_close(struct idioms *idioms)
{
    callees_close(&idioms->callees);
    map_close(&idioms->bounds);
}

static void decode_operands(struct decoded *decoded)
{
    decoded->name = decoded->instruction.decoded.mnemonic;
    instruction_operands(&decoded->instruction, decoded->operands);
}

static bool fetch(struct decoded *decoded, const struct space *space, uint64_t address)
{
    if (!instruction_fetch(&decoded->instruction, space, address))
        return false;
    decode_operands(decoded);
    return true;
}

static bool is_canary(const struct idioms *idioms, const ZydisDecodedOperand *operand)
{
    return operand_bit(operand) & idioms->with_canary ||
           (operand->type == ZYDIS_OPERAND_TYPE_MEMORY &&
            operand->mem.segment == ZYDIS_REGISTER_FS && operand->mem.base == ZYDIS_REGISTER_NONE &&
            operand->mem.disp.value == CANARY_OFFSET);
}

static bool loads_word(const struct space *space, const struct decoded *decoded)
{
    const ZydisDecodedOperand *from = &decoded->operands[1];
    uint64_t address = from->imm.value.u;
    size_t size;
    bool has_address =
        decoded->name == ZYDIS_MNEMONIC_LEA
            ? instruction_names_address(&decoded->instruction, &address)
            : decoded->name == ZYDIS_MNEMONIC_MOV && from->type == ZYDIS_OPERAND_TYPE_IMMEDIATE;
    const uint8_t *data = has_address ? space_constant(space, address, &size) : NULL;
    return data && is_keyword(data, strnlen((const char *)data, MIN(size, CONSTANT_MAX_SIZE + 1)));
}

static void track_registers(struct idioms *idioms, const struct space *space,
                            const struct decoded *decoded)
{
    const ZydisDecodedOperand *from = &decoded->operands[1];
    unsigned kept = ~instruction_registers(&decoded->instruction);
    unsigned to = operand_register(&decoded->operands[0]);
    idioms->with_constant &= kept;
    idioms->with_canary &= kept;
    idioms->with_word &= kept;
    if (to != NO_REGISTER)
        idioms->with_word |= (unsigned)loads_word(space, decoded) << to;
    if (decoded->name == ZYDIS_MNEMONIC_MOV && to != NO_REGISTER) {
        idioms->with_canary |= (unsigned)is_canary(idioms, from) << to;
        idioms->with_constant |= (unsigned)(from->type == ZYDIS_OPERAND_TYPE_IMMEDIATE) << to;
        idioms->constants[to] = from->imm.value.u;
    }
    enum control_flow flow = decoded->instruction.flow;
    idioms->next = flow == FLOW_ON || flow == FLOW_CONDITIONAL ? decoded->instruction.next : 0;
}

// Finds the first reader of the flags that `writer` sets. Wide values are compared by XORs whose
// results are ORed together, so those pass an XOR's verdict on.
static bool find_reader(const struct space *space, const struct instruction *writer,
                        struct instruction *reader)
{
    uint64_t address = writer->next;
    for (int i = 0; i < HORIZON && instruction_fetch(reader, space, address); i++) {
        const ZydisAccessedFlags *flags = reader->decoded.cpu_flags;
        ZydisMnemonic name = reader->decoded.mnemonic;
        bool passes_on = writer->decoded.mnemonic == ZYDIS_MNEMONIC_XOR &&
                         (name == ZYDIS_MNEMONIC_XOR || name == ZYDIS_MNEMONIC_OR);
        if (flags->tested & FLAGS_OF_CMP)
            return true;
        if ((reader->flow != FLOW_ON && reader->flow != FLOW_JUMP) ||
            (flags->modified & ZYDIS_CPUFLAG_ZF && !passes_on))
            break;
        address = reader->flow == FLOW_ON ? reader->next : reader->target;
    }
    return false;
}

static void note_branch(struct idiom *idiom, const struct instruction *reader)
{
    if (reader->flow != FLOW_CONDITIONAL)
        return;
    idiom->branch.address = reader->address;
    idiom->branch.next = reader->next;
    idiom->branch.target = reader->target;
}

// Switches.

//      cmp   index, highest
//      ja    default                   ; or jbe, to the table
static void note_bound(struct idioms *idioms, const struct space *space,
                       const struct instruction *branch, uint64_t highest)
{
    ZydisMnemonic name = branch->decoded.mnemonic;
    if ((name != ZYDIS_MNEMONIC_JNBE && name != ZYDIS_MNEMONIC_JBE) || highest >= MAP_ABSENT)
        return;
    uint64_t address = name == ZYDIS_MNEMONIC_JBE ? branch->target : branch->next;
    struct decoded later;
    for (int i = 0; i < HORIZON && fetch(&later, space, address); i++) {
        if (jump_table_index(space, &later.instruction) != NO_REGISTER)
            map_put(&idioms->bounds, address, 0, (uint32_t)highest);
        if (later.instruction.flow != FLOW_ON)
            break;
        address = later.instruction.next;
    }
}

static bool recognise_switch(const struct idioms *idioms, const struct space *space,
                             const struct decoded *decoded, struct idiom *idiom)
{
    unsigned index = jump_table_index(space, &decoded->instruction);
    if (index == NO_REGISTER)
        return false;
    uint32_t highest = map_get(&idioms->bounds, decoded->instruction.address, 0);
    idiom->site = (struct site){SITE_SWITCH, .width = sizeof highest, .immediate = true,
                                .constant = highest == MAP_ABSENT ? 0 : highest};
    idiom->request = (union cmp_map_request){.action = RECORD_VALUE, .left = (uint8_t)index};
    return true;
}

// Integers.

static uint64_t within(uint64_t value, unsigned width)
{
    return width < sizeof value ? value & ((UINT64_C(1) << 8 * width) - 1) : value;
}

static uint8_t shift_of(const ZydisDecodedOperand *operand)
{
    bool high = operand->type == ZYDIS_OPERAND_TYPE_REGISTER &&
                operand->reg.value >= ZYDIS_REGISTER_AH && operand->reg.value <= ZYDIS_REGISTER_BH;
    return high ? 8 : 0;
}

// Whether it could be there for its flags alone, and is no check for NULL or of the stack.
static bool may_compare(const struct idioms *idioms, const struct decoded *decoded)
{
    const ZydisDecodedOperand *left = &decoded->operands[0], *right = &decoded->operands[1];
    if (is_canary(idioms, left) || is_canary(idioms, right) || operand_register(left) == RSP ||
        operand_register(right) == RSP)
        return false;
    bool in_register = left->type == ZYDIS_OPERAND_TYPE_REGISTER;
    bool same = in_register && right->type == left->type && right->reg.value == left->reg.value;
    bool with_zero = right->type == ZYDIS_OPERAND_TYPE_IMMEDIATE && !right->imm.value.u;
    switch (decoded->name) {
    case ZYDIS_MNEMONIC_CMP:
        return !same && !(left->size == 64 && with_zero);
    case ZYDIS_MNEMONIC_TEST:
        return !same || left->size < 64;
    case ZYDIS_MNEMONIC_SUB:
    case ZYDIS_MNEMONIC_XOR:
        return in_register && !same;
    case ZYDIS_MNEMONIC_ADD:
        return in_register && right->type == ZYDIS_OPERAND_TYPE_IMMEDIATE && right->imm.value.s < 0;
    default:
        return false;
    }
}

// The value of an operand that is an immediate, was just loaded with one, or is read-only data.
static bool constant_of(const struct idioms *idioms, const struct space *space,
                        const struct instruction *instruction, const ZydisDecodedOperand *operand,
                        uint64_t *value)
{
    uint64_t address;
    size_t size = 0;
    const uint8_t *data = operand->type == ZYDIS_OPERAND_TYPE_MEMORY &&
                                  instruction_names_address(instruction, &address)
                              ? space_constant(space, address, &size)
                              : NULL;
    if (operand->type == ZYDIS_OPERAND_TYPE_IMMEDIATE)
        *value = operand->imm.value.u;
    else if (operand_bit(operand) & idioms->with_constant)
        *value = idioms->constants[operand_register(operand)];
    else if (data && size >= operand->size / 8U)
        memcpy(value, data, operand->size / 8U);
    else
        return false;
    return true;
}

static bool recognise_integers(struct idioms *idioms, const struct space *space,
                               const struct decoded *decoded, struct idiom *idiom)
{
    const struct instruction *instruction = &decoded->instruction;
    if (!may_compare(idioms, decoded))
        return false;
    struct instruction reader;
    bool only_compares =
        decoded->name == ZYDIS_MNEMONIC_CMP || decoded->name == ZYDIS_MNEMONIC_TEST;
    bool is_read = find_reader(space, instruction, &reader);
    if (!is_read && !only_compares)
        return false;

    idiom->left = decoded->operands[0];
    idiom->right = decoded->operands[1];
    struct site *site = &idiom->site;
    *site = (struct site){
        .form = decoded->name == ZYDIS_MNEMONIC_TEST ? SITE_TEST : SITE_COMPARE,
        .width = (uint8_t)(idiom->left.size / 8),
        .left_shift = shift_of(&idiom->left),
        .right_shift = shift_of(&idiom->right),
        .immediate = idiom->right.type == ZYDIS_OPERAND_TYPE_IMMEDIATE,
    };
    uint64_t value = 0;
    site->has_constant = constant_of(idioms, space, instruction, &idiom->right, &value) ||
                         constant_of(idioms, space, instruction, &idiom->left, &value);
    site->constant = within(decoded->name == ZYDIS_MNEMONIC_ADD ? -value : value, site->width);
    if (is_read)
        note_branch(idiom, &reader);
    if (is_read && site->immediate)
        note_bound(idioms, space, &reader, site->constant);
    return true;
}

// Floating point.

static uint8_t float_width(ZydisMnemonic name)
{
    switch (name) {
    case ZYDIS_MNEMONIC_COMISS:
    case ZYDIS_MNEMONIC_UCOMISS:
    case ZYDIS_MNEMONIC_VCOMISS:
    case ZYDIS_MNEMONIC_VUCOMISS:
        return sizeof(float);
    case ZYDIS_MNEMONIC_COMISD:
    case ZYDIS_MNEMONIC_UCOMISD:
    case ZYDIS_MNEMONIC_VCOMISD:
    case ZYDIS_MNEMONIC_VUCOMISD:
        return sizeof(double);
    default:
        return 0;
    }
}

//      ucomisd xmm0, [constant]
//      jp    unequal                   ; only a NaN takes this
//      jne   unequal
static bool recognise_floats(const struct idioms *idioms, const struct space *space,
                             const struct decoded *decoded, struct idiom *idiom)
{
    const struct instruction *instruction = &decoded->instruction;
    struct site *site = &idiom->site;
    uint8_t width = float_width(decoded->name);
    if (!width || instruction->decoded.encoding == ZYDIS_INSTRUCTION_ENCODING_EVEX)
        return false;
    idiom->left = decoded->operands[0];
    idiom->right = decoded->operands[1];
    *site = (struct site){SITE_FLOAT, .width = width};
    site->has_constant = constant_of(idioms, space, instruction, &idiom->right, &site->constant);

    struct instruction first, second;
    if (find_reader(space, instruction, &first)) {
        bool checks_for_nan =
            first.decoded.mnemonic == ZYDIS_MNEMONIC_JP && find_reader(space, &first, &second);
        note_branch(idiom, checks_for_nan ? &second : &first);
    }
    return true;
}

// Memory.

static bool recognise_repeat(const struct space *space, const struct instruction *instruction,
                             struct idiom *idiom)
{
    const ZydisDecodedInstruction *decoded = &instruction->decoded;
    bool is_cmps =
        decoded->meta.category == ZYDIS_CATEGORY_STRINGOP && (decoded->opcode | 1) == 0xa7;
    if (!is_cmps || !(decoded->attributes & ZYDIS_ATTRIB_HAS_REPE))
        return false;
    idiom->site = (struct site){SITE_MEMORY, .width = decoded->operand_width / 8};
    idiom->request = (union cmp_map_request){
        .action = RECORD_BYTES, .left = RSI, .right = RDI, .left_length = RCX, .right_length = RCX};
    struct instruction reader;
    if (find_reader(space, instruction, &reader))
        note_branch(idiom, &reader);
    return true;
}

// Whether a vector is soon boiled down to a verdict. Notes the branch, if there is one.
static bool vector_is_tested(const struct space *space, const struct instruction *instruction,
                             struct idiom *idiom)
{
    struct instruction later = *instruction;
    bool tested = false;
    for (int i = 0; i < HORIZON && later.flow == FLOW_ON; i++) {
        if (!instruction_fetch(&later, space, later.next))
            break;
        ZydisMnemonic name = later.decoded.mnemonic;
        tested |= name == ZYDIS_MNEMONIC_PMOVMSKB || name == ZYDIS_MNEMONIC_VPMOVMSKB ||
                  name == ZYDIS_MNEMONIC_PTEST || name == ZYDIS_MNEMONIC_VPTEST;
        if (tested)
            note_branch(idiom, &later);
    }
    return tested;
}

// What Clang makes of a memcmp with a constant of 16 to 32 bytes:
//      pcmpeqb  xmm0, [constant]               vpxor  xmm0, xmm0, [constant]
//      pmovmskb eax, xmm0                      vptest xmm0, xmm0
static bool recognise_vector(const struct space *space, const struct decoded *decoded,
                             struct idiom *idiom)
{
    bool is_vex = decoded->name == ZYDIS_MNEMONIC_VPCMPEQB || decoded->name == ZYDIS_MNEMONIC_VPXOR;
    if (!is_vex && decoded->name != ZYDIS_MNEMONIC_PCMPEQB && decoded->name != ZYDIS_MNEMONIC_PXOR)
        return false;
    ZydisRegister source = decoded->operands[is_vex].reg.value;
    uint64_t address;
    if (source < ZYDIS_REGISTER_XMM0 || source > ZYDIS_REGISTER_XMM15 ||
        !instruction_names_address(&decoded->instruction, &address) ||
        !vector_is_tested(space, &decoded->instruction, idiom))
        return false;
    idiom->site = (struct site){SITE_VECTOR, .constant = address};
    idiom->request = (union cmp_map_request){.action = RECORD_VECTOR,
                                             .left = (uint8_t)(source - ZYDIS_REGISTER_XMM0)};
    return true;
}

// Whether the code after a call tests what it returned. Notes the branch, if there is one.
static bool result_is_tested(const struct space *space, const struct instruction *call,
                             struct idiom *idiom)
{
    struct decoded later;
    uint64_t address = call->next;
    for (int i = 0; i < HORIZON && fetch(&later, space, address); i++) {
        bool compares = later.name == ZYDIS_MNEMONIC_TEST || later.name == ZYDIS_MNEMONIC_CMP;
        bool jumps = later.instruction.flow == FLOW_JUMP;
        if ((later.instruction.flow != FLOW_ON && !jumps) ||
            (operand_register(later.operands) == RAX && !compares))
            break;
        if (operand_register(later.operands) == RAX) {
            struct instruction reader;
            if (find_reader(space, &later.instruction, &reader))
                note_branch(idiom, &reader);
            return true;
        }
        address = jumps ? later.instruction.target : later.instruction.next;
    }
    return false;
}

// A keyword among the later arguments is most often compared with the token that the two before it
// delimit.
static void aim_at_word(const struct idioms *idioms, union cmp_map_request *request)
{
    static const uint8_t arguments[] = {RDI, RSI, RDX, RCX, R8, R9};
    size_t i = 0;
    while (i < COUNT_OF(arguments) && !(idioms->with_word >> arguments[i] & 1))
        i++;
    if (i < 2 || i == COUNT_OF(arguments))
        return;
    request->left = arguments[i - 2];
    request->right = arguments[i];
    request->left_length = request->right_length = NO_REGISTER;
}

static bool recognise_call(struct idioms *idioms, const struct space *space,
                           const struct instruction *branch, struct idiom *idiom)
{
    bool calls = branch->flow == FLOW_CALL || branch->flow == FLOW_INDIRECT_CALL;
    if (!calls && branch->flow != FLOW_JUMP && branch->flow != FLOW_INDIRECT_JUMP)
        return false;
    const struct callee *callee = callees_find(&idioms->callees, space, branch);
    if (!callee)
        return false;
    bool wide =
        callee->request.action == RECORD_WIDE_BYTES || callee->request.action == RECORD_WIDE_STRING;
    idiom->site = (struct site){callee->form, .width = wide ? sizeof(wchar_t) : 1, .wide = wide,
                                .has_length = idioms->with_constant >> RDX & 1};
    idiom->request = callee->request;
    if (callee->form == SITE_GUESS)
        aim_at_word(idioms, &idiom->request);
    bool tested =
        calls && callee->form != SITE_ALLOCATION && result_is_tested(space, branch, idiom);
    return tested || callee->form != SITE_GUESS;
}

bool idioms_recognise(struct idioms *idioms, const struct space *space,
                      const struct instruction *instruction, struct idiom *idiom)
{
    if (instruction->flow == FLOW_INVALID)
        return false;
    if (instruction->address != idioms->next)
        idioms->with_constant = idioms->with_canary = idioms->with_word = 0;
    struct decoded decoded = {.instruction = *instruction};
    decode_operands(&decoded);

    *idiom = (struct idiom){0};
    bool found = recognise_integers(idioms, space, &decoded, idiom) ||
                 recognise_floats(idioms, space, &decoded, idiom) ||
                 recognise_switch(idioms, space, &decoded, idiom) ||
                 recognise_repeat(space, instruction, idiom) ||
                 recognise_vector(space, &decoded, idiom) ||
                 recognise_call(idioms, space, instruction, idiom);
    track_registers(idioms, space, &decoded);
    return found;
}
