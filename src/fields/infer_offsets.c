// An offset is a number that can be pointed at a copy of what it points at. That test needs no
// other field to be known. How much of the copy the target needs then tells which neighbour is its
// size.
#include <string.h>
#include <sys/param.h>

#include "base/memory.h"
#include "fields/prober.h"

static const uint32_t copy_alignment = 16;

enum {
    MAX_RECORD = 256,     // bytes
    MAX_UNREAD_HEAD = 32, // bytes at an offset
    MAX_SIZE_TESTS = 6,
};

// The input is followed by the tail that the offset points at, first inverted and then as it is.
struct relocation {
    struct format_field offset;
    struct byte_range intact;          // bytes of the copy, whose rest is inverted too
    bool misses;                       // the offset points at the inverted tail
    const struct format_field *halved; // a neighbour; or NULL
};

// A directory at the end of the input is found in the copy, and so must be changed there as well.
static void store_in_both(struct mapped_input *draft, struct format_field field, uint64_t value,
                          struct byte_range tail, uint32_t copy)
{
    field_store(&field, draft->data, value);
    if (field.at >= tail.from) {
        field.at += copy - tail.from;
        field_store(&field, draft->data, value);
    }
}

static struct response relocate(struct prober *prober, struct relocation relocation)
{
    struct input input = prober->input;
    struct byte_range tail = {relocation.offset.span.to, input.size};
    uint32_t inverse = roundup(input.size, copy_alignment) + tail.from % copy_alignment;
    uint32_t copy = inverse + roundup(range_size(tail), copy_alignment);
    if (copy > field_max_value(&relocation.offset))
        return (struct response){.distance = FAR_AWAY};

    struct mapped_input *draft = probe_begin(prober);
    draft->size = copy + range_size(tail);
    memset(draft->data + input.size, 0, draft->size - input.size);
    for (uint32_t i = 0; i < range_size(tail); i++) {
        uint8_t byte = input.data[tail.from + i];
        draft->data[inverse + i] = (uint8_t)~byte;
        draft->data[copy + i] =
            relocation.intact.from <= i && i < relocation.intact.to ? byte : (uint8_t)~byte;
    }
    store_in_both(draft, relocation.offset, relocation.misses ? inverse : copy, tail, copy);
    if (relocation.halved)
        store_in_both(draft, *relocation.halved, field_value(relocation.halved, input.data) / 2,
                      tail, copy);
    return probe_run(prober);
}

static uint64_t path_with(struct prober *prober, struct format_field offset, uint32_t intact,
                          const struct format_field *halved)
{
    return relocate(prober, (struct relocation){offset, {0, intact}, false, halved}).path;
}

// The bytes at the offset that the path depends on.
static uint32_t measure_extent(struct prober *prober, struct format_field offset, uint64_t path)
{
    uint32_t low = 1;
    for (uint32_t high = prober->input.size - offset.span.to; low < high;) {
        uint32_t middle = (low + high) / 2;
        if (path_with(prober, offset, middle, NULL) == path)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

// With half of its size the target must need half of the bytes, and still need those.
static bool is_its_size(struct prober *prober, struct format_field offset,
                        const struct format_field *size, uint32_t unit)
{
    uint32_t half = (uint32_t)field_value(size, prober->input.data) / 2 * unit;
    uint64_t path = path_with(prober, offset, UINT32_MAX, size);
    return path_with(prober, offset, half, size) == path &&
           path_with(prober, offset, 0, size) != path;
}

static uint32_t gap_between(const struct format_field *a, const struct format_field *b)
{
    return MAX(a->at, b->at) - MIN(a->at, b->at);
}

// A table's records have the size of a usual number, or the nearest fitting one that the same
// header states. UINT32_MAX if there is none.
static uint32_t guess_unit(const struct prober *prober, const struct format_field *size,
                           uint32_t extent)
{
    uint64_t value = field_value(size, prober->input.data);
    for (uint32_t unit = 1; unit <= sizeof(uint64_t); unit *= 2)
        if (unit * value >= extent)
            return unit;
    uint32_t best = UINT32_MAX, least_gap = NEIGHBOURHOOD + 1;
    FOR_EACH_FIELD (other, prober->map) {
        if (other == size || other->encoding == BYTES_FIELD ||
            gap_between(size, other) >= least_gap)
            continue;
        uint64_t unit = field_value(other, prober->input.data);
        if (unit <= MAX_RECORD && unit * value >= extent && unit * value < 2ULL * extent) {
            best = (uint32_t)unit;
            least_gap = gap_between(size, other);
        }
    }
    return best;
}

// The candidates are tried from the tightest fit on, and among equals from the nearest.
static uint64_t misfit(const struct format_field *size, const struct format_field *offset)
{
    uint32_t gap = gap_between(size, offset);
    return ((uint64_t)range_size(size->span) * 2 + (size->step > 1)) << 8 | gap << 1 |
           (size->at < offset->at);
}

static bool next_candidate(const struct prober *prober, const struct format_field *offset,
                           uint32_t extent, uint64_t above, struct format_field *best)
{
    const uint8_t *data = prober->input.data;
    bool found = false;
    FOR_EACH_FIELD (field, prober->map) {
        if (gap_between(field, offset) > NEIGHBOURHOOD || !is_untested(prober, field) ||
            field_value(field, data) < 2 || field_value(field, data) > prober->input.size)
            continue;
        uint32_t unit = guess_unit(prober, field, extent), from = offset->span.to;
        uint64_t bytes = field_value(field, data) * unit;
        if (unit > MAX_RECORD || bytes > prober->input.size - from)
            continue;
        struct format_field size =
            field_relate(*field, unit > 1 ? FIELD_COUNT : FIELD_LENGTH,
                         (struct byte_range){from, from + (uint32_t)bytes}, unit, data);
        if (misfit(&size, offset) > above &&
            (!found || misfit(&size, offset) < misfit(best, offset))) {
            *best = size;
            found = true;
        }
    }
    return found;
}

static void find_size(struct prober *prober, struct format_field offset)
{
    uint32_t extent = measure_extent(prober, offset, path_with(prober, offset, UINT32_MAX, NULL));
    struct format_field size;
    uint64_t tried = 0;
    for (int i = 0; i < MAX_SIZE_TESTS && next_candidate(prober, &offset, extent, tried, &size);
         i++) {
        if (is_its_size(prober, offset, &size, size.step)) {
            field_map_put(prober->map, size);
            return;
        }
        tried = misfit(&size, &offset);
    }
}

static bool is_offset(struct prober *prober, struct format_field offset)
{
    uint32_t missed =
        relocate(prober, (struct relocation){offset, {0, UINT32_MAX}, true, NULL}).distance;
    if (missed == 0)
        return false;
    uint32_t moved =
        relocate(prober, (struct relocation){offset, {0, UINT32_MAX}, false, NULL}).distance;
    return moved == 0 || (moved * 2 < missed && missed >= prober->clear_distance);
}

// The bytes at the start of the copy that the path does not depend on.
static uint32_t measure_head(struct prober *prober, struct format_field offset)
{
    uint64_t path = path_with(prober, offset, UINT32_MAX, NULL);
    uint32_t low = 0;
    for (uint32_t high = prober->input.size - offset.span.to; low < high;) {
        uint32_t middle = low == 0 ? 1 : (low + high + 1) / 2;
        if (relocate(prober, (struct relocation){offset, {middle, UINT32_MAX}, false, NULL}).path ==
            path)
            low = middle;
        else
            high = middle - 1;
    }
    return low;
}

// A number that counts from elsewhere passes the same test, and the head of the copy that goes
// unread then tells from where. Just after its field, that makes it the length of what is skipped.
static void place(struct prober *prober, struct format_field *field, struct format_field offset)
{
    uint32_t head = measure_head(prober, offset);
    struct byte_range skipped = {head, head + offset.span.to};
    if (head >= field->at && head <= field_bytes(field).to + NEIGHBOURHOOD &&
        skipped.to < prober->input.size)
        *field = field_relate(*field, FIELD_LENGTH, skipped, 1, prober->input.data);
    else if (head <= MAX_UNREAD_HEAD)
        *field = offset;
}

void infer_offsets(struct prober *prober)
{
    const uint8_t *data = prober->input.data;
    FOR_EACH_FIELD (field, prober->map) {
        if (!is_untested(prober, field) || field->size < 2)
            continue;
        uint64_t target = field_value(field, data);
        if (target == 0 || target >= prober->input.size)
            continue;
        struct format_field offset =
            field_relate(*field, FIELD_OFFSET, (struct byte_range){0, (uint32_t)target}, 1, data);
        if (is_offset(prober, offset))
            place(prober, field, offset);
    }
    for (uint32_t i = 0; i < prober->map->count && !prober->is_over; i++) {
        struct format_field field = prober->map->fields[i];
        if (field.kind == FIELD_OFFSET && !field_map_at(&prober->known, field.at))
            find_size(prober, field);
    }
}
