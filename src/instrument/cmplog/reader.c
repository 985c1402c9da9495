#include "instrument/cmplog/reader.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

// The heap, the stack and the mappings lie between these.
#define LOWEST_POINTER  0x550000000000UL
#define HIGHEST_POINTER 0x7fffffffffffUL

enum {
    // Bytes. Anything shorter that an unknown function is given is as likely to be chance.
    SHORTEST_GUESS = 2,
};

void cmplog_reader_close(struct cmplog_reader *reader)
{
    free(reader->items);
}

static bool was_hit(const struct slots *slots, uint32_t slot)
{
    return slot < slots->count && slots->ids[slot];
}

static bool is_one_sided(const struct cmplog_reader *reader, struct site *site)
{
    if (site->passed == NO_SLOT || site->went_both_ways)
        return false;
    site->went_both_ways =
        was_hit(reader->slots, site->passed) && was_hit(reader->slots, site->taken);
    return !site->went_both_ways;
}

// Numbers.

static void set_numbers(struct operands *item, enum operand_kind kind, uint8_t width, uint64_t left,
                        uint64_t right)
{
    item->kind = (uint8_t)kind;
    item->left_size = item->right_size = width;
    memcpy(item->left, &left, sizeof left);
    memcpy(item->right, &right, sizeof right);
}

static bool is_pointer(uint64_t value)
{
    return value >= LOWEST_POINTER && value <= HIGHEST_POINTER;
}

static enum operand_kind kind_of_numbers(enum site_form form)
{
    if (form == SITE_FLOAT)
        return OPERANDS_FLOAT;
    return form == SITE_SWITCH ? OPERANDS_SWITCH : OPERANDS_INTEGER;
}

static bool read_values(const struct site *site, struct value_record record, struct operands *item)
{
    if (site->form == SITE_ALLOCATION) {
        set_numbers(item, OPERANDS_ALLOCATION, sizeof record.left, record.left, 0);
        item->right_size = 0;
        return true;
    }
    uint64_t mask = UINT64_MAX >> (64 - 8 * site->width);
    uint64_t left = record.left >> site->left_shift & mask;
    uint64_t right = site->immediate ? site->constant : record.right >> site->right_shift & mask;
    if (site->form == SITE_TEST) {
        left &= right;
        right = 0;
    } else if (site->has_constant && left == site->constant) {
        left = right;
        right = site->constant;
    }
    item->constant = site->immediate || site->form == SITE_TEST ||
                     (site->has_constant && right == site->constant);
    set_numbers(item, kind_of_numbers(site->form), site->width, left, right);
    return item->constant || !is_pointer(left) || !is_pointer(right);
}

// Bytes.

static size_t smaller(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

static size_t readable_size(const struct cmp_map_side *side)
{
    return smaller(side->readable, sizeof side->bytes);
}

// In bytes, for characters of this width.
static size_t string_size(const struct cmp_map_side *side, size_t width)
{
    static const uint8_t nul[sizeof(wchar_t)];
    if (width == 1)
        return strnlen((const char *)side->bytes, readable_size(side));
    size_t size = 0;
    while (size + sizeof nul <= readable_size(side) &&
           memcmp(side->bytes + size, nul, sizeof nul) != 0)
        size += sizeof nul;
    return size;
}

static bool is_text(const struct cmp_map_side *side)
{
    size_t size = string_size(side, 1);
    for (size_t i = 0; i < size; i++) {
        uint8_t byte = side->bytes[i];
        if ((byte < ' ' || byte > '~') && byte != '\t' && byte != '\n' && byte != '\r')
            return false;
    }
    return size >= SHORTEST_GUESS;
}

// Takes an unknown function for memcmp or for strcmp, by what it was given: its third argument may
// be a length, or whatever the register last held. False if it looks like neither.
static bool guess_form(const struct space *space, const struct site *site,
                       struct bytes_record *record, bool constant, enum site_form *form)
{
    uint64_t length = record->right.length;
    size_t size = string_size(&record->right, 1), ignored;
    bool may_be_length = length >= SHORTEST_GUESS && length <= OPERAND_MAX_BYTES;
    bool is_length = may_be_length && (length == size || (site->has_length && length > size));
    if (record->left.address == record->right.address)
        return false;
    bool are_texts = is_text(&record->right) && (constant || is_text(&record->left));
    if (!is_length && (are_texts || record->skipped)) {
        *form = SITE_STRING;
        record->left.length = record->right.length = UINT64_MAX;
        return true;
    }
    // A constant among the code is most likely a callback.
    *form = SITE_MEMORY;
    return is_length ||
           (!space_code(space, record->right.address, &ignored) && (may_be_length || constant));
}

static uint8_t copy_side(uint8_t *to, const struct cmp_map_side *side, enum site_form form,
                         uint8_t width)
{
    size_t size = smaller(form == SITE_STRING ? string_size(side, width) : readable_size(side),
                          smaller(side->length, OPERAND_MAX_BYTES) * width);
    memcpy(to, side->bytes, size);
    return (uint8_t)size;
}

static bool read_bytes(const struct space *space, const struct site *site,
                       struct bytes_record *record, struct operands *item)
{
    size_t ignored;
    item->constant = space_constant(space, record->right.address, &ignored);
    if (!item->constant && space_constant(space, record->left.address, &ignored)) {
        struct cmp_map_side constant = record->left;
        record->left = record->right;
        record->right = constant;
        item->constant = true;
    }
    enum site_form form = site->form;
    item->guessed = form == SITE_GUESS;
    if (item->guessed && !guess_form(space, site, record, item->constant, &form))
        return false;
    item->kind = form == SITE_STRING ? OPERANDS_STRING : OPERANDS_MEMORY;
    item->wide = site->wide;
    item->skipped = (uint16_t)record->skipped;
    item->left_size = copy_side(item->left, &record->left, form, site->width);
    item->right_size = copy_side(item->right, &record->right, form, site->width);
    return item->left_size || item->right_size || item->skipped;
}

static bool read_vector(const struct space *space, const struct site *site,
                        struct value_record record, struct operands *item)
{
    const uint64_t halves[] = {record.left, record.right};
    size_t size;
    const uint8_t *constant = space_constant(space, site->constant, &size);
    if (!constant || size < sizeof halves)
        return false;
    item->kind = OPERANDS_MEMORY;
    item->constant = true;
    item->left_size = item->right_size = sizeof halves;
    memcpy(item->left, halves, sizeof halves);
    memcpy(item->right, constant, sizeof halves);
    return true;
}

// Gives the size of the record at `at`, or 0 if there is none within `room` bytes.
static size_t read_record(struct cmplog_reader *reader, const uint8_t *at, size_t room)
{
    struct value_record values;
    struct bytes_record bytes;
    if (room < sizeof values)
        return 0;
    memcpy(&values, at, sizeof values);
    if (values.site >= reader->sites->count)
        return 0;
    struct site *site = &reader->sites->items[values.site];
    bool has_bytes = site->form >= SITE_MEMORY;
    if (has_bytes && room < sizeof bytes)
        return 0;
    if (has_bytes)
        memcpy(&bytes, at, sizeof bytes);

    struct operands *item = &reader->items[reader->count];
    *item = (struct operands){values.site, values.turn, .one_sided = is_one_sided(reader, site)};
    bool wanted;
    if (has_bytes)
        wanted = read_bytes(reader->space, site, &bytes, item);
    else if (site->form == SITE_VECTOR)
        wanted = read_vector(reader->space, site, values, item);
    else
        wanted = read_values(site, values, item);
    reader->count += wanted && values.turn < OPERANDS_PER_SITE;
    return has_bytes ? sizeof bytes : sizeof values;
}

size_t cmplog_reader_read(struct cmplog_reader *reader, const struct cmp_map *cmp_map,
                          struct cmp_map_span span)
{
    if (span.start > span.end || span.end > CMP_MAP_BYTES)
        return 0;
    size_t room = smaller(span.end - span.start, RUN_CMP_MAP_BYTES), first = reader->count;
    RESERVE(reader->items, reader->capacity, first + room / sizeof(struct value_record));
    const uint8_t *at = cmp_map->records + span.start;
    for (size_t size; (size = read_record(reader, at, room)); room -= size)
        at += size;
    return reader->count - first;
}
