#include "model/cfg/decoded.h"

#include <ctype.h>

enum {
    STRING_MAX_BYTES = 4096,
};

bool decode_in_block(struct decoded *out, const struct cfg *cfg, const struct cfg_block *block,
                     uint64_t address)
{
    if (address > block->last)
        return false;
    const struct segment *home = image_segment_at(cfg->image, block->address);
    ZydisDecoder decoder;
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    out->address = address;
    return ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, home->bytes + (address - home->address),
                                               block->address + block->size - address,
                                               &out->instruction, out->operands));
}

uint64_t operand_address(const struct decoded *decoded, const ZydisDecodedOperand *operand,
                         const struct image *image)
{
    uint64_t number = 0;
    if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY) {
        number = (uint64_t)operand->mem.disp.value;
        if (operand->mem.base == ZYDIS_REGISTER_RIP)
            return decoded_end(decoded) + number;
    } else if (operand->type == ZYDIS_OPERAND_TYPE_IMMEDIATE && !operand->imm.is_relative) {
        number = operand->imm.value.u;
    }
    return !image->relocatable && number >= image->start && number < image->end ? number : 0;
}

uint64_t loaded_address(const struct decoded *decoded, const struct image *image)
{
    const ZydisDecodedOperand *source = &decoded->operands[1];
    ZydisMnemonic mnemonic = decoded->instruction.mnemonic;
    bool loads = mnemonic == ZYDIS_MNEMONIC_LEA ||
                 (mnemonic == ZYDIS_MNEMONIC_MOV && source->type == ZYDIS_OPERAND_TYPE_IMMEDIATE);
    return loads ? operand_address(decoded, source, image) : 0;
}

const char *string_at(const struct cfg *cfg, uint64_t address)
{
    const struct segment *home = address ? image_segment_at(cfg->image, address) : NULL;
    if (!home || home->writable || cfg_block_at(cfg, address) != NO_BLOCK)
        return NULL;
    const uint8_t *text = home->bytes + (address - home->address);
    uint64_t left = home->address + home->file_size - address;
    for (uint64_t i = 0; i < left && i < STRING_MAX_BYTES; i++) {
        if (!text[i])
            return (const char *)text;
        if (!isprint(text[i]) && text[i] != '\n' && text[i] != '\t')
            break;
    }
    return NULL;
}
