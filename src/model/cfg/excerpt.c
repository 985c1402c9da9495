#include "model/cfg/excerpt.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/memory.h"
#include "model/cfg/decoded.h"
#include "model/demangle.h"

enum {
    // Shorter runs of letters are as likely to be a table of numbers as a word.
    STRING_MIN_LETTERS = 4,
};

// Instructions.

static const char *callee_name(const struct cfg *cfg, const struct cfg_block *block)
{
    if (block->import)
        return block->import->name;
    return block->target == NO_BLOCK ? NULL
                                     : cfg->functions[cfg->blocks[block->target].function].name;
}

// Zydis spells these as negations; objdump does not.
static const char *usual_mnemonic(ZydisMnemonic mnemonic)
{
    switch (mnemonic) {
    case ZYDIS_MNEMONIC_JNBE:
        return "ja";
    case ZYDIS_MNEMONIC_JNB:
        return "jae";
    case ZYDIS_MNEMONIC_JNLE:
        return "jg";
    case ZYDIS_MNEMONIC_JNL:
        return "jge";
    default:
        return ZydisMnemonicGetString(mnemonic);
    }
}

static void add_line(struct excerpt *excerpt, const struct cfg *cfg, const struct cfg_block *block,
                     uint64_t address)
{
    struct decoded decoded;
    if (!decode_in_block(&decoded, cfg, block, address))
        return;
    struct excerpt_line *line = &excerpt->lines[excerpt->count++];
    line->address = address;
    for (unsigned i = 0; address != block->last && i < decoded.instruction.operand_count_visible;
         i++) {
        const ZydisDecodedOperand *operand = &decoded.operands[i];
        excerpt->reads_global |= operand->type == ZYDIS_OPERAND_TYPE_MEMORY &&
                                 operand->mem.type == ZYDIS_MEMOP_TYPE_MEM &&
                                 operand_address(&decoded, operand, cfg->image);
        if (operand->type == ZYDIS_OPERAND_TYPE_IMMEDIATE &&
            decoded.instruction.mnemonic == ZYDIS_MNEMONIC_CMP)
            excerpt->constant =
                operand->imm.value.u & UINT64_MAX >> (64 - decoded.instruction.operand_width);
    }
    if (address == block->last && block->exit == EXIT_CALL && callee_name(cfg, block)) {
        snprintf(line->text, sizeof line->text, "call %s", callee_name(cfg, block));
        return;
    }
    if (address == block->last && block->exit == EXIT_BRANCH) {
        snprintf(line->text, sizeof line->text, "%s 0x%" PRIx64,
                 usual_mnemonic(decoded.instruction.mnemonic),
                 decoded_end(&decoded) + decoded.instruction.raw.imm[0].value.u);
        return;
    }
    ZydisFormatter formatter;
    ZydisFormatterInit(&formatter, ZYDIS_FORMATTER_STYLE_INTEL);
    formatter.hex_uppercase = false;
    formatter.addr_padding_absolute = formatter.disp_padding = formatter.imm_padding =
        ZYDIS_PADDING_DISABLED;
    ZydisFormatterFormatInstruction(&formatter, &decoded.instruction, decoded.operands,
                                    decoded.instruction.operand_count_visible, line->text,
                                    sizeof line->text, address, NULL);
}

static bool sets_flags(const ZydisDecodedInstruction *instruction)
{
    const ZydisAccessedFlags *flags = instruction->cpu_flags;
    return flags && (flags->modified | flags->set_0 | flags->set_1);
}

static ZydisRegister whole_register(const ZydisDecodedOperand *operand)
{
    return operand->type == ZYDIS_OPERAND_TYPE_REGISTER
               ? ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, operand->reg.value)
               : ZYDIS_REGISTER_NONE;
}

// The last instruction before `reader` that writes the register of its first operand; or 0.
static uint64_t find_source(const struct cfg *cfg, const struct cfg_block *block,
                            const struct decoded *reader)
{
    ZydisRegister wanted = whole_register(&reader->operands[0]);
    uint64_t source = 0;
    struct decoded decoded;
    for (uint64_t at = block->address;
         wanted && at < reader->address && decode_in_block(&decoded, cfg, block, at);
         at = decoded_end(&decoded))
        if (decoded.instruction.operand_count && whole_register(&decoded.operands[0]) == wanted &&
            (decoded.operands[0].actions & ZYDIS_OPERAND_ACTION_MASK_WRITE))
            source = at;
    return source;
}

static bool find_comparison(struct decoded *found, const struct cfg *cfg,
                            const struct cfg_block *block)
{
    bool any = false;
    struct decoded decoded;
    for (uint64_t at = block->address;
         at < block->last && decode_in_block(&decoded, cfg, block, at);
         at = decoded_end(&decoded)) {
        if (sets_flags(&decoded.instruction)) {
            *found = decoded;
            any = true;
        }
    }
    return any;
}

// A block of the same function that ends in this way and then goes to `block`; or NULL.
static const struct cfg_block *block_before(const struct cfg *cfg, const struct cfg_block *block,
                                            enum block_exit exit)
{
    uint32_t index = (uint32_t)(block - cfg->blocks);
    if (index > 0 && block[-1].next == index && block[-1].exit == exit)
        return block - 1;
    const struct function *function = &cfg->functions[block->function];
    const struct cfg_block *first = &cfg->blocks[function->first_block];
    for (uint32_t i = 0; exit == EXIT_BRANCH && i < function->block_count; i++)
        if (first[i].exit == EXIT_BRANCH && first[i].target == index)
            return &first[i];
    return NULL;
}

struct excerpt excerpt_of_decision(const struct cfg *cfg, uint32_t index)
{
    const struct cfg_block *block = &cfg->blocks[index], *home = block;
    struct excerpt excerpt = {0};
    struct decoded comparison;
    bool found = block->exit == EXIT_BRANCH && find_comparison(&comparison, cfg, block);
    // One comparison may serve two branches, and that of a switch is its range check.
    if (!found && (home = block_before(cfg, block, EXIT_BRANCH)))
        found = find_comparison(&comparison, cfg, home);

    if (found) {
        uint64_t source = find_source(cfg, home, &comparison);
        const struct cfg_block *call = block_before(cfg, home, EXIT_CALL);
        if (!source && whole_register(&comparison.operands[0]) == ZYDIS_REGISTER_RAX)
            excerpt.call = call;
        if (source)
            add_line(&excerpt, cfg, home, source);
        else if (excerpt.call)
            add_line(&excerpt, cfg, call, call->last);
        add_line(&excerpt, cfg, home, comparison.address);
    }
    add_line(&excerpt, cfg, block, block->last);
    return excerpt;
}

// Clues.

char *function_label(const struct function *function)
{
    return function->name ? demangle(function->name)
                          : format_string("sub_%" PRIx64, function->address);
}

static bool has_word(const char *text)
{
    size_t letters = 0;
    for (; *text && letters < STRING_MIN_LETTERS; text++)
        letters = isalpha((uint8_t)*text) ? letters + 1 : 0;
    return letters == STRING_MIN_LETTERS;
}

static void add_clue(const char **list, size_t *count, const char *clue)
{
    for (size_t i = 0; i < *count; i++)
        if (strcmp(list[i], clue) == 0)
            return;
    if (*count < CLUES_MAX)
        list[(*count)++] = clue;
}

void clues_gather(struct clues *clues, const struct cfg *cfg, uint32_t index)
{
    const struct cfg_block *block = &cfg->blocks[index];
    // Names with two underscores are the compiler's doing, and say nothing of the function.
    if (block->import && strncmp(block->import->name, "__", 2) != 0)
        add_clue(clues->calls, &clues->call_count, block->import->name);

    struct decoded decoded;
    for (uint64_t at = block->address;
         clues->string_count < CLUES_MAX && decode_in_block(&decoded, cfg, block, at);
         at = decoded_end(&decoded)) {
        const char *text = string_at(cfg, loaded_address(&decoded, cfg->image));
        if (text && has_word(text))
            add_clue(clues->strings, &clues->string_count, text);
    }
}
