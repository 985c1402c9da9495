#include "model/constants.h"

#include <Zydis/Zydis.h>
#include <byteswap.h>
#include <ctype.h>
#include <gelf.h>
#include <string.h>
#include <sys/param.h>

enum {
    MAX_CODE = 2 << 20,  // bytes of a section that are decoded, which keeps the start quick
    MAX_DATA = 16 << 20, // likewise
    MIN_KEYWORD = 2,     // characters
    MIN_WORD = 3,        // letters; shorter runs are common in tables of numbers
    MIN_STRING = 6,      // characters of any kind, likewise
    NEARBY = 256,        // how far from 0 havoc gets by changing one byte
};

bool is_remarkable(uint64_t value, uint32_t size)
{
    uint64_t mask = size < sizeof value ? (1ULL << 8 * size) - 1 : UINT64_MAX;
    return (value & mask) >= NEARBY && (~value & mask) >= NEARBY;
}

// Messages and formats are for output, and have spaces or a % in them.
bool is_keyword(const uint8_t *text, size_t size)
{
    bool is = size >= MIN_KEYWORD && size <= CONSTANT_MAX_SIZE;
    for (size_t i = 0; is && i < size; i++)
        is = isgraph(text[i]) && text[i] != '%';
    return is;
}

static void visit_words(const uint8_t *data, size_t size, constant_visitor *visit, void *context)
{
    for (size_t at = 0, length; at < size; at += length + 1) {
        length = strnlen((const char *)data + at, size - at);
        if (length >= MIN_WORD && is_keyword(data + at, length))
            visit(context, data + at, length);
    }
}

static void visit_number(uint64_t value, uint32_t width, constant_visitor *visit, void *context)
{
    if (!is_remarkable(value, width))
        return;
    size_t size = width == 2 || value <= UINT16_MAX ? 2 : width == 4 || value <= UINT32_MAX ? 4 : 8;
    uint64_t swapped = bswap_64(value) >> 8 * (sizeof value - size);
    visit(context, (const uint8_t *)&value, size);
    visit(context, (const uint8_t *)&swapped, size);
}

// No comparison takes an immediate of 64 bits, so those are loaded first.
static void visit_immediates(const uint8_t *code, size_t size, constant_visitor *visit,
                             void *context)
{
    ZydisDecoder decoder;
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    ZydisDecoderEnableMode(&decoder, ZYDIS_DECODER_MODE_MINIMAL, ZYAN_TRUE);
    for (size_t at = 0; at < size;) {
        ZydisDecodedInstruction instruction;
        if (ZYAN_FAILED(ZydisDecoderDecodeInstruction(&decoder, NULL, code + at, size - at,
                                                      &instruction))) {
            at++;
            continue;
        }
        uint32_t width = instruction.raw.imm[0].size / 8U;
        if (width == 8 || (width > 1 && instruction.mnemonic == ZYDIS_MNEMONIC_CMP))
            visit_number(instruction.raw.imm[0].value.u, width, visit, context);
        at += instruction.length;
    }
}

static void visit_constants(const uint8_t *bytes, size_t size, bool is_code,
                            constant_visitor *visit, void *context)
{
    if (is_code)
        visit_immediates(bytes, MIN(size, MAX_CODE), visit, context);
    else
        visit_words(bytes, MIN(size, MAX_DATA), visit, context);
}

// Tables of numbers look like short strings, which seldom start with two letters.
static void visit_strings(const uint8_t *data, size_t size, bool is_code, constant_visitor *visit,
                          void *context)
{
    for (size_t start = 0, end; !is_code && start < MIN(size, MAX_DATA); start = end + 1) {
        for (end = start; end < size && (isprint(data[end]) || isspace(data[end]));)
            end++;
        bool is_whole = end < size && data[end] == 0;
        if (is_whole && (end - start >= MIN_STRING ||
                         (end - start >= 2 && isalpha(data[start]) && isalpha(data[start + 1]))))
            visit(context, data + start, end - start);
    }
}

typedef void section_visitor(const uint8_t *bytes, size_t size, bool is_code,
                             constant_visitor *visit, void *context);

static void visit_read_only(const struct image *image, section_visitor *visit_bytes,
                            constant_visitor *visit, void *context)
{
    bool has_sections = false;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(image->elf, section));) {
        GElf_Shdr header;
        if (!gelf_getshdr(section, &header) || header.sh_type != SHT_PROGBITS ||
            (header.sh_flags & (SHF_ALLOC | SHF_WRITE)) != SHF_ALLOC)
            continue;
        const struct segment *segment = image_segment_at(image, header.sh_addr);
        if (!segment)
            continue;
        has_sections = true;
        size_t offset = header.sh_addr - segment->address;
        visit_bytes(segment->bytes + offset, MIN(header.sh_size, segment->file_size - offset),
                    header.sh_flags & SHF_EXECINSTR, visit, context);
    }
    // Segments serve too, but they bring the names of imported symbols along.
    for (size_t i = 0; !has_sections && i < image->segment_count; i++) {
        const struct segment *segment = &image->segments[i];
        if (!segment->writable)
            visit_bytes(segment->bytes, segment->file_size, segment->executable, visit, context);
    }
}

void image_constants(const struct image *image, constant_visitor *visit, void *context)
{
    visit_read_only(image, visit_constants, visit, context);
}

void image_strings(const struct image *image, constant_visitor *visit, void *context)
{
    visit_read_only(image, visit_strings, visit, context);
}
