#include "fuzz/checkpoint.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <xxhash.h>

#include "base/map.h"
#include "base/memory.h"
#include "fuzz/stages/steps.h"

static const char magic[16] = "truzz-pt state\n";

enum {
    VERSION = 1
};

// A header, a record for each entry, and a checksum of all that.
struct header {
    char magic[sizeof magic];
    uint32_t version, records;
    uint32_t cursor, count_at_cycle_start;
    uint32_t largest_seed;
    uint32_t min_interval; // with the next two, the options of byte analysis
    float threshold, floor;
};

enum {
    HAS_PROTECTION = 1 << 0, // the record is followed by a byte for each of the entry's
    HAS_EFFECTS = 1 << 1,    // and then by one for each block of its walk
};

struct record {
    uint64_t hash; // of the entry's contents
    uint64_t handicap;
    uint32_t size, flags;
    uint32_t rank, rounds, stalls, protected_bytes;
    uint32_t step, position, variant;
    uint32_t reserved;
};

_Static_assert(sizeof(struct header) == 48 && sizeof(struct record) == 56, "stored as they are");

static size_t protection_size(const struct record *record)
{
    return record->flags & HAS_PROTECTION ? record->size : 0;
}

static size_t effects_size(const struct record *record)
{
    return record->flags & HAS_EFFECTS ? walk_blocks(record->size) : 0;
}

uint64_t checkpoint_hash(const struct entry *entry)
{
    return XXH3_64bits(entry->data, entry->size);
}

static struct record describe(const struct entry *entry)
{
    return (struct record){
        .hash = entry->inherited ? entry->file_hash : checkpoint_hash(entry),
        .handicap = entry->handicap,
        .size = entry->size,
        .flags = (entry->protection ? HAS_PROTECTION : 0U) |
                 (entry->walk.block_matters ? HAS_EFFECTS : 0U),
        .rank = entry->rank,
        .rounds = entry->rounds,
        .stalls = entry->stalls,
        .protected_bytes = entry->protected_bytes,
        .step = entry->walk.step,
        .position = entry->walk.position,
        .variant = entry->walk.variant,
    };
}

struct writer {
    uint8_t *bytes;
    size_t size, capacity;
};

static void put(struct writer *writer, const void *data, size_t size)
{
    if (size == 0)
        return;
    RESERVE(writer->bytes, writer->capacity, writer->size + size);
    memcpy(writer->bytes + writer->size, data, size);
    writer->size += size;
}

uint8_t *checkpoint_encode(const struct corpus *corpus, const struct analysis_options *analysis,
                           size_t *size)
{
    struct header header = {
        .version = VERSION,
        .records = (uint32_t)corpus->count,
        .cursor = (uint32_t)corpus->cycle.cursor,
        .count_at_cycle_start = (uint32_t)corpus->cycle.count_at_start,
        .largest_seed = corpus->largest_seed,
        .min_interval = analysis->min_interval,
        .threshold = analysis->threshold,
        .floor = analysis->floor,
    };
    memcpy(header.magic, magic, sizeof magic);

    struct writer writer = {0};
    put(&writer, &header, sizeof header);
    for (size_t i = 0; i < corpus->count; i++) {
        const struct entry *entry = corpus->entries[i];
        struct record record = describe(entry);
        put(&writer, &record, sizeof record);
        put(&writer, entry->protection, protection_size(&record));
        put(&writer, entry->walk.block_matters, effects_size(&record));
    }
    uint64_t checksum = XXH3_64bits(writer.bytes, writer.size);
    put(&writer, &checksum, sizeof checksum);
    *size = writer.size;
    return writer.bytes;
}

// Where each record starts, by the hash and size of its entry.
struct index {
    struct map numbers;
    const uint8_t **records;
    size_t capacity;
};

static bool index_records(struct index *index, uint32_t count, const uint8_t *at,
                          const uint8_t *end)
{
    for (uint32_t number = 0; number < count; number++) {
        struct record record;
        if ((size_t)(end - at) < sizeof record)
            return false;
        memcpy(&record, at, sizeof record);
        size_t size = sizeof record + protection_size(&record) + effects_size(&record);
        if ((size_t)(end - at) < size || record.step > step_count ||
            record.protected_bytes > record.size)
            return false;
        RESERVE(index->records, index->capacity, (size_t)number + 1);
        index->records[number] = at;
        map_put(&index->numbers, record.hash, record.size, number);
        at += size;
    }
    return at == end;
}

static void restore_walk(struct walk *walk, const struct record *record, const uint8_t *effects)
{
    *walk = (struct walk){record->step, record->position, record->variant, NULL};
    if (record->flags & HAS_EFFECTS)
        walk->block_matters = allocate(effects_size(record), sizeof(bool));
    for (size_t i = 0; i < effects_size(record); i++)
        walk->block_matters[i] = effects[i];
}

static void restore(struct corpus *corpus, struct entry *entry, const uint8_t *at,
                    bool with_protection)
{
    struct record record;
    memcpy(&record, at, sizeof record);
    const uint8_t *protection = at + sizeof record;

    if (record.rounds > 0)
        corpus_finish_round(corpus, entry);
    entry->rounds = record.rounds;
    entry->rank = record.rank;
    entry->stalls = record.stalls;
    entry->handicap = record.handicap;
    restore_walk(&entry->walk, &record, protection + protection_size(&record));
    if (with_protection && record.flags & HAS_PROTECTION)
        corpus_protect(corpus, entry, duplicate(protection, record.size), record.protected_bytes);
}

static void restore_all(struct corpus *corpus, const struct fuzzer_options *options,
                        const struct header *header, const struct index *index)
{
    const struct analysis_options *analysis = &options->analysis;
    bool with_protection =
        options->byte_analysis && header->min_interval == analysis->min_interval &&
        header->threshold == analysis->threshold && header->floor == analysis->floor;
    for (size_t i = 0; i < corpus->count && index->records; i++) {
        struct entry *entry = corpus->entries[i];
        uint32_t number = map_get(&index->numbers, checkpoint_hash(entry), entry->size);
        if (number != MAP_ABSENT)
            restore(corpus, entry, index->records[number], with_protection);
    }
    corpus->cycle = (struct cycle){MIN(header->cursor, corpus->count),
                                   MIN(header->count_at_cycle_start, corpus->count)};
    corpus->largest_seed = MAX(corpus->largest_seed, MIN(header->largest_seed, INPUT_MAX_SIZE));
}

bool checkpoint_apply(struct corpus *corpus, const struct fuzzer_options *options,
                      const uint8_t *bytes, size_t size, struct error *why)
{
    struct header header;
    uint64_t checksum;
    if (size < sizeof header + sizeof checksum || memcmp(bytes, magic, sizeof magic) != 0)
        return fail(why, "it is damaged");
    memcpy(&header, bytes, sizeof header);
    if (header.version != VERSION)
        return fail(why, "it has version %u, and this program reads %d", header.version, VERSION);

    size -= sizeof checksum;
    memcpy(&checksum, bytes + size, sizeof checksum);
    struct index index = {0};
    bool whole = checksum == XXH3_64bits(bytes, size) &&
                 index_records(&index, header.records, bytes + sizeof header, bytes + size);
    if (whole)
        restore_all(corpus, options, &header, &index);
    map_close(&index.numbers);
    free(index.records);
    return whole || fail(why, "it is damaged");
}
