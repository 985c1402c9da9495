// Nested chunks, as in RIFF, ISO media and DER. A strict parser refuses any change to one length
// alone, so the whole tree is first guessed from values: chunks with headers of one layout, whose
// lengths lead from each to the next and end with what encloses them. One insertion then tests it.
#include <string.h>
#include <sys/param.h>

#include "base/memory.h"
#include "fields/prober.h"
#include "truzz/protection.h"

enum {
    MAX_FIRST_LENGTH = 64, // bytes into the input
    MAX_OVERHEAD = 24,     // bytes of a chunk that its length does not count
    MAX_LEAD = 12,         // bytes of a header before its length
    MAX_DEPTH = 32,
    FINALISTS = 6, // layouts that are tested
    TEST_CHUNKS = 12,
    EVIDENT_CHUNKS = 3,
    MORE_BYTES = 0x80,
};

struct length_form {
    enum field_encoding encoding;
    uint32_t size;     // or the least, if it varies
    uint32_t weight;   // of a chunk as evidence: a narrow length often fits by chance
    uint32_t max_skip; // bytes that an enclosing chunk may have before its first child
};

static const struct length_form length_forms[] = {
    {BIG_ENDIAN_FIELD, 4, 8, 96},   {LITTLE_ENDIAN_FIELD, 4, 8, 96},
    {BIG_ENDIAN_FIELD, 8, 9, 96},   {LITTLE_ENDIAN_FIELD, 8, 9, 96},
    {BIG_ENDIAN_FIELD, 2, 4, 8},    {LITTLE_ENDIAN_FIELD, 2, 4, 8},
    {BER_FIELD, 1, 2, 1},           {LEB128_FIELD, 1, 2, 1},
    {LITTLE_ENDIAN_FIELD, 1, 1, 0},
};

struct layout {
    const struct length_form *form;
    struct byte_range range; // that the outermost chunks fill
    uint32_t lead;
    uint32_t overhead; // with a length of the least size
    uint32_t alignment;
    uint32_t score;
};

struct tiling {
    const struct prober *prober;
    struct layout layout;
    struct field_map *chunks; // gets the lengths; or NULL
};

// Reads the length that begins at `at`.
static bool read_length(const struct length_form *form, const uint8_t *data, uint32_t at,
                        uint32_t limit, struct format_field *field)
{
    *field = (struct format_field){at, (uint16_t)form->size, .encoding = (uint8_t)form->encoding};
    if (at >= limit)
        return false;
    if (form->encoding == BER_FIELD && data[at] > MORE_BYTES)
        field->size = (uint16_t)(1 + data[at] - MORE_BYTES);
    while (form->encoding == LEB128_FIELD && field_bytes(field).to < limit &&
           data[field_bytes(field).to - 1] >= MORE_BYTES)
        field->size++;
    return field->size <= sizeof(uint64_t) && field_bytes(field).to <= limit &&
           (field->size > 1 || data[at] <= field_max_value(field));
}

// A checksum, or the length once more, may follow the payload.
static uint32_t trailer_size(const struct prober *prober, const struct format_field *length,
                             uint32_t end)
{
    const uint8_t *data = prober->input.data;
    const struct format_field *last = field_map_at(prober->map, end - 1);
    if (last && last->kind == FIELD_CHECKSUM && last->at >= field_bytes(length).to)
        return end - last->at;
    bool is_repeated = length->size >= 4 && end >= field_bytes(length).to + length->size &&
                       memcmp(data + length->at, data + end - length->size, length->size) == 0;
    return is_repeated ? length->size : 0;
}

static bool is_all_zero(const uint8_t *data, struct byte_range range)
{
    for (uint32_t at = range.from; at < range.to; at++)
        if (data[at])
            return false;
    return true;
}

static bool read_chunk(const struct tiling *tiling, uint32_t start, uint32_t limit,
                       struct format_field *chunk)
{
    const struct layout *layout = &tiling->layout;
    const uint8_t *data = tiling->prober->input.data;
    if (!read_length(layout->form, data, start + layout->lead, limit, chunk))
        return false;
    uint64_t value = field_value(chunk, data);
    uint32_t header_end = field_bytes(chunk).to;
    uint32_t widening = header_end - start - layout->lead - layout->form->size;
    if (value > limit)
        return false;
    uint32_t size = (uint32_t)value + layout->overhead + widening, end = start + size;
    if (end < header_end || end > limit || is_all_zero(data, (struct byte_range){start, end}))
        return false;
    uint32_t to = end - trailer_size(tiling->prober, chunk, end);
    struct byte_range payload = {MAX(to - MIN(to, (uint32_t)value), header_end), to};
    *chunk = field_relate(*chunk, FIELD_LENGTH, payload, layout->alignment, data);
    chunk->is_chunk = true;
    chunk->lead = (uint8_t)(chunk->at - start);
    chunk->trail = (uint8_t)(MIN(start + roundup(size, layout->alignment), limit) - to);
    return true;
}

// The chunks that fill the range exactly and whose lengths matter; 0 if there are no such.
static uint32_t count_chunks(const struct tiling *tiling, struct byte_range range)
{
    uint32_t count = 0;
    for (struct format_field chunk; range.from < range.to; range.from = chunk_bytes(&chunk).to) {
        if (!read_chunk(tiling, range.from, range.to, &chunk))
            return 0;
        count += tiling->prober->matters[chunk.at];
    }
    return count;
}

static void record(const struct tiling *tiling, struct format_field chunk)
{
    const struct prober *prober = tiling->prober;
    const struct format_field *number = field_map_at(prober->map, chunk.at);
    chunk.odds = number ? number->odds : TRUZZ_UNPROTECTED;
    field_map_put(tiling->chunks, chunk);
    const struct format_field *last = field_map_at(prober->map, chunk.span.to);
    if (chunk.trail >= MAX(chunk.size, 4) && !(last && last->kind == FIELD_CHECKSUM) &&
        memcmp(prober->input.data + chunk.at, prober->input.data + chunk.span.to, chunk.size) ==
            0) {
        chunk.at = chunk.span.to;
        chunk.is_chunk = false;
        chunk.lead = chunk.trail = 0;
        field_map_put(tiling->chunks, chunk);
    }
}

// Walks a range that count_chunks has accepted, and all within it. Returns its weight as evidence.
static uint32_t walk(const struct tiling *tiling, struct byte_range range, uint32_t depth)
{
    const struct length_form *form = tiling->layout.form;
    uint32_t score = 0;
    struct format_field chunk;
    for (; range.from < range.to && read_chunk(tiling, range.from, range.to, &chunk);
         range.from = chunk_bytes(&chunk).to) {
        score += tiling->prober->matters[chunk.at] ? form->weight : 0;
        if (tiling->chunks)
            record(tiling, chunk);
        struct byte_range inner = chunk.span;
        uint32_t last_start = MIN(inner.from + form->max_skip, inner.to);
        while (inner.from <= last_start && !count_chunks(tiling, inner))
            inner.from++;
        if (inner.from <= last_start && depth < MAX_DEPTH)
            score += walk(tiling, inner, depth + 1);
    }
    return score;
}

static void consider(const struct prober *prober, struct layout layout,
                     struct layout finalists[FINALISTS])
{
    struct tiling tiling = {prober, layout, NULL};
    if (!count_chunks(&tiling, layout.range))
        return;
    // Without siblings, only the start of the input tells where a header begins.
    layout.score = 2 * walk(&tiling, layout.range, 0) + (layout.range.from == 0);
    for (size_t i = 0; i < FINALISTS; i++) {
        // Of the layouts that give the same lengths, the one with the least padding comes first.
        const struct layout *other = &finalists[i];
        if (layout.form == other->form && layout.score == other->score &&
            layout.range.from + layout.lead == other->range.from + other->lead)
            return;
        if (layout.score > finalists[i].score) {
            memmove(finalists + i + 1, finalists + i, (FINALISTS - i - 1) * sizeof layout);
            finalists[i] = layout;
            return;
        }
    }
}

static void consider_all_at(const struct prober *prober, const struct length_form *form,
                            uint32_t at, uint32_t end, struct layout finalists[FINALISTS])
{
    struct format_field length;
    if (!prober->matters[at] ||
        !read_length(form, prober->input.data, at, prober->input.size, &length) ||
        field_value(&length, prober->input.data) > prober->input.size)
        return;
    uint32_t max_alignment = form->size > 1 ? MIN(2 * form->size, 8) : 1;
    for (uint32_t alignment = 1; alignment <= max_alignment; alignment *= 2)
        for (uint32_t lead = 0; lead <= MIN(at, MIN(3 * form->size, MAX_LEAD)); lead++)
            for (uint32_t overhead = 0; overhead <= MIN(6 * form->size, MAX_OVERHEAD); overhead++)
                consider(prober,
                         (struct layout){form, {at - lead, end}, lead, overhead, alignment, 0},
                         finalists);
}

// A header before the chunks may state the size of them all, or of the whole input.
static void add_totals(const struct prober *prober, struct byte_range range,
                       struct field_map *chunks)
{
    struct input input = prober->input;
    FOR_EACH_FIELD (field, prober->map) {
        if (field_bytes(field).to > range.from || field->size < 2 || !is_untested(prober, field))
            continue;
        uint64_t value = field_value(field, input.data);
        uint32_t end = value > range.to ? input.size : range.to;
        if (value >= range_size(range) && value <= input.size)
            field_map_put(chunks, field_relate(*field, FIELD_LENGTH,
                                               (struct byte_range){end - (uint32_t)value, end}, 1,
                                               input.data));
    }
}

static void put_all(struct field_map *map, const struct field_map *chunks)
{
    FOR_EACH_FIELD (chunk, chunks)
        field_map_put(map, *chunk);
}

static bool is_leaf(const struct field_map *chunks, const struct format_field *chunk)
{
    return chunk->is_chunk &&
           (chunk + 1 == chunks->fields + chunks->count || chunk[1].at >= chunk->span.to);
}

// Whether the chunk may grow with the tree kept true, but neither its bytes nor the lengths alone.
static bool passes_test(struct prober *prober, const struct field_map *chunks,
                        const struct format_field *chunk)
{
    struct insertion growth = {chunk->span.to, GROWTH, chunk->span};
    struct mapped_input *draft = probe_begin(prober);
    put_all(draft->map, chunks);
    if (!probe_grow(prober, growth, false))
        return false;
    uint32_t repaired = probe_run(prober).distance;
    memcpy(draft->data + growth.at, prober->input.data + growth.at, prober->input.size - growth.at);
    draft->size = prober->input.size;
    field_map_copy(draft->map, prober->map);
    if (restores(prober, repaired, probe_run(prober).distance))
        return true;
    probe_begin(prober);
    return probe_grow(prober, growth, false) &&
           restores(prober, repaired, probe_run(prober).distance);
}

// The last chunks go first, as they most often hold data of any length.
static bool tree_passes_test(struct prober *prober, const struct field_map *chunks)
{
    uint32_t stride = MAX(chunks->count / TEST_CHUNKS, 1), tests = 0;
    for (uint32_t i = chunks->count; i-- > 0 && tests < TEST_CHUNKS;) {
        if (!is_leaf(chunks, &chunks->fields[i]))
            continue;
        if (passes_test(prober, chunks, &chunks->fields[i]))
            return true;
        tests++;
        i -= MIN(i, stride - 1);
    }
    return false;
}

// No chunk may have room to grow. But it is no chance if several wide lengths are numbers that the
// target reads, unless they are a column of equal ones in a table.
static bool is_evident(const struct prober *prober, const struct field_map *chunks)
{
    uint32_t read = 0, last = 0;
    FOR_EACH_FIELD (chunk, chunks) {
        const struct format_field *number = field_map_at(prober->map, chunk->at);
        uint32_t size = range_size(chunk->span);
        read += number && number->at == chunk->at && number->size == chunk->size &&
                chunk->size >= 4 && size > 1 && size != last;
        last = size;
    }
    return read >= EVIDENT_CHUNKS && 2 * read > chunks->count;
}

void infer_chunks(struct prober *prober)
{
    struct layout finalists[FINALISTS] = {0};
    uint32_t size = prober->input.size;
    const struct format_field *last = field_map_at(prober->map, size - 1);
    for (size_t i = 0; i < COUNT_OF(length_forms); i++) {
        for (uint32_t at = 0; at < MIN(size, MAX_FIRST_LENGTH); at++) {
            consider_all_at(prober, &length_forms[i], at, size, finalists);
            if (last && last->kind == FIELD_CHECKSUM && last->at > at)
                consider_all_at(prober, &length_forms[i], at, last->at, finalists);
        }
    }

    struct field_map chunks = {0};
    for (size_t i = 0; i < FINALISTS && finalists[i].score && !prober->is_over; i++) {
        chunks.count = 0;
        walk(&(struct tiling){prober, finalists[i], &chunks}, finalists[i].range, 0);
        add_totals(prober, finalists[i].range, &chunks);
        if (is_evident(prober, &chunks) || tree_passes_test(prober, &chunks)) {
            put_all(prober->map, &chunks);
            break;
        }
    }
    field_map_close(&chunks);
}
